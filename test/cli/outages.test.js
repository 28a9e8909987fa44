import { expect, onTestFinished, test } from 'vitest';
import { startEditor } from '../support/editor.js';
import { failure } from '../support/model.js';
import { createWorld } from '../support/world.js';

const limited = failure(429, 'Slow down', { 'retry-after': '600' });
const withSpare = () => createWorld({ script: [limited, 'Spare.'], config: 'fallback_models = ["test/spare"]' });
const SWITCH = /Switching to test\/spare/;

test('exec says that it falls back, away from its answer', async () => {
  const world = await withSpare();
  expect(await world.exec('go')).toMatchObject({ code: 0, stdout: 'Spare.\n', stderr: expect.stringMatching(SWITCH) });
});

test('an editor is told', async () => {
  const world = await withSpare();
  const editor = startEditor({ cwd: world.workspace, env: world.env });
  onTestFinished(editor.quit);
  await editor.initialized;
  await editor.open();
  await editor.prompt();
  expect(editor.text()).toMatch(SWITCH);
});

test('the chat shows the switch, and the way back', async () => {
  const terminal = (await withSpare()).terminal();
  await terminal.sees('% context');
  await terminal.enter('go');
  await terminal.sees(/Switching to test\/spare.*Spare\./s);
  await terminal.enter('more');
  await terminal.sees(/Switching back to test\/m.*Done\./s);
});

test('the chat counts a long wait down, and Esc ends it', async () => {
  const world = await createWorld({ script: [limited, 'Later.'] });
  const terminal = world.terminal();
  await terminal.sees('% context');
  await terminal.enter('go');
  await terminal.sees(/Retrying in 9 min \d+ s · Esc stops/);
  terminal.type('\x1b');
  await terminal.until(() => !terminal.lines().join().includes('Retrying in'));
  await terminal.enter('again');
  await terminal.sees('Later.');
});

test('a fallback that cannot be used is named before it is needed', async () => {
  const world = await createWorld({ config: 'fallback_models = ["tset/m"]' });
  const { stdout, stderr } = await world.run(['config', 'validate']);
  expect(stdout + stderr).toContain('The fallback model tset/m cannot be used');
});
