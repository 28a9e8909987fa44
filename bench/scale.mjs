// `npm run bench`: what large inputs cost through `exec`, the chat and the SDK. Run it on an idle machine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { root, setUp } from '../scripts/setup.mjs';
import { call, startModel } from '../test/support/model.js';

setUp();
const { default: pty } = await import('@lydell/node-pty');
const home = mkdtempSync(join(tmpdir(), 'a3s-bench-'));
const model = await startModel();
const config = join(home, 'bench.acl');
writeFileSync(
  config,
  `default_model = "b/m" providers "b" { base_url = "${model.url}" models "m" { limit { context = 100000000 } } }`,
);
const env = { PATH: process.env.PATH, HOME: home, A3S_CONFIG_FILE: config, TERM: 'xterm-256color' };
const a3s = join(root, 'bin/a3s');
const peakMegabytes = (pid) => Math.round(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024);
const startExec = (cwd) =>
  spawn(process.execPath, [a3s, 'code', 'exec', '--mode', 'auto', '-q', 'go'], {
    cwd,
    env,
    stdio: ['ignore', 'ignore', 2],
  });

/** One headless run in which the model makes one call. */
async function viaExec(cwd, request) {
  const started = performance.now();
  const child = startExec(cwd);
  let megabytes;
  model.script = ({ results: [result] }) => {
    if (result === undefined) return { calls: [request] };
    if (/Not run|Nothing was|Exit code/.test(result)) console.error(`The call failed: ${result}`);
    megabytes = peakMegabytes(child.pid);
    return 'Done.';
  };
  await once(child, 'exit');
  return { ms: Math.round(performance.now() - started), 'peak MB': megabytes };
}

/** From launch until the end of a resumed transcript is drawn. */
async function viaChat(cwd, turns) {
  await viaExec(cwd, call('bash', { command: 'seq 50' }));
  const folder = join(cwd, '.a3s/tui/sessions/v1/sessions');
  const { FileSessionStore } = await import('../dist/sdk/index.js');
  const store = new FileSessionStore(folder);
  const key = { projectKey: '', sessionId: (await store.listSessions(''))[0].sessionId };
  const turn = (await store.load(key)).filter(
    ({ type, message }) => type === 'run_end' || (message && !message.origin),
  );
  for (let n = 1; n < turns; n++)
    await store.append(
      key,
      turn.map((entry) => ({ ...entry, uuid: undefined })),
    );

  const started = performance.now();
  const child = pty.spawn(process.execPath, [a3s, 'code', 'resume'], { cwd, env, cols: 120, rows: 40 });
  let output = '';
  await new Promise((resolve) => {
    let seen = 0;
    child.onData((data) => {
      output = output.slice(-4) + data;
      seen += output.split('Done.').length - 1;
      if (seen >= turns) resolve();
    });
  });
  const figures = { ms: Math.round(performance.now() - started), 'peak MB': peakMegabytes(child.pid) };
  child.kill('SIGTERM');
  await new Promise((resolve) => child.onExit(resolve));
  return figures;
}

async function viaSdk(cwd) {
  model.script = () => 'Done.';
  const program = `const { Agent } = await import(${JSON.stringify(join(root, 'dist/sdk/index.js'))});
    await (await Agent.create()).session('.').send('go');
    console.log(Math.round(process.resourceUsage().maxRSS / 1024));`;
  const started = performance.now();
  const [megabytes] = await once(
    spawn(process.execPath, ['--input-type=module', '-e', program], { cwd, env }).stdout,
    'data',
  );
  return { ms: Math.round(performance.now() - started), 'peak MB': Number(megabytes) };
}

const output = (megabytes) => (cwd) =>
  viaExec(cwd, call('bash', { command: `yes 'a line of output' | head -c ${megabytes}M` }));
const edit = (megabytes) => (cwd) => {
  writeFileSync(join(cwd, 'f'), `${'an ordinary line of text, 32 B.\n'.repeat(megabytes * 32_768)}needle\n`);
  return viaExec(cwd, call('edit', { file_path: 'f', old_string: 'needle', new_string: 'thread' }));
};
function populate(cwd, files) {
  const folders = files / 40;
  for (let n = 0; n < folders; n++) mkdirSync(join(cwd, String(n)));
  for (let n = 0; n < files; n++)
    writeFileSync(join(cwd, `${n % folders}/${n}.ts`), `export const value${n} = ${n};\n`.repeat(40));
}
const search = (files) => (cwd) => {
  populate(cwd, files);
  return viaExec(cwd, call('grep', { pattern: 'value77\\b' }));
};

/** The median time from a reply to the next request over 100 commands, and the wait for the first of them. */
const rounds = async (cwd) => {
  const started = performance.now();
  const child = startExec(cwd);
  const times = [];
  let megabytes;
  model.script = () => {
    if (times.push(performance.now()) <= 100)
      return { calls: [call('bash', { command: `cat 0/0.ts > notes; echo ${times.length} >> notes` })] };
    megabytes = peakMegabytes(child.pid);
    return 'Done.';
  };
  await once(child, 'exit');
  const gaps = times.slice(1).map((time, n) => time - times[n]);
  const figures = { 'first request, ms': Math.round(times[0] - started), 'first command, ms': Math.round(gaps[0]) };
  return { ...figures, 'round, ms': Number(gaps.sort((a, b) => a - b)[50].toFixed(1)), 'peak MB': megabytes };
};

const CASES = {
  'exec: 1 MB of output': output(1),
  'exec: 100 MB of output': output(100),
  'exec: 1,000 MB of output': output(1000),
  'exec: edit in 5 MB': edit(5),
  'exec: edit in 50 MB': edit(50),
  'exec: grep in 2,000 files': search(2000),
  'exec: grep in 20,000 files': search(20_000),
  'chat: resume 500 turns': (cwd) => viaChat(cwd, 500),
  'chat: resume 5,000 turns': (cwd) => viaChat(cwd, 5000),
  'SDK: start Node, import, one turn': viaSdk,
};

const checkpoints = {};
for (const files of [2000, 100_000]) {
  const cwd = mkdtempSync(join(home, 'work-'));
  populate(cwd, files);
  await sleep(2500);
  for (const session of ['first', 'later'])
    checkpoints[`${files.toLocaleString('en')} files, ${session} session`] = await rounds(cwd);
  rmSync(cwd, { recursive: true });
}
console.table(checkpoints);

const table = {};
for (const [name, run] of Object.entries(CASES)) {
  const samples = [];
  for (let n = 0; n < 3; n++) {
    const cwd = mkdtempSync(join(home, 'work-'));
    samples.push(await run(cwd));
    for (const folder of [cwd, join(home, '.cache/a3s/output')]) rmSync(folder, { recursive: true, force: true });
  }
  table[name] = samples.sort((a, b) => a.ms - b.ms)[1];
}
console.table(table);
model.close();
rmSync(home, { recursive: true });
