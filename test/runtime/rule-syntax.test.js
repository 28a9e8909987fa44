import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as syntax from '../../src/runtime/config/rule-syntax.ts';
import { OWN_TOOLS } from '../../src/runtime/sdk/tool-info.ts';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const parseRules = (text) => syntax.parseRules(text, OWN_TOOLS);
const RULES = ['edit', 'Read(./a b/**)', 'bash(git push:*)', 'Bash(echo $(date))', 'mcp__a-b__*', 'read(*.{a,b})'];

test('rules are understood with any spacing, and several in one text', () => {
  const gap = fc.constantFrom('', ' ', '\t ');
  const written = fc
    .tuple(fc.constantFrom(...RULES), gap, gap, gap)
    .map(([rule, a, b, c]) => [rule, rule.replace('(', `${a}(${b}`).replace(/\)$/, `${c})`)]);
  fc.assert(
    fc.property(fc.array(written, { minLength: 1 }), fc.constantFrom(', ', ' ', ';', '\r\n', '|'), (pairs, joint) => {
      expect(parseRules(` ${pairs.map(([, text]) => text).join(joint)} `)).toEqual(pairs.map(([rule]) => rule));
    }),
  );
  expect(parseRules('Bash(git  push : *) WebFetch bash(echo ")")')).toEqual([
    'Bash(git push:*)',
    'web_fetch',
    'bash(echo ")")',
  ]);
});

test('any text gives rules that read back as themselves, or an error that says what to do', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('bash', 'x', '(', ')', ' ', ',', '*', ':') }), (text) => {
      let rules;
      try {
        rules = parseRules(text);
      } catch (error) {
        return void expect(error.suggestion).toBeTruthy();
      }
      expect(rules.flatMap(parseRules)).toEqual(rules);
    }),
  );
});

const files = { 'private/a': 'classified' };
const script = ({ results }) => (results.length > 0 ? 'Done.' : { calls: [call('read', { file_path: 'private/a' })] });

/** Each place that takes a guard, as a function that runs one turn under it and gives all that was said. */
const PLACES = {
  config: (rule) => exec({ config: `permissions { deny = [${JSON.stringify(rule)}] }` }),
  flag: (rule) => exec({}, '--deny', rule),
  claude: (rule) =>
    exec({ files: { ...files, '.claude/settings.json': JSON.stringify({ permissions: { deny: [rule] } }) } }),
  async option(rule) {
    const world = await createWorld({ script, files });
    return world.send('go', { permissionPolicy: { deny: [rule] } }).then(
      () => world.results().join(),
      (error) => error.explanation,
    );
  },
};

async function exec(options, ...flags) {
  const world = await createWorld({ script, files, ...options });
  const { stderr } = await world.exec(...flags, 'go');
  expect(JSON.stringify(world.model.requests)).not.toContain('classified');
  return stderr;
}

describe.each(Object.keys(PLACES))('a deny rule in a %s', (place) => {
  test.each([
    ['Bash(rm:*), Read ( ./private/** ) ', /denies this/],
    ['Read(./private/**', /lacks its closing \).*Write it as/s],
    ['Raed(./private/**)', /names no tool.*Did you mean read\?/s],
  ])('%s', async (rule, expected) => expect(await PLACES[place](rule)).toMatch(expected));
});

test("Claude Code's own tools and MCP tools are no error, and neither is a program's tool", async () => {
  expect(await PLACES.claude('NotebookEdit LSP CronCreate mcp__a__b Read(private)')).toContain('denies this');
  expect(await PLACES.flag('Shell(rm:*)')).toContain('The tools are read,');
  const tools = [{ name: 'hash', description: 'x', execute: () => '' }];
  await (await createWorld()).send('go', { tools, deny: ['hash', 'deploy'] });
});

test.each(['tools: Read, Bash(git log:*', 'disallowedTools: Wirte'])('an agent with "%s" is left out', async (line) => {
  const world = await createWorld({
    script: [{ calls: [call('task', { agent: 'careful', prompt: 'go' })] }],
    files: { '.claude/agents/careful.md': `---\nname: careful\n${line}\n---\nLook.` },
  });
  expect((await world.exec('go')).stderr).toMatch(/careful\.md:1: .*the rule.*There is no agent "careful"/s);
});

test.each([
  [['--allow-host', 'https://example.com/x'], 'Pass --allow-host example.com.'],
  [['--allow-host', 'a:70000'], 'is not a host'],
  [['--add-dir', 'absent'], 'absent is not a folder'],
  [['--allow', 'bsh(ls)'], 'Did you mean bash?'],
  [['--deny', 'writable(/opt)'], 'can only allow'],
])('%j is refused before anything is sent', async (flags, message) => {
  const world = await createWorld();
  expect(await world.exec(...flags, 'go')).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(world.model.requests).toEqual([]);
});

test('flags add up, and accept mode is kept with the session', async () => {
  const write = (file_path) => call('write', { file_path, content: 'new' });
  const script = [{ calls: [write('../x/a'), write('../y/a'), write('b')] }, 'One.', { calls: [write('c')] }];
  const world = await createWorld({ script, files: { '../x/keep': '', '../y/keep': '' } });
  await world.exec('--mode', 'accept', '--add-dir', '../x', '--add-dir', '../y', '--deny', 'edit(b)', 'go');
  await world.exec('--resume', 'last', 'go');
  expect(['../x/a', '../y/a', 'b', 'c'].map(world.exists)).toEqual([true, true, false, true]);
});
