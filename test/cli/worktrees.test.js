import { expect, test } from 'vitest';
import { open, write } from '../support/chat.js';
import { KEYS } from '../support/terminal.js';
import { createWorld } from '../support/world.js';

const files = { 'a.txt': 'old\n' };

test('exec works in a worktree, which is resumed by its id, applied and removed', async () => {
  const world = await createWorld({ files, script: [write('b.txt'), 'Done.', write('c.txt')] });
  world.initGit();
  const first = await world.exec('--json', '--mode', 'auto', '--worktree', 'write the file');
  const { sessionId, worktree } = JSON.parse(first.stdout).data;
  expect((await world.exec('--resume', sessionId, 'more')).code).toBe(0);
  expect(world.sh('git status --short --ignored')).toBe('');

  expect((await world.run(['worktree', 'list'])).stdout).toContain(`${worktree.name}  2 files to apply`);
  expect((await world.run(['worktree', 'remove', worktree.name])).stderr).toContain('b.txt, c.txt');
  world.sh('touch ../empty.acl');
  const withoutModel = (...args) => world.run(['--config', '../empty.acl', ...args]);
  expect((await withoutModel('exec', 'hello')).stderr).toContain('No model is set up');
  expect((await withoutModel('worktree', 'diff', worktree.name)).stdout).toContain('create b.txt');
  const applied = JSON.parse((await withoutModel('--json', 'worktree', 'apply', worktree.name)).stdout).data;
  expect((await world.run(['worktree', 'remove', worktree.name])).code).toBe(0);
  expect(world.read('c.txt')).toBe('new\n');

  const terminal = world.terminal(['resume', applied.sessionId]);
  await terminal.enter('/undo');
  await terminal.sees('Undo this?');
  terminal.type(KEYS.enter);
  await terminal.sees('Restored 2 paths');
  expect(terminal.text()).not.toContain('no record');
  expect(world.sh('git status --short')).toBe('');
});

test('/worktree takes the conversation along, and applies its work', async () => {
  const options = { files, script: ['Noted.', write('b.txt'), 'Written.'], prepare: (world) => world.initGit() };
  const { world, terminal } = await open(options, ['--mode', 'auto']);
  await terminal.enter('remember this');
  await terminal.sees('Noted.');
  await terminal.idle();
  await terminal.enter('/worktree side');
  await terminal.sees('Working in the worktree side');
  await terminal.idle();
  await terminal.enter('write it');
  await terminal.sees('Written.');
  await terminal.idle();
  expect(world.model.requests.at(-1).raw).toContain('remember this');
  expect(world.exists('b.txt')).toBe(false);
  await terminal.enter('/worktree apply');
  await terminal.sees('Apply side?');
  terminal.type(KEYS.enter);
  await terminal.sees('Applied 1 file');
  expect(world.read('b.txt')).toBe('new\n');
  await terminal.idle();
  await terminal.enter('/worktree leave');
  await terminal.sees('is kept');
});
