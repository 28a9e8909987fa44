import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeWith } from '../support/programs.js';
import { createWorld, ROOT } from '../support/world.js';

describeWith('bubblewrap', 'the soak', () => {
  test('holds in its short form', { timeout: 300_000 }, async () => {
    const result = await (await createWorld()).run(['60', process.env.SEED ?? '1'], {
      command: [process.execPath, join(ROOT, 'test/soak.mjs')],
    });
    expect(result).toEqual({ code: 0, stdout: expect.stringContaining('60 turns survived'), stderr: '' });
  });
});
