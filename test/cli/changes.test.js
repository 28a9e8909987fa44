import { expect, test } from 'vitest';
import { open, write } from '../support/chat.js';
import { KEYS } from '../support/terminal.js';
import { createWorld } from '../support/world.js';

const files = { 'a.txt': 'old\n' };
const prepare = (world) => {
  world.initGit();
  world.sh('git config user.name Ann; git config user.email ann@example.com; echo mine >> a.txt');
};

test('revert and commit work on what exec did', async () => {
  const world = await createWorld({ files, script: [write('b.txt'), 'Done.', write('c.txt'), 'Done.'] });
  prepare(world);
  await world.exec('--mode', 'auto', 'first');
  await world.exec('--continue', 'second');
  expect((await world.run(['revert'])).stdout).toMatch(/--turn 1 {2}first {2}\[b.txt\]\n {2}--call \S+ {2}write b.txt/);
  expect((await world.run(['revert', '--turn', '1', '--dry-run'])).stdout).toContain('delete b.txt');
  expect((await world.run(['revert', '--turn', '1'])).stdout).toContain('Reverted 1 path');
  expect((await world.run(['commit', '-m', 'Add c'])).stdout).toMatch(/^Committed \w{7}: Add c/);
  expect(world.sh('git show --name-only --format=; git status --short')).toBe('c.txt\n M a.txt\n');

  world.sh('echo later > c.txt');
  expect(await world.run(['revert', 'c.txt'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Conflict in c.txt'),
  });
  expect(world.read('c.txt')).toBe('later\n');
});

test('/revert and /commit ask first', async () => {
  const script = [write('b.txt'), write('c.txt'), 'Written.', 'Add c'];
  const { world, terminal } = await open({ files, script, prepare }, ['--mode', 'auto']);
  const answer = async (question, ...keys) => {
    await terminal.sees(question);
    for (const key of [...keys, KEYS.enter]) terminal.type(key);
  };
  await terminal.enter('write them');
  await terminal.sees('Written.');
  await terminal.idle();
  await terminal.enter('/revert');
  await answer('Revert from which turn?');
  await answer('Call: write b.txt', KEYS.down);
  await answer('Revert this?');
  await terminal.sees('Reverted 1 path');
  await terminal.idle();
  await terminal.enter('/commit');
  await answer('Commit this?');
  await terminal.sees('Committed');
  expect(world.sh('git show --name-only --format=%s; git status --short')).toBe('Add c\n\nc.txt\n M a.txt\n');
});
