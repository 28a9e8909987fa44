// `npm run capture`: runs the demo's turn in a real pseudo-terminal, and saves the screen as docs/capture.svg.
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startModel } from '../test/support/model.js';
import { pictureOf } from '../test/support/picture.js';
import { repairScript } from '../test/support/repair-script.js';
import { root, setUp } from './setup.mjs';

setUp();
const { openTerminal } = await import('../test/support/terminal.js');
const home = mkdtempSync(join(tmpdir(), 'a3s-capture-'));
const cwd = join(home, 'sample');
cpSync(join(root, 'test/fixtures/sample'), cwd, { recursive: true });
const model = await startModel(repairScript.slice(1));
const env = {
  PATH: process.env.PATH,
  HOME: home,
  A3S_LOCAL_SERVERS: `scripted=${model.url}`,
  A3S_DEFAULT_MODEL: 'scripted/demo',
};
const terminal = openTerminal([process.execPath, join(root, 'bin/a3s'), '--mode', 'auto'], {
  cwd,
  env,
  cols: 88,
  rows: 42,
});
try {
  await terminal.enter('Fix the failing test');
  await terminal.sees(/✓ verified.*1 file changed/s);
  await terminal.until(() => terminal.raw.includes('\x1b[35mreturn'));
  await terminal.until(() => terminal.cursorRow() === '›');
  writeFileSync(join(root, 'docs/capture.svg'), pictureOf(terminal.screen));
} finally {
  await terminal.close();
  model.close();
  rmSync(home, { recursive: true, force: true });
}
