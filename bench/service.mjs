// `npm run bench service`: 200 runs at once through `a3s code harness`, each in a worktree of its own, and a manifest's parse.
// The model answers none until all have asked, so they do overlap. Each run then writes a file.

import { deepStrictEqual } from 'node:assert';
import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AgentReleaseManifest } from 'a3s-code';
import { call, startModel } from '../test/support/model.js';
import { addressOf, clientOf, MANIFEST } from '../test/support/service.js';
import { A3S, environmentFor, medianTime, megabytes, quantile, scratch, timed } from './support/measure.mjs';

const RUNS = Number(process.env.RUNS ?? 200);
const TOKEN = 'a-token-for-the-benchmark';

const parse = await medianTime(200, () => AgentReleaseManifest.parse(MANIFEST).identity());
console.log(`parse a manifest and take its identity: ${parse.toFixed(2)} ms`);

const { home, cwd } = scratch();
for (let n = 0; n < 50; n++) writeFileSync(join(cwd, `${n}.txt`), `${n}\n`);
writeFileSync(join(home, 'asset.acl'), MANIFEST);
const waiting = [];
const model = await startModel(async ({ raw, results }) => {
  if (results.length > 0) return 'Done.';
  await new Promise((resolve) => waiting.push(resolve) === RUNS && waiting.map((release) => release()));
  return { calls: [call('write', { file_path: 'out.txt', content: /job-\d+/.exec(raw)[0] })] };
});
const env = { ...environmentFor(home, model), A3S_SERVICE_TOKEN: TOKEN };
execSync('git init -q && git add -A && git -c user.name=b -c user.email=b@localhost commit -qm start', { cwd, env });
const args = [A3S, 'code', 'harness', '--manifest', '../asset.acl', '--port', '0'];
const child = spawn(process.execPath, args, { cwd, env, timeout: 300_000, killSignal: 'SIGKILL' });
process.prependListener('exit', () => child.kill('SIGKILL'));
process.on('SIGTERM', () => process.exit(1));
const client = clientOf(await addressOf(child), TOKEN);

const accepted = [];
async function job(name) {
  accepted.push(await timed(async () => deepStrictEqual((await client.start(name, 'r', name)).error, undefined)));
  deepStrictEqual(await client.ended(name, 'r', 1000), 'completed');
  deepStrictEqual((await client.changes(name, 'r')).patch.match(/job-\d+/g), [name]);
}
const ms = await timed(() => Promise.all(Array.from({ length: RUNS }, (_, n) => job(`job-${n}`))));
const ticks = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15).map(Number);
const seconds = (value) => `${(value / 1000).toFixed(1)} s`;
console.log(`${RUNS} runs at once, each with its own patch: ${seconds(ms)}, ${megabytes(child.pid)} MB at the peak`);
console.log(`accepted after: median ${seconds(quantile(accepted, 0.5))}, slowest ${seconds(quantile(accepted, 1))}`);
console.log(
  `CPU a run: ${((ticks[0] + ticks[1]) * 10) / RUNS} ms, and ${((ticks[2] + ticks[3]) * 10) / RUNS} ms in git`,
);
child.kill('SIGTERM');
console.log(`drain: ${seconds(await timed(async () => deepStrictEqual(await once(child, 'exit'), [0, null])))}`);
model.close();
