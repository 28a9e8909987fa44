import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { KEYS } from '../support/terminal.js';
import { createWorld } from '../support/world.js';

const bash = (command) => ({ calls: [call('bash', { command })] });

async function afterATurn(args = ['--mode', 'auto']) {
  const script = [bash('echo new > a; rm b'), bash('grep new a'), 'FIRST', bash('touch c'), 'SECOND'];
  const world = await createWorld({
    script,
    files: { a: 'old\n', b: 'b\n' },
    config: 'verify { commands = ["grep new a"] }',
  });
  const terminal = world.terminal(args);
  const answer = async (question, keys, outcome) => {
    await terminal.until(() => terminal.text().split('\n').slice(-10).join('\n').includes(question));
    terminal.type(keys);
    await terminal.sees(outcome);
  };
  await terminal.enter('change things');
  return { world, terminal, answer };
}

describeWith('bubblewrap', 'in the chat', () => {
  test('a turn ends with its status; /diff shows it; /undo lists, waits, and works after a resume', async () => {
    const { world, terminal } = await afterATurn();
    await terminal.sees('✓ verified\n  grep new a passed');
    await terminal.idle();
    await terminal.enter('/diff');
    await terminal.sees(/a \+1 -1\n.*- old\n.*\+ new\n\nb \+0 -1 \(deleted\)/);
    await terminal.enter('/exit');
    await terminal.exited;

    const resumed = world.terminal(['resume']);
    await resumed.sees('✓ verified');
    await resumed.enter('/undo');
    await resumed.sees(/restore {2}a\n {2}recreate b\n.*Undo this\?/s);
    expect(world.read('a')).toBe('new\n');
    resumed.type(KEYS.enter);
    await resumed.sees('Restored 2 paths');
    expect(world.sh('cat a b')).toBe('old\nb\n');
    await resumed.enter('/redo');
    await resumed.sees('Redo this?');
    resumed.type(KEYS.enter);
    await resumed.sees('/undo takes this back');
    expect(world.sh('cat *')).toBe('new\n');
  });

  test("a conflict asks, and Enter keeps the user's version", async () => {
    const { world, terminal, answer } = await afterATurn();
    await terminal.sees('✓ verified');
    await terminal.idle();
    world.write('a', 'mine\n');
    await terminal.enter('/undo');
    await terminal.sees('conflict a');
    await answer('the conflicts too', KEYS.enter, 'Left as they are: a.');
    expect(world.sh('cat a b')).toBe('mine\nb\n');
  });

  test('Esc Esc rewinds code and conversation, and hands the prompt back', async () => {
    const { world, terminal, answer } = await afterATurn();
    await terminal.sees('✓ verified');
    await terminal.enter('more things');
    await terminal.sees(/SECOND.*✓ verified/s);
    await terminal.idle();
    terminal.type(KEYS.escape + KEYS.escape);
    await answer('2. more things', KEYS.enter, 'Take back');
    await answer('Only the code', KEYS.enter, 'delete   c');
    await answer('Rewind this?', KEYS.enter, 'Restored 1 path');
    await terminal.until(() => terminal.cursorRow() === '› more things');
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect([world.exists('c'), world.exists('b'), world.model.requests.at(-1).raw.includes('SECOND')]).toEqual([
      false,
      false,
      false,
    ]);
  });
});
