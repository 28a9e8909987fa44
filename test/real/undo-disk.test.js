import { expect, test } from 'vitest';
import { bash } from '../support/undo.js';
import { createWorld, ROOT } from '../support/world.js';

/** The workspace and the state folder are on two small file systems, so no hard link can save a file. */
async function play(scenario, ...commands) {
  const script = [{ calls: commands.map((command) => bash(command)) }];
  const world = await createWorld({ script, config: 'checkpoints { max_file_bytes = 1000000 }' });
  const command = ['unshare', '-rm', process.execPath, `${ROOT}test/support/small-disk.mjs`];
  const { stdout, stderr } = await world.run([scenario, world.configPath, world.workspace], { command });
  expect(stderr).toBe('');
  return { ...JSON.parse(stdout), results: world.results() };
}

test('with the state folder on another disk, a file is copied if there is room, and otherwise stays', async () => {
  const { before, after, undone, redone, results } = await play('room', 'rm large', 'rm huge');
  expect(results[1]).toMatch(/^Not run.*huge.*no room/);
  expect([after.includes('large'), after.includes('huge'), undone, redone]).toEqual([false, true, before, after]);
});

test.each(['workspace', 'state'])(
  'an undo that finds the %s disk full changes nothing, and goes on later',
  async (disk) => {
    const { before, after, error, failed, undone, redone } = await play(
      disk,
      'rm small*; head -c 3M /dev/urandom > made',
    );
    expect(error).toContain('Free some space');
    expect([failed, undone, redone]).toEqual([after, before, after]);
  },
);
