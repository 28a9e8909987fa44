import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const guard = {
  PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: '$CLAUDE_PLUGIN_ROOT/guard.sh' }] }],
};
const plugin = (root, name = 'guard') => ({
  [`${root}/.claude-plugin/plugin.json`]: JSON.stringify({ name, version: '1.2.0' }),
  [`${root}/hooks/hooks.json`]: JSON.stringify({ hooks: guard }),
  [`${root}/guard.sh`]: '#!/bin/sh\necho "no commands today" >&2; exit 2\n',
  [`${root}/commands/greet.md`]: 'Say hello.',
});

async function open(files, script) {
  const world = await createWorld({ files, script });
  const folder = join(world.home, '.a3s/plugins');
  const run = (...args) => world.run(['plugin', ...args]);
  return { world, run, folder, installed: () => readdirSync(folder) };
}

test('it shows what would run and asks; once installed its hook guards, until it is removed', async () => {
  const attempt = { calls: [call('bash', { command: 'echo ran' })] };
  const { world, run, installed } = await open(plugin('p'), [attempt, 'Done.', attempt]);
  world.sh('chmod +x p/guard.sh');
  const unasked = await run('install', 'p');
  expect(unasked).toMatchObject({ code: 2, stderr: expect.stringMatching(/greet.*PreToolUse.*guard\.sh.*--yes/s) });
  for (const [answer, names] of [
    ['n', []],
    ['y', ['guard']],
  ]) {
    const terminal = world.terminal(['plugin', 'install', 'p']);
    await terminal.sees('[y/N]');
    terminal.type(`${answer}\r`);
    await terminal.exited;
    expect(installed()).toEqual(names);
  }
  world.sh('rm -r p');
  expect((await run('list')).stdout).toBe(`guard  1.2.0  ${world.path('p')}\n`);
  await world.exec('--mode', 'auto', 'go');
  expect(world.results()[0]).toContain('no commands today');
  expect((await run('remove', '..')).code).toBe(2);
  expect((await run('remove', 'guard')).code).toBe(0);
  await world.exec('--mode', 'auto', 'go');
  expect(world.results()[0]).toContain('ran');
});

test('from a git URL at a tag, and from each kind of entry of a marketplace', async () => {
  const { world, run, folder, installed } = await open({ ...plugin('.'), ...plugin('sub', 'deep') });
  world.initGit();
  const sha = world.sh('git tag v1 && git rev-parse HEAD').trim();
  world.sh('git rm -qr commands sub && git commit -qm later');
  const url = `file://${world.workspace}`;
  expect((await run('install', `${url}#v1`, '--yes')).code).toBe(0);
  expect(readdirSync(join(folder, 'guard')).sort()).toEqual(['.claude-plugin', 'commands', 'guard.sh', 'hooks', 'sub']);
  expect((await run('install', url, '--yes')).stderr).toContain('It replaces');
  expect(existsSync(join(folder, 'guard/commands'))).toBe(false);

  const plugins = [
    { name: 'inline', source: 'bare', mcpServers: { db: { command: 'serve-db' } } },
    { name: 'deep', source: { source: 'git-subdir', url, path: 'sub', sha } },
    { name: 'packaged', source: { source: 'npm', package: 'x' } },
    { name: 'outside', source: '../..' },
  ];
  const market = join(world.base, 'market');
  const text = JSON.stringify({ metadata: { pluginRoot: './plugins' }, plugins }, null, 2);
  world.write(`${market}/.claude-plugin/marketplace.json`, `\ufeff// ours\r\n${text}`);
  world.write(`${market}/plugins/bare/README.md`, '');
  world.write(
    `${world.home}/.claude/plugins/known_marketplaces.json`,
    JSON.stringify({ team: { installLocation: market } }),
  );
  expect((await run('install', market, '-y')).stderr).toContain('one of: inline, deep');
  expect((await run('install', `inline@${market}`, '-y')).stderr).toContain('serve-db');
  await run('install', 'deep@team', '-y');
  expect((await run('install', 'packaged@team', '-y')).stderr).toContain('kind npm');
  expect((await run('install', 'outside@team', '-y')).stderr).toContain('no folder of its repository');
  expect((await run('install', `${url}#nowhere`, '-y')).stderr).toContain('could not be fetched');
  expect(installed()).toEqual(['deep', 'guard', 'inline']);
}, 60_000);

test('what is no sound plugin installs nothing', async () => {
  const files = { ...plugin('named', '../x'), ...plugin('linked'), ...plugin('broken'), 'empty/a.txt': '' };
  const { world, run, installed } = await open({ ...files, 'broken/hooks/hooks.json': '{' });
  symlinkSync('../empty/a.txt', world.path('linked/a.txt'));
  const problems = {
    named: 'cannot be named',
    linked: 'leads out of the plugin',
    broken: 'cannot be read',
    empty: 'has no commands',
    missing: 'is no folder',
  };
  for (const [source, problem] of Object.entries(problems))
    expect((await run('install', source, '--yes')).stderr).toContain(problem);
  expect(installed()).toEqual([]);
});
