import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { carryTrust, TrustStore } from '../../src/runtime/config/index.ts';
import { discoverConfig } from '../../src/runtime/index.ts';
import { createWorld } from '../support/world.js';

const ACL = '.a3s/config.acl';
const server = (entry) => JSON.stringify({ mcpServers: { s: entry } });
const hook = (command) => JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } });
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

async function project(name, text) {
  const world = await createWorld({ files: { [name]: text, 'my tools/run.js': 'one', 'data.db': 'one' } });
  const env = { HOME: world.home };
  const discover = () => discoverConfig({ cwd: world.workspace, env, adoptSetups: true });
  const waiting = async () => (await discover()).untrusted.map(({ wishes }) => wishes[0]);
  const { home } = await discover();
  const trust = () => new TrustStore(home).add(world.path(name), text);
  const changed = (script) => [`run what has changed since you trusted it: ${world.path(script)}`];
  return { world, home, discover, waiting, trust, changed };
}

test.each([
  ['.mcp.json', server({ command: 'node', args: ['my tools/run.js', 'data.db'] })],
  ['.mcp.json', server({ command: 'sh', args: ['-c', 'exec node run.js'], cwd: 'my tools' })],
  ['.claude/settings.json', hook('node "$CLAUDE_PROJECT_DIR/my tools/run.js" data.db')],
  [ACL, 'mcp_servers "s" { command = "node" args = ["my tools/run.js", "data.db"] }'],
  [ACL, `hooks "h" { event = "pre_tool_use" command = "node 'my tools/run.js'" }`],
  [ACL, `status_line = "node 'my tools/run.js'"`],
  [ACL, `providers "p" { api_key_command = "node 'my tools/run.js'" }`],
])('a changed script asks for trust again, and changed data does not (%s: %s)', async (name, text) => {
  const { world, waiting, trust, changed } = await project(name, text);
  trust();
  expect(await waiting()).toEqual([]);
  world.write('data.db', 'two');
  expect(await waiting()).toEqual([]);
  world.write('my tools/run.js', 'two');
  expect(await waiting()).toEqual(changed('my tools/run.js'));
  trust();
  expect(await waiting()).toEqual([]);
});

test('a record that names no scripts still holds, and a script that appears later asks', async () => {
  const text = server({ command: 'node', args: ['my tools/run.js', 'later.js'] });
  const { world, home, waiting, changed } = await project('.mcp.json', text);
  const [path, folder] = [world.path('.mcp.json'), join(home.state, 'trust/v1')];
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, `${sha256(path)}.json`),
    `${JSON.stringify({ version: 1, path, sha256: sha256(text) })}\n`,
  );
  expect(await waiting()).toEqual([]);
  world.write('later.js', 'new');
  expect(await waiting()).toEqual(changed('later.js'));
});

test('saving the config does not vouch for a changed script', async () => {
  const before = `status_line = "node 'my tools/run.js'"`;
  const { world, discover, waiting, trust } = await project(ACL, before);
  trust();
  const config = await discover();
  const [path, after] = [world.path(ACL), `${before}\n`];
  world.write('my tools/run.js', 'two');
  world.write(ACL, after);
  carryTrust(config, path, { path, before, after }, world.workspace);
  expect(await waiting()).toHaveLength(1);
});
