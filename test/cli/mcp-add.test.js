import fc from 'fast-check';
import { expect, test } from 'vitest';
import { amendAcl, removeBlock } from '../../src/runtime/config/amend.ts';
import { parseConfig } from '../../src/runtime/sdk/config-sections.ts';
import { stdioServer } from '../support/mcp.js';
import { createWorld } from '../support/world.js';

const serversIn = (text, env = {}) => parseConfig('config.acl', text, env).settings.mcpServers ?? {};

test('a server is added, tried, completed and removed, and the config is left as it was', async () => {
  const world = await createWorld({ config: '# mine\n' });
  const before = `\uFEFF${world.read(world.configPath).replaceAll('\n', '\r\n')}`;
  world.write(world.configPath, before);
  const [{ command, args }] = Object.values(serversIn(stdioServer('odd')));
  const add = ['mcp', 'add', 'docs', '-s', 'user', '-e', 'TOKEN=hunter2', '--', command, ...args];
  expect(await world.run(add)).toMatchObject({ code: 0 });
  expect((await world.run(add)).stderr).toContain('already has docs');
  const { stdout } = await world.run(['mcp', 'get', 'docs']);
  expect(stdout).toMatch(/^docs: ready.*TOKEN = "\*+".*mcp__docs__/s);
  expect((await world.run(['__complete', '--', 'mcp', 'remove', 'd'])).stdout).toBe('words\ndocs\t\n');
  await world.run(['mcp', 'remove', 'docs']);
  expect(world.read(world.configPath)).toBe(before);
});

test.each([
  [['x', '--', 'run', '-v', '--json', 'C:\\new "q"'], { command: 'run', args: ['-v', '--json', 'C:\\new "q"'] }],
  [['x', 'run', 'it'], { command: 'run', args: ['it'] }],
  [
    ['-t', 'sse', 'x', 'http://127.0.0.1:9/a', '-H', `X-Key: k \${T}`],
    { transport: 'sse', url: 'http://127.0.0.1:9/a', headers: { 'X-Key': 'k t' } },
  ],
  [
    ['x', '--url', 'http://127.0.0.1:9/a', '--bearer-token-env-var', 'T'],
    { url: 'http://127.0.0.1:9/a', headers: { Authorization: 'Bearer t' } },
  ],
])('mcp add %j, into the file of --config', async (words, settings) => {
  const world = await createWorld();
  await world.run(['--config', 'own.acl', 'mcp', 'add', ...words]);
  expect(serversIn(world.read('own.acl'), { T: 't' })).toEqual({ x: settings });
});

test.each([
  ['add x', 'needs a command or a URL'],
  ['add x npx -y server', 'goes after --'],
  ['add x server --debug', 'not clear whether the flags'],
  ['add -t http x server', 'Give one URL'],
  ['add x -e hunter2 -- server', 'does not have the form'],
  ['add --scope project x server', '.mcp.json'],
  ['add http://127.0.0.1:9', 'The name comes first'],
  ['remove x', 'has no MCP server "x"'],
  ['get x', 'There is no MCP server "x"'],
])('mcp %s is refused, and changes nothing', async (words, advice) => {
  const world = await createWorld();
  const before = world.read(world.configPath);
  expect(await world.run(['mcp', ...words.split(' ')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(advice),
  });
  expect(world.read(world.configPath)).toBe(before);
});

test('removing a server keeps every other, however the blocks are written', () => {
  const form = fc.constantFrom(
    (name) => `mcp_servers "${name}" { command = "}" }`,
    (name) => `mcpServers = {\n  ${name} = { command = "}" },\n  z = { command = "z" }\n}`,
    (name) => amendAcl('', { mcp_servers: { [name]: { command: '}' } } }, ['mcp_servers']),
  );
  const block = fc.tuple(form, fc.constantFrom('a', 'b'), fc.constantFrom(' ', '\n', '\r\n\r\n', ' # note\n'));
  fc.assert(
    fc.property(fc.uniqueArray(block, { selector: ([, name]) => name }), (blocks) => {
      const text = blocks.map(([write, name, gap], n) => write(name).replace(' z ', ` z${n} `) + gap).join('');
      const { a: _, ...others } = serversIn(text);
      const after = removeBlock(text, 'mcp_servers', 'a');
      expect(serversIn(after)).toEqual(others);
      expect(after.split('# note').length).toBe(text.split('# note').length);
    }),
    { seed: Number(process.env.SEED ?? 1) },
  );
});
