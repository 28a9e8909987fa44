// `npm run demo`: a real turn, with real files and commands, in a scratch copy of a sample project.
// Only the model is scripted.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startModel } from '../test/support/model.js';
import { repairScript } from '../test/support/repair-script.js';
import { root, setUp } from './setup.mjs';

setUp();
const home = mkdtempSync(join(tmpdir(), 'a3s-demo-'));
const workspace = join(home, 'sample');
cpSync(join(root, 'test/fixtures/sample'), workspace, { recursive: true });

const interactive = process.stdin.isTTY && process.stdout.isTTY;
const model = await startModel((request, n) => {
  const wasStopped = /^(Not run|Interrupted)/.test(request.results.at(-1) ?? '');
  if (wasStopped || n >= repairScript.length) return 'The script ends here. Type /exit to leave the demo.';
  return { ...repairScript[n], delay: interactive ? 30 : 0 };
});
writeFileSync(
  join(home, 'demo.acl'),
  `default_model = "scripted/demo"\nproviders "scripted" { base_url = "${model.url}" }\n`,
);

console.log('Demo: the model is SCRIPTED and ignores what you type. The files, commands and approvals are real.');
if (interactive) console.log('Type "fix the failing test" and press Enter.');
const args = interactive ? ['code'] : ['code', 'exec', '--mode', 'auto', 'Fix the failing test.'];
const { PATH, TERM, COLORTERM, LANG } = process.env;
const a3s = spawn(process.execPath, [join(root, 'bin/a3s'), ...args], {
  cwd: workspace,
  env: { PATH, TERM, COLORTERM, LANG, HOME: home, A3S_CONFIG_FILE: join(home, 'demo.acl') },
  stdio: [interactive ? 'inherit' : 'ignore', 'inherit', 'inherit'],
});
[process.exitCode] = await once(a3s, 'exit');
model.close();
rmSync(home, { recursive: true, force: true });
console.log("The demo's scratch project and session are deleted.");
