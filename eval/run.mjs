// `npm run eval`: repair tasks with hidden checks, against the model that a3s is set up with. See docs/eval.md.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { root, setUp } from '../scripts/setup.mjs';
import { summarise, summaryLines, trialLine } from './report.mjs';
import { loadTasks, TASKS } from './tasks.mjs';

const USAGE = `npm run eval -- [TASK…] [--model provider/id] [--effort LEVEL] [--config FILE] [--sandbox off]
  [--attempts N] [--repeat N] [--jobs N] [--timeout SECONDS] [--tasks DIR] [--out DIR] [--list]`;
const text = { type: 'string' };
const OPTIONS = {
  ...Object.fromEntries(
    ['model', 'effort', 'config', 'sandbox', 'attempts', 'tasks', 'out'].map((name) => [name, text]),
  ),
  repeat: { ...text, default: '1' },
  jobs: { ...text, default: '1' },
  timeout: { ...text, default: '600' },
  list: { type: 'boolean' },
  help: { type: 'boolean' },
};

/** npm runs a script in the package's folder, and a path is meant from where it was typed. */
const typedPath = (path) => path && resolve(process.env.INIT_CWD ?? '', path);

function wholeNumber(name, value) {
  if (/^[1-9]\d{0,4}$/.test(value)) return Number(value);
  throw new Error(`--${name} must be a whole number from 1 to 99999.`);
}

function chosenTasks(folder, names) {
  const all = loadTasks(folder);
  const unknown = names.find((name) => !all.some((task) => task.name === name));
  if (unknown) throw new Error(`There is no task ${unknown}. --list names them.`);
  return all.filter(({ name }) => names.length === 0 || names.includes(name));
}

async function main() {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (values.help) return console.log(USAGE);
  const [repeat, jobs, timeout] = ['repeat', 'jobs', 'timeout'].map((name) => wholeNumber(name, values[name]));
  const folder = typedPath(values.tasks) ?? TASKS;
  const tasks = chosenTasks(folder, positionals);
  if (values.list) return console.log(tasks.map(({ name }) => name).join('\n'));

  setUp();
  const { runTrial } = await import('./trial.mjs');
  const out = typedPath(values.out) ?? join(root, 'eval/results', new Date().toISOString().replaceAll(':', '-'));
  mkdirSync(out, { recursive: true });
  const { model, effort, sandbox, attempts } = values;
  const settings = {
    model,
    effort,
    sandbox,
    attempts,
    config: typedPath(values.config ?? process.env.A3S_CONFIG_FILE),
  };
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort(new Error('Interrupted.')));
  const options = {
    sandbox,
    flags: Object.entries(settings).flatMap(([name, value]) => (value ? [`--${name}`, value] : [])),
    timeoutMs: timeout * 1000,
    signal: stop.signal,
    // The answers, their history, and other trials' work.
    unreadable: [folder, out, join(root, 'eval'), join(root, '.git')],
  };

  const queue = tasks.flatMap((task) => Array.from({ length: repeat }, (_, n) => [task, n + 1]));
  const [trials, skipped] = [[], []];
  async function work() {
    while (queue.length > 0 && !stop.signal.aborted) {
      const [task, n] = queue.shift();
      const trial = await runTrial(task, { ...options, logs: join(out, `${task.name}.${n}`) });
      if (trial) trials.push(trial);
      else skipped.push(task.name);
      console.log(trial ? trialLine(trial) : `skip  ${task.name}: ${task.hiddenCheck.split(' ')[0]} is not installed`);
    }
  }
  await Promise.all(Array.from({ length: jobs }, () => work().catch((error) => stop.abort(error))));

  // Part of the set is no score, but what was paid for is kept.
  const summary = stop.signal.aborted ? null : summarise(trials);
  const report = { version: 1, settings, summary, skipped, trials };
  writeFileSync(join(out, 'report.json'), `${JSON.stringify(report, null, 2)}\n`);
  stop.signal.throwIfAborted();
  console.log(['', ...summaryLines(summary), `Report and logs:   ${out}`].join('\n'));
}

await main().catch((error) => {
  console.error(`eval: ${error.message}`);
  process.exitCode = 1;
});
