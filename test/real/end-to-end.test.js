import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeWith } from '../support/programs.js';
import { repairScript } from '../support/repair-script.js';
import { A3S, createWorld, ROOT } from '../support/world.js';

async function repairAndResume(node) {
  const world = await createWorld({ script: [...repairScript, 'I changed average.js.'] });
  cpSync(join(ROOT, 'test/fixtures/sample'), world.workspace, { recursive: true });
  const check = () => execFileSync(node, ['check.js'], { cwd: world.workspace, encoding: 'utf8' });
  expect(check).toThrow();

  const terminal = world.terminal([], { command: [node, A3S] });
  await terminal.enter('fix the failing test');
  await terminal.sees('Run this command?');
  terminal.type('y');
  await terminal.sees(/gave 6, expected 4.*\+ {3}return total \/ numbers.length;.*Make this change\?/s);
  terminal.type('2');
  await terminal.sees(/ok: average.*\[2, 4, 6\] +6 +4/s);
  await terminal.idle();
  await terminal.enter('/exit');
  expect(await terminal.exited).toBe(0);
  expect(check()).toBe('ok: average\n');

  const resumed = world.terminal(/a3s (code resume \S+)/.exec(terminal.text())[1].split(' '), { command: [node, A3S] });
  await resumed.sees(/› fix the failing test.*gave 6.*Edit average.js \+1 -1.*ok: average.*Fixed average/s);
  await resumed.enter('what did you change?');
  await resumed.sees('I changed average.js.');
  const [before, after] = world.model.requests.slice(-2).map(({ body }) => body.messages);
  expect(after.slice(0, before.length)).toEqual(before);
}

describeWith('bubblewrap', 'in a terminal, a3s fixes a failing test and resumes', () => {
  for (const name of ['node20', 'node24'])
    describeWith(name, name, (node) => test('end to end', () => repairAndResume(node)));

  test('and so does the demo, with its model labelled as scripted', async () => {
    const { code, stdout, stderr } = await (await createWorld()).run([], {
      command: [process.execPath, join(ROOT, 'scripts/demo.mjs')],
    });
    expect([code, stdout, stderr]).toEqual([
      0,
      expect.stringMatching(/SCRIPTED.*Fixed/s),
      expect.stringContaining('edit average.js'),
    ]);
  });
});
