import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { open } from '../support/chat.js';

test('dragging the window narrower while typing loses no printed line', async () => {
  const lines = Array.from({ length: 8 }, (_, n) => `line${n}`);
  const script = [lines.join('\n\n')];
  const { terminal } = await open({ script, env: { TERM_PROGRAM: 'vscode' } }, [], { cols: 160, rows: 40 });
  await terminal.enter('go');
  await terminal.sees('line7');
  await terminal.idle();
  terminal.type(`${'word '.repeat(90)}typed`);
  await terminal.sees('typed');
  for (let columns = 150; columns >= 40; columns -= 10) {
    terminal.resize(columns, 40);
    terminal.type('.');
    await sleep(4);
  }
  terminal.type('END');
  await terminal.sees('END');
  expect(terminal.text().match(/line\d/g)).toEqual(lines);
});
