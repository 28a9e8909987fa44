// `npm run bench worktrees`: eight attempts against one, and how soon `exec --worktree` is ready in a large repository.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call } from '../test/support/model.js';
import { A3S } from './support/measure.mjs';
import { environment, model, workspace } from './support/stage.mjs';

const REPLY_MS = 3000;
const env = environment();

function repository(files, dependencyFiles) {
  const cwd = workspace(files);
  for (let n = 0; n < dependencyFiles; n++) {
    const folder = join(cwd, `node_modules/package-${Math.floor(n / 40)}/part-${Math.floor(n / 10)}`);
    if (n % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${n}.js`), `exports.value${n} = ${n};\n`.repeat(100));
  }
  writeFileSync(join(cwd, '.gitignore'), 'node_modules\n');
  const commit = 'git init -q; git add -A; git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm start';
  execFileSync('sh', ['-c', `${commit}; git gc -q; sleep 1; git status; sync`], { cwd, env });
  return cwd;
}

/** Gives the milliseconds from launch to the first word of waiting, the first request, and the exit. */
async function exec(cwd, flags, reply) {
  const started = performance.now();
  const elapsed = () => Math.round(performance.now() - started);
  const times = {};
  model.script = (request) => {
    times.request ??= elapsed();
    return reply(request);
  };
  const child = spawn(process.execPath, [A3S, 'exec', '--mode', 'auto', ...flags, 'go'], { cwd, env });
  let output = '';
  child.stdin.end();
  child.stderr.on('data', (text) => {
    output += text;
    if (/Checking out|Copying/.test(text)) times.notice ??= elapsed();
  });
  const [code] = await once(child, 'close');
  if (code !== 0) throw new Error(`It ended with ${code}: ${output}`);
  return { ...times, exit: elapsed() };
}

/** A short task: search, read, edit, run something that needs the dependencies, and answer. */
async function attempts(count, dependencyFiles) {
  const calls = [
    call('bash', { command: 'grep -l value0 0/*.ts' }),
    call('read', { file_path: '0/0.ts' }),
    call('write', { file_path: '0/0.ts', content: 'export const value0 = 1;\n' }),
    call('bash', { command: `node -e "require('${dependencyFiles ? 'package-0/part-0/0.js' : 'fs'}')" > 0/ran` }),
  ];
  const flags = ['--attempts', `${count}`, '--verify', 'test -f 0/ran'];
  const { exit } = await exec(repository(400, dependencyFiles), flags, async ({ results }) => {
    if (/^Not run|Exit code/.test(results.at(-1))) throw new Error(`A call failed: ${results.at(-1)}`);
    await sleep(REPLY_MS);
    return calls[results.length] ? { calls: [calls[results.length]] } : 'Done.';
  });
  return exit;
}

const ready = {};
for (const [files, dependencyFiles] of [
  [20_000, 80_000],
  [100_000, 20_000],
]) {
  const { notice, request } = await exec(repository(files, dependencyFiles), ['--worktree', 'w'], () => 'Done.');
  ready[`${files} files, and ${dependencyFiles} in node_modules`] = {
    'says what it waits for, ms': notice ?? '',
    'first request, ms': request,
  };
}
console.table(ready);

const ratios = {};
for (const dependencyFiles of [0, 20_000]) {
  const [one, eight] = [await attempts(1, dependencyFiles), await attempts(8, dependencyFiles)];
  ratios[`${dependencyFiles} files in node_modules`] = {
    'one attempt, ms': one,
    'eight, ms': eight,
    ratio: Number((eight / one).toFixed(2)),
  };
}
console.log(`The model takes ${REPLY_MS} ms for each of its five replies.`);
console.table(ratios);
process.exit();
