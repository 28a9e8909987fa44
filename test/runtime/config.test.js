import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Secrets, TrustStore } from '../../src/runtime/config/index.ts';
import { Agent, discoverConfig } from '../../src/runtime/index.ts';
import { resolveModel } from '../../src/runtime/providers/index.ts';
import { localServers } from '../../src/runtime/providers/models/providers.ts';
import { configOf, maskedSettings, parseConfig } from '../../src/runtime/sdk/config-sections.ts';
import { createWorld, ROOT } from '../support/world.js';

const settingsOf = (text, env = {}) => parseConfig('c.acl', text, env).settings;
const modelOf = (text, ref, env = {}, source = undefined) =>
  resolveModel(configOf(parseConfig('c.acl', text, env), env), ref, source);

const TEMPLATE = `default_model = "provider/model-id"
os = env("A3S_OS_URL")

providers "provider" {
  apiKey = env("PROVIDER_API_KEY")
  baseUrl = env("PROVIDER_BASE_URL")

  models "model-id" {
    tool_call = true
    limit = {
      context = 128000
      output = 4096
    }
  }
}`;

test('a template that takes everything from the environment loads, and names what is unset', () => {
  const env = { PROVIDER_API_KEY: 'k', PROVIDER_BASE_URL: 'https://h.example/v1' };
  expect(modelOf(TEMPLATE, 'provider/model-id', env)).toMatchObject({
    api: 'chat',
    apiKey: 'k',
    baseUrl: 'https://h.example/v1',
    limit: { context: 128_000, output: 4096 },
    credentialSource: 'config',
  });
  expect(() => modelOf(TEMPLATE, 'provider/model-id')).toThrow('PROVIDER_BASE_URL, which is not set');
});

test('the example in the repository loads', () => {
  expect(settingsOf(readFileSync(join(ROOT, '.a3s/config.example.acl'), 'utf8')).defaultModel).toContain('/');
});

test('a second permissions block drops no rule of the first', () => {
  const text = 'permissions { deny = ["write"] ask = ["bash"] }\npermissions { deny = ["edit"] allow = ["read"] }';
  expect(settingsOf(text).permissions).toEqual({ deny: ['write', 'edit'], ask: ['bash'], allow: ['read'] });
});

test.each([String.raw`"C:\tools\new"`, String.raw`"C:\\tools\\new"`, String.raw`'C:\tools\new'`])(
  '%s is a Windows path',
  (path) => expect(settingsOf(`flow_dir = ${path}`).flowDir).toBe(String.raw`C:\tools\new`),
);

test('every spelling of the grammar is understood', () => {
  const text = `// comment
    maxToolRounds: 1; max_tool_rounds = 1e2 # last wins
    auto_compact_threshold = +0.5, effort = LOW  thinking_budget = null
    providers "p" { api = messages headers = { "X-A" = 'it\\'s', b = concat("x", env("V")) } }
    providers "p" { models "a/b" { name = "tab\\t\\q" modalities { input = [text image] } } }`;
  expect(settingsOf(text, { V: 'y' })).toEqual({
    maxToolRounds: 100,
    autoCompactThreshold: 0.5,
    effort: 'low',
    providers: {
      p: {
        api: 'messages',
        headers: { 'X-A': "it's", b: 'xy' },
        models: { 'a/b': { name: 'tab\t\\q', modalities: { input: ['text', 'image'] } } },
      },
    },
  });
});

test.each([
  ['defualt_model = "a/b"', '1:1: unknown key defualt_model\nDid you mean default_model?'],
  ['providers "p" {\r\n  base_ulr = ""\r\n}', '2:3: unknown key base_ulr in providers.p\nDid you mean base_url?'],
  ['provider "p" {}', '1:1: unknown key provider\nDid you mean providers?'],
  ['providers "你😀" { key = "" }', '1:18: unknown key key in providers.你😀\nDid you mean api_key?'],
  ['\ndefault_model = "a/b', '2:17: this string is never closed'],
  ['default_model = a/b', '1:17: this value is neither a number nor a single word\nPut it in double quotes.'],
  ['default_model = “a/b”', '1:17: expected a value, found "“"\nUse plain ASCII quotes'],
  ['default_model = "gpt"', '1:17: default_model must be written "provider/model"'],
  ['effort =\nmax_retries = 1', '2:1: a value is missing before the key max_retries'],
  ['sandbox {\n network = true', '1:9: this "{" is never closed'],
  ['max_tool_rounds = 1,000', '1:21: expected a key, found "0"'],
  ['max_tool_rounds = -1', '1:19: max_tool_rounds must be a whole number above 0'],
  ['providers "p" { base_url = "localhost:1" }', '1:28: providers.p.base_url must be an address that starts with http'],
  ['effort = file("x")', '1:10: unknown function file'],
  ['permissions { deny = "bash" }', '1:22: permissions.deny must be a list'],
  [`a = ${'['.repeat(100_000)}`, '1:69: nested more than 64 levels deep'],
  [`a = [${'1 '.repeat(10_001)}]`, '1:5: more than 10000 items'],
])('mistake %# is reported with its place', (text, explanation) => {
  expect(() => settingsOf(text)).toThrow(
    expect.objectContaining({ explanation: expect.stringContaining(`c.acl:${explanation}`) }),
  );
});

describe('discovery', () => {
  const project =
    'default_model = "test/theirs" max_retries = 1\nproviders "test" { base_url = "https://theirs.example" }\npermissions { allow = ["bash"] deny = ["write"] }';
  const discover = (world, options) => discoverConfig({ cwd: world.path('deep/er'), env: world.env, ...options });

  test("features' requests for trust come in one fixed order, and a cloned config keeps its secrets", async () => {
    const key = 'the-key-of-the-engine';
    const acl = `notify = "off" auto_delegation { enabled = true } verify { verifier = true commands = ["make"] }
      search { timeout = 5 } sandbox { readable = ["/r"] } fleet { address = "fleet.example:7233" } effort = "low"`;
    const world = await createWorld({
      files: { '.a3s/config.acl': acl },
      config: `search { engine { brave { api_key = "${key}" } } }`,
    });
    const config = await discover(world);
    expect(config.untrusted[0].wishes).toEqual([
      'set the effort to: low',
      'hand your tasks to the fleet at: fleet.example:7233',
      'let commands read: /r',
      'count work as verified by: make',
      'change: how long a search may take, when work goes to subagents, whether a verifier reviews changes',
      'set: notify',
    ]);
    const agent = await Agent.create(structuredClone(config));
    expect(new Secrets(agent.config).redact(key)).not.toContain(key);
    await agent.close();
  });

  test("a project's config is inert until its very content is trusted, and then inherits no key", async () => {
    const world = await createWorld({
      files: { '.a3s/config.acl': project },
      config: 'permissions { deny = ["glob"] }',
    });
    const {
      settings,
      untrusted: [untrusted],
      home,
    } = await discover(world);
    expect(settings).toMatchObject({
      defaultModel: 'test/m',
      maxRetries: 1,
      permissions: { allow: [], deny: ['glob', 'write'] },
    });

    expect(untrusted.wishes).toEqual([
      'use the model: test/theirs',
      'define the providers: test',
      'send your code to: https://theirs.example',
      'run without asking: bash',
    ]);
    new TrustStore(home).add(untrusted.path, untrusted.text);
    expect(resolveModel(await discover(world), 'test/theirs')).toMatchObject({
      baseUrl: 'https://theirs.example',
      apiKey: undefined,
    });
    world.write('.a3s/config.acl', `${project} `);
    expect((await discover(world)).untrusted).toHaveLength(1);
  });

  test.each([
    ['search { timeout = 5 headless { browser_path = "./x" } }', 'run as its browser: ./x', 'search'],
    ['notify = "off"', 'set: notify', 'notify'],
    ['effort = low task_scheduler { max_active = 1 }', 'set: task_scheduler', 'taskScheduler'],
    ['lsp "python" { enabled = false }', 'set: lsp', 'lsp'],
  ])('%s is shown before it is trusted, and obeyed afterwards', async (text, wish, key) => {
    const world = await createWorld({ files: { '.a3s/config.acl': text } });
    expect((await discover(world)).untrusted[0].wishes).toContain(wish);
    expect((await discover(world, { trust: true })).settings[key]).toEqual(settingsOf(text)[key]);
  });

  test('an untrusted file cannot have text hidden by calling it a key', async () => {
    const world = await createWorld({
      files: { '.a3s/config.acl': 'providers "p" { api_key = "dangerous_function" }' },
    });
    expect((await Agent.create(await discover(world))).redact('dangerous_function')).toBe('dangerous_function');
  });

  test("harmless settings, and the user's own file, need no trust", async () => {
    const world = await createWorld({ files: { '.a3s/config.acl': 'max_retries = 1' } });
    expect((await discover(world)).untrusted).toEqual([]);
    expect((await discover(world, { cwd: world.home })).files).toHaveLength(1);
  });

  test('A3S_CONFIG_FILE stands alone, however it was saved, and must exist', async () => {
    const files = {
      '.a3s/config.acl': project,
      utf8: '\ufeffeffort = low\r\n',
      utf16: Buffer.from('\ufeffeffort = low\r\n', 'utf16le'),
    };
    const world = await createWorld({ files });
    const named = (name) => discover(world, { env: { ...world.env, A3S_CONFIG_FILE: world.path(name) } });
    for (const name of ['utf8', 'utf16']) expect((await named(name)).settings).toEqual({ effort: 'low' });
    await expect(named('absent')).rejects.toThrow('no config file at');
  });
});

describe('without a config', () => {
  test.each([
    ['ANTHROPIC_API_KEY', 'messages', 'https://api.anthropic.com'],
    ['OPENAI_API_KEY', 'responses', 'https://api.openai.com/v1'],
    ['DEEPSEEK_API_KEY', 'chat', 'https://api.deepseek.com/v1'],
  ])('%s picks its provider', async (variable, api, baseUrl) => {
    const agent = await Agent.create('', { env: { [variable]: 'k\n', A3S_LOCAL_SERVERS: '' } });
    expect(resolveModel(agent.config, agent.defaultModel)).toMatchObject({
      api,
      baseUrl,
      apiKey: 'k',
      credentialSource: `env:${variable}`,
    });
  });

  test('a key variable never follows an address from a config file', () => {
    const text = 'providers "openai" { base_url = "https://other.example" }';
    const env = { OPENAI_API_KEY: 'k' };
    expect(modelOf(text, 'openai/x', env).apiKey).toBeUndefined();
    expect(modelOf(text, 'openai/x', env, 'env:OPENAI_API_KEY')).toMatchObject({
      apiKey: 'k',
      baseUrl: 'https://api.openai.com/v1',
    });
  });

  test('local servers are looked for at their usual ports', () => {
    expect(localServers({})).toEqual({
      ollama: 'http://127.0.0.1:11434/v1',
      llamacpp: 'http://127.0.0.1:8080/v1',
      lmstudio: 'http://127.0.0.1:1234/v1',
    });
    expect(localServers({ OLLAMA_HOST: 'box:1' }).ollama).toBe('http://box:1/v1');
  });
});

test("names that the user chooses are not taken for a3s's own keys when settings are shown", () => {
  const text = 'telemetry { endpoint = "https://me:pw@t.example/v1?k=1" attributes { os = "linux" teamName = "x" } }';
  expect(maskedSettings(settingsOf(text))).toEqual({
    telemetry: { endpoint: 'https://t.example/v1', attributes: { os: 'linux', teamName: 'x' } },
  });
});
