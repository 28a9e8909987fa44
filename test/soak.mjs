// `npm run soak [turns] [seed]`: headless turns under kill -9, dropped streams, a full disk and a second instance.
// After each, the session must resume, no file may be half-written, and undo must restore the tree byte for byte.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { Agent, FileSessionStore } from '../dist/sdk/index.js';
import { call, chunk, events, startModel } from './support/model.js';
import { soakBackground } from './support/soak-background.js';
import { soakChanges } from './support/soak-changes.js';
import { soakWorktrees } from './support/soak-worktrees.js';
import { treeOf } from './support/tree.js';

const [turns = 1000, seed = 1] = process.argv.slice(2).map(Number);
const disk = process.env.SOAK_DISK;

// A disk that can be filled: a small file system in a mount namespace of our own.
if (!disk) {
  const folder = mkdtempSync(join(tmpdir(), 'a3s-soak-'));
  const inside = ['sh', '-c', 'mount -t tmpfs -o size=96m tmpfs "$SOAK_DISK" && exec "$@"', 'sh', ...process.argv];
  const { status } = spawnSync('unshare', ['--map-root-user', '--mount', ...inside], {
    stdio: 'inherit',
    env: { PATH: process.env.PATH, SOAK_DISK: folder },
  });
  rmSync(folder, { recursive: true });
  process.exit(status ?? 1);
}

const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: turns * 60 });
const random = (limit) => numbers.pop() % limit;
const pick = (choices) => choices[random(choices.length)];

const [workspace, ballast, config] = ['work', 'ballast', 'config.acl'].map((name) => join(disk, name));
for (const folder of ['work/first', 'work/second', 'tmp']) mkdirSync(join(disk, folder), { recursive: true });
const env = { PATH: process.env.PATH, HOME: join(disk, 'home'), TMPDIR: join(disk, 'tmp'), A3S_CONFIG_FILE: config };
const store = new FileSessionStore(join(workspace, '.a3s/tui/sessions/v1/sessions'));
const scripts = {};
const model = await startModel((request) => {
  model.requests.length = 0;
  return scripts[request.body.model].shift()?.(request) ?? 'Done.';
});
writeFileSync(
  config,
  `default_model = "s/first" providers "s" { base_url = "${model.url}" } max_retries = 9 checkpoints { max_total_bytes = 30000000 }`,
);
const agent = await Agent.create(config, { env });

/** Files named *.whole are only ever written by the file tools, as one line repeated 2,000 times. */
const write = (folder) =>
  call('write', { file_path: `${folder}/${random(2)}/${random(3)}.whole`, content: `${random(1e6)}\n`.repeat(2000) });
const shell = () => {
  const [a, b] = [random(5), random(5)];
  const command = pick([
    `seq ${random(3000)} > ${a}.out`,
    `rm -rf ${a} ${b}.out`,
    `mkdir -p ${a}/sub; date +%N >> ${a}/sub/log`,
    `mv ${a} ${b}`,
    `chmod 75${a} ${b}*`,
    `ln -sfn ${a} link`,
  ]);
  return call('bash', { command: `cd first; ${command}; sleep 0.0${random(3)}` });
};

function start(name, id, replies, { cwd = workspace, flags = ['--json'] } = {}) {
  scripts[name] = replies;
  const args = [
    'code',
    'exec',
    '--mode',
    'auto',
    ...flags,
    '--model',
    `s/${name}`,
    ...(id ? ['--resume', id] : []),
    'go',
  ];
  const child = spawn(process.execPath, [fileURLToPath(new URL('../bin/a3s', import.meta.url)), ...args], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  return {
    child,
    outcome: Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]).then(([stdout, stderr]) => ({
      ...JSON.parse(stdout.split('\n').at(-2) ?? '{}'),
      stderr,
    })),
  };
}

const fillDisk = (spare) =>
  execFileSync('sh', ['-c', `cat /dev/zero > "$0" 2>&-; truncate -s -${spare} "$0"`, ballast]);
const freeDisk = () => rmSync(ballast, { force: true });

function assertTree(expected, place) {
  const actual = treeOf(workspace);
  const differing = Object.keys({ ...actual, ...expected }).filter((path) => actual[path] !== expected[path]);
  assert.deepEqual(
    differing.map((path) => [path, actual[path]?.slice(0, 30), expected[path]?.slice(0, 30)]),
    [],
    place,
  );
}

const ids = {};
const known = { first: 1, second: 1 };
const counts = {};
for (let turn = 0; turn < turns; turn++) {
  // Fresh sessions now and then keep the soak's time in proportion to its length.
  for (const name of turn % 50 === 0 ? ['first', 'second'] : []) {
    if (ids[name]) await store.delete({ projectKey: '', sessionId: ids[name] });
    [ids[name], known[name]] = [(await start(name, undefined, []).outcome).data.sessionId, 1];
  }
  const fault = pick(['none', 'kill -9', 'kill -9', 'dropped stream', 'full disk', 'two instances']);
  counts[fault] = (counts[fault] ?? 0) + 1;
  const before = treeOf(workspace);
  const rounds = Array.from({ length: 1 + random(3) }, () => ({
    calls: Array.from({ length: 1 + random(3) }, () => (random(2) ? shell() : write('first'))),
  }));
  const [at, delay, spare] = [random(rounds.length), random(80), random(40_000)];
  const strike = () => {
    if (fault === 'kill -9') setTimeout(() => runs[0].child.kill('SIGKILL'), delay);
    if (fault === 'full disk') fillDisk(spare);
  };
  const replies = rounds.map((round, n) => () => (n === at && strike()) || round);
  if (fault === 'dropped stream')
    replies.splice(at, 0, () => events(chunk({ content: 'Half' }), (response) => response.destroy()));
  const theirs = [{ calls: [write('second')] }, { calls: [write('second'), write('second')] }].map(
    (round) => () => round,
  );
  const runs = [
    start('first', ids.first, replies),
    ...(fault === 'two instances' ? [start('second', ids.second, theirs)] : []),
  ];
  const outcomes = await Promise.all(runs.map(({ outcome }) => outcome));
  if (fault === 'kill -9') await sleep(100);
  freeDisk();

  const place = `turn ${turn} (${fault}, seed ${seed})`;
  for (const { ok, error, stderr } of outcomes) {
    assert.doesNotMatch(stderr, /\n\s+at |crash-\S+\.log/, `${place}: a stack trace or a crash report`);
    assert.ok(
      ok || fault === 'kill -9' || (fault === 'full disk' && error.details.cause === 'PERSISTENCE_FAILED'),
      `${place}: ${error?.message ?? stderr}`,
    );
  }
  const after = treeOf(workspace);
  for (const [path, entry] of Object.entries(after))
    if (path.endsWith('.whole')) assert.match(entry, /^\d+ (\d+\n)\1{1999}$/, `${place}: ${path} is half-written`);

  const undone = [];
  for (const name of ['first', 'second'].slice(0, runs.length)) {
    const session = await agent.resumeSession(ids[name], { sessionStore: store });
    const prompts = await session.prompts();
    const { id } = prompts[known[name]] ?? {};
    known[name] = prompts.length;
    const plan = id && (await session.rewind(id, { conversation: false, dryRun: true }));
    const overwrite = plan?.paths.map(({ path }) => path).filter((path) => path.startsWith(name));
    if (id) await session.rewind(id, { conversation: false, overwrite });
    undone.unshift({ session, id });
  }
  assertTree(before, `${place}: undo`);
  // Most turns are brought back, so that the tree goes on changing.
  const keep = random(4) > 0;
  for (const { session, id } of undone) {
    if (keep && id) await session.redo();
    await session.close();
  }
  const withoutTemporaries = Object.fromEntries(Object.entries(after).filter(([path]) => !path.endsWith('.tmp')));
  if (keep) assertTree(withoutTemporaries, `${place}: redo`);
}
await soakWorktrees({ turns: Math.ceil(turns / 10), disk, env, agent, random, start, fillDisk, freeDisk });
await soakChanges({ turns: Math.ceil(turns / 20), disk, env, random, start, fillDisk, freeDisk });
await soakBackground({ turns: Math.ceil(turns / 10), disk, env, agent, random, start, fillDisk, freeDisk });
console.log(`${turns} turns survived: ${JSON.stringify(counts)}`);
model.close();
