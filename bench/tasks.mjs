// `npm run bench tasks`: what parallel subagents cost through `exec`. Each reads a file and runs a command, with a
// model that takes 500 ms a call.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, startModel } from '../test/support/model.js';
import { isAssessment, isChild, tasks } from '../test/support/subagents.js';
import { A3S, environmentFor, median, megabytes, repeat, scratch } from './support/measure.mjs';

const MODEL_MS = 500;

const { home, cwd } = scratch();
writeFileSync(join(cwd, 'code.ts'), 'export const value = 1;\n'.repeat(500));
const model = await startModel();
const env = environmentFor(home, model);
const STEPS = [
  { calls: [call('read', { file_path: 'code.ts' })] },
  { calls: [call('bash', { command: 'wc -l code.ts' })] },
  'Found.',
];

async function measure(agent, count) {
  const args = [A3S, 'code', 'exec', '--mode', 'auto', '--effort', 'ultracode', '-q', 'go'];
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'ignore', 2] });
  let [started, figures] = [];
  model.script = (request) => {
    if (isChild(request)) return sleep(MODEL_MS, STEPS[request.results.length]);
    if (isAssessment(request)) return JSON.stringify({ needs_plan: false, tasks: [] });
    if (request.results.length === 0) {
      started = performance.now();
      return { calls: [tasks(agent, Array(count).fill('Look.'))] };
    }
    if (request.results[0].split('is done').length <= count) console.error(request.results[0]);
    figures = { ms: Math.round(performance.now() - started), 'peak MB': megabytes(child.pid) };
    return 'Done.';
  };
  await once(child, 'exit');
  return figures;
}

try {
  const table = {};
  for (const agent of ['explore', 'general']) {
    for (const count of [1, 32]) {
      table[`${count} × ${agent}`] = median(await repeat(3, () => measure(agent, count)), ({ ms }) => ms);
    }
  }
  console.table(table);
} finally {
  model.close();
}
