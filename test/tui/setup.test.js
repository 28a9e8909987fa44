import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { createWorld, KEY, ROOT } from '../support/world.js';

const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const CODEX = readFileSync(join(ROOT, 'test/fixtures/codex-config.toml'), 'utf8');

async function emptyWorld(options) {
  const world = await createWorld(options);
  rmSync(world.configPath);
  return world;
}

/** Waits for each question, and answers it. */
async function converse(terminal, ...steps) {
  for (const [question, ...keys] of steps) {
    await terminal.sees(question);
    for (const key of keys) {
      const drawn = terminal.raw.length;
      terminal.type(key);
      await terminal.until(() => terminal.raw.length > drawn);
    }
  }
}

const throughAnthropic = [
  ['Where does your model run?', KEYS.enter],
  ['API key for 127.0.0.1', paste(`  ${KEY.slice(0, 9)}\n${KEY.slice(9)} \n`), KEYS.enter],
  ['Other…', KEYS.enter],
];

test('a first run ends in a chat, with the key saved privately and shown nowhere', async () => {
  const world = await emptyWorld({ script: ['OK', 'Welcome.'] });
  world.env.ANTHROPIC_BASE_URL = world.model.url;
  const terminal = world.terminal();
  await converse(terminal, ...throughAnthropic);
  await terminal.enter('hello');
  await terminal.sees(/Saved anthropic\/m.*Welcome\./s);
  expect(world.model.requests.map(({ headers }) => headers['x-api-key'])).toEqual([KEY, KEY]);
  expect(statSync(world.configPath).mode & 0o777).toBe(0o600);
  expect(terminal.raw).not.toContain(KEY.slice(9));
  expect(world.sh(`grep -rlF ${KEY} ${world.base}`)).toBe(`${world.configPath}\n`);
});

test('a wrong address, key and model are each corrected in place, and the file keeps what it held', async () => {
  const wrong = 'sk-wrong-0123456789';
  const world = await createWorld({
    script: ({ headers, body }) =>
      headers.authorization !== `Bearer ${KEY}`
        ? failure(401, `Incorrect key ${wrong}\x1b[2J`)
        : body.model === 'm'
          ? failure(404, 'No such deployment')
          : 'OK',
  });
  const held = '# 我的设置\r\neffort = low // mine\r\n';
  world.write(world.configPath, held);
  const terminal = world.terminal();
  await converse(
    terminal,
    ['Where does', 'openai-comp', KEYS.enter],
    ["server's address", 'ftp://x', KEYS.enter],
    ['That is no http', ctrl('u'), world.model.url.replace('http', 'https'), KEYS.enter],
    ['API key', wrong, KEYS.enter],
    ['› 2. Change the address', KEYS.enter],
    ["server's address", ctrl('u'), world.model.url.slice(7), KEYS.enter],
    ['•'.repeat(wrong.length), KEYS.enter],
    ['Other…', KEYS.escape],
    ['API key', KEYS.enter],
    ['Other…', KEYS.enter],
    [/HTTP 401: Incorrect key.*› 1\. Change the key/s, KEYS.enter],
    ['API key', KEY, KEYS.enter],
    ['Other…', KEYS.enter],
    [/No such deployment.*› 3\. Choose another model/s, KEYS.enter],
    ['Other…', 'other', KEYS.enter],
    ['as the server spells it', 'y"model', KEYS.enter],
    ['local/my"model · low effort'],
  );
  for (const text of [wrong, '\x1b[2J']) expect(terminal.raw).not.toContain(text);
  const added = `\ndefault_model = "local/my\\"model"\nproviders "local" {\n  api = "chat"\n  base_url = "${world.model.url}"\n  api_key = "${KEY}"\n}\n`;
  expect(world.read(world.configPath)).toBe(held + added.replaceAll('\n', '\r\n'));
});

test('config setup replaces a key where it stands, and Esc leaves everything as it was', async () => {
  const world = await createWorld({ config: '# the end' });
  const before = world.read(world.configPath);
  const left = world.terminal(['config', 'setup']);
  await converse(left, ['in your config', KEYS.escape]);
  expect([await left.exited, world.read(world.configPath)]).toEqual([130, before]);

  const terminal = world.terminal(['config', 'setup']);
  await converse(
    terminal,
    ['in your config', KEYS.enter],
    ['Leave it empty', 'sk-new', KEYS.enter],
    ['Other…', KEYS.enter],
  );
  expect([await terminal.exited, world.read(world.configPath)]).toEqual([0, before.replace(KEY, 'sk-new')]);
  expect((await world.run(['config', 'setup'])).stderr).toContain('needs a terminal');
});

test('instances that save different settings at once keep them all', async () => {
  const world = await createWorld();
  const program = `import { openUserConfig } from ${JSON.stringify(join(ROOT, 'dist/sdk/index.js'))};
    for (let n = 0; n < 10; n++) await (await openUserConfig()).save({ providers: { [process.argv[1] + n]: { api: 'chat' } } });`;
  const command = [process.execPath, '--input-type=module', '-e', program];
  await Promise.all(['a', 'b', 'c'].map((name) => world.run([name], { command })));
  expect(world.read(world.configPath).match(/^providers /gm)).toHaveLength(31);
});

test("Codex's config is shown, imported and used, and its login is never opened", async () => {
  const world = await emptyWorld({ env: { GATEWAY_KEY: KEY, GATEWAY_ORG: 'org-1' } });
  world.write(join(world.home, '.codex/config.toml'), CODEX.replace('http://127.0.0.1:9', world.model.url));
  // Opening a pipe that nobody writes to would hang.
  execFileSync('mkfifo', [join(world.home, '.codex/auth.json')]);
  const terminal = world.terminal([], { cols: 100 });
  await converse(terminal, ['› Import from Codex', KEYS.enter], ['Add these']);
  for (const line of [
    '+ MCP server docs: runs npx',
    '- settings: approval_policy',
    '- provider gateway: request_max_retries',
    '- provider broken: base_url is not as Codex writes it',
    '- MCP server docs: cwd',
  ])
    expect(terminal.lines()).toContain(`  ${line}`);
  expect(existsSync(world.configPath)).toBe(false);
  await converse(
    terminal,
    ['Add these', 'y'],
    ['› gateway', KEYS.enter],
    ['Leave it empty', KEYS.enter],
    ['Other…', KEYS.enter],
    ['gateway/m · low effort'],
  );
  expect(terminal.raw).not.toContain('docs-secret');
  expect(world.model.requests[0]).toMatchObject({
    url: '/v1/responses?api-version=2025-04-01',
    headers: { authorization: `Bearer ${KEY}`, 'x-team': 'blue', 'x-org': 'org-1' },
  });
  expect(world.read(world.configPath)).toContain(String.raw`mcp_servers "docs" {
  transport = "stdio"
  command = "npx"
  args = ["-y", "docs \"server\"", "C:\\tools"]
  env {
    LANG = env("LANG")
    DOCS_TOKEN = "docs-secret-0123456789"
  }
  tool_timeout_secs = 91
}
mcp_servers "tracker" {
  transport = "streamable-http"
  url = "https://mcp.example.com/mcp"
  headers {
    Authorization = concat("Bearer ", env("TRACKER_TOKEN"))
  }
  enabled = false
}`);
});

test('a Codex config that is not TOML is named without being quoted, and the set-up goes on', async () => {
  const world = await emptyWorld({ files: { 'codex/config.toml': 'token = "sk-secret"\nmodel = gpt' } });
  world.env.CODEX_HOME = world.path('codex');
  const terminal = world.terminal([], { cols: 160 });
  await converse(terminal, ['› Import from Codex', KEYS.enter], [/not valid TOML.*row 2.*Where does/s]);
  expect(terminal.raw).not.toContain('sk-secret');
});

describeWith('bubblewrap', 'the saved key', () => {
  test('is out of reach of the tools, even with the home folder as the workspace', async () => {
    const calls = [
      call('read', { file_path: '.a3s/config.acl' }),
      call('bash', { command: 'rev .a3s/config.acl' }),
      call('grep', { pattern: 'api_key', path: '.a3s' }),
    ];
    const world = await emptyWorld({ script: ['OK', { calls }, 'END'] });
    world.env.ANTHROPIC_BASE_URL = world.model.url;
    const terminal = world.terminal(['-C', world.home, '--mode', 'auto']);
    await converse(terminal, ...throughAnthropic);
    await terminal.enter('go');
    await terminal.sees('END');
    expect(world.results()).toHaveLength(3);
    expect(world.results().join()).not.toMatch(/api_key =|yek_ipa/);
  });
});
