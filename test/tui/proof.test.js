import { expect, test } from 'vitest';
import { open, write } from '../support/chat.js';
import { describeWith } from '../support/programs.js';
import { KEYS } from '../support/terminal.js';

const config = 'permissions { allow = ["edit", "write"] }';
const project = (recipe) => ({ Makefile: `test:\n\t${recipe}\n`, 'a_test.c': 'TEST(a, b) { EXPECT_TRUE(f()); }' });

describeWith('bubblewrap', 'a check that the model left out, in the chat', () => {
  test('its failure is shown before the repair', async () => {
    const script = [write('f', '1'), 'FIRST', write('f', '2'), 'SECOND'];
    const { terminal } = await open({ script, files: project('grep -q 2 f') }, ['--mode', 'auto']);
    await terminal.enter('go');
    await terminal.sees(/FIRST\n+Check failed: make test \(exit code 2\).*SECOND\n+✓ verified/s);
  });

  test('one key runs it, and Esc skips it', async () => {
    const script = [write('f', '1'), 'FIRST', write('f', '2'), 'SECOND'];
    const { world, terminal } = await open({ script, config, files: project('true') });
    await terminal.enter('one');
    await terminal.sees(/FIRST.*make test.*1\. Yes/s);
    terminal.type(KEYS.enter);
    await terminal.sees('✓ verified\n  make test passed');
    await terminal.enter('two');
    await terminal.sees(/SECOND.*make test.*1\. Yes/s);
    terminal.type(KEYS.escape);
    await terminal.sees('! unverified `make test` did not run. You skipped it.');
    expect([world.model.requests.length, terminal.text().includes('Interrupted')]).toEqual([4, false]);
  });

  test('Esc stops it, and keeps the answer', async () => {
    const { terminal } = await open({ script: [write('f'), 'ANSWER'], files: project('sleep 60') }, ['--mode', 'auto']);
    await terminal.enter('go');
    await terminal.sees('Checking');
    terminal.type(KEYS.escape);
    await terminal.sees(/ANSWER.*You skipped it/s);
  });

  test('/waive accepts a removal of tests', async () => {
    const { terminal } = await open({ script: [write('a_test.c', '')], files: project(': main.c') }, [
      '--mode',
      'auto',
    ]);

    await terminal.enter('go');
    await terminal.sees('If the tests were meant to go, type /waive.');
    await terminal.idle();
    await terminal.enter('/waive');
    await terminal.sees('! waived The checks passed');
    await terminal.enter('/waive');
    await terminal.sees('nothing to waive');
  });
});
