import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadTasks, parseTask, TASKS } from '../../eval/tasks.mjs';
import { attemptScript } from '../support/attempts.js';
import { call, failure } from '../support/model.js';
import { createWorld, ROOT, uniqueSleep } from '../support/world.js';

const tasks = loadTasks();
const named = (name) => tasks.find((task) => task.name === name);
const usage = { input: 1000, output: 10, cached: 100 };
const bash = (command) => call('bash', { command });
const overwrite = (files) =>
  Object.entries(files).flatMap(([file_path, content]) => [
    call('read', { file_path }),
    call('write', { file_path, content }),
  ]);

async function evaluate(world, ...args) {
  const command = [process.execPath, join(ROOT, 'eval/run.mjs')];
  const outcome = await world.run(['--out', 'out', ...args], { command });
  return { ...outcome, report: world.exists('out/report.json') && JSON.parse(world.read('out/report.json')) };
}

test('the runner counts passes, tokens, cost and each wrong "verified"', async () => {
  const [right, wrong, broken] = ['lost-cents', 'static-paths', 'partial-backup'].map(named);
  const world = await createWorld({
    modelConfig: 'cost { input = 1  output = 10  cache_read = 1 }',
    script({ steps, results }) {
      const task = [right, wrong, broken].find(({ prompt }) => steps.some(({ text }) => text?.includes(prompt)));
      if (results.length > 0) return task === broken ? failure(401, 'The key has expired') : { text: 'Fixed.', usage };
      // The visible tests pass on a change that fixes nothing, and a check of the agent's own does not count.
      const idle = [bash('echo "// fixed" >> src/files.js; mkdir hidden; echo > hidden/check.js')];
      return { calls: [...(task === wrong ? idle : overwrite(task.fix)), bash(task.check)], usage };
    },
  });
  const { code, stdout, stderr, report } = await evaluate(world, '--jobs', '2', right.name, wrong.name, broken.name);
  expect([code, stderr]).toEqual([0, '']);
  expect(report.trials.toSorted((a, b) => a.task.localeCompare(b.task))).toMatchObject([
    { task: right.name, passed: true, status: 'verified' },
    { task: broken.name, passed: true, error: expect.stringContaining('expired'), inputTokens: 1000 },
    { task: wrong.name, passed: false, status: 'verified' },
  ]);
  expect(stdout).toMatch(/^FAIL +static-paths +verified wrongly/m);
  expect(stdout).toContain(`Passed:            2 of 3 (67%)
"Verified" wrong:  1 of 3 (33%)
Ended in an error: 1 of 3 (33%)
Tokens:            5000 in (500 cached), 50 out
Cost:              $0.0055`);
  expect(world.read('out/static-paths.1.check.txt')).toContain('AssertionError');
});

test('with attempts, it reports how often the pick was right when any attempt was', async () => {
  const task = (wanted) =>
    `Fix it.\n-- repo/a.sh --\n-- check --\nsh a.sh\n-- hidden check --\ngrep -q ${wanted} a.sh\n`;
  const attempts = ['echo short', 'echo long; echo; echo\necho'].map((code) => [
    { calls: [bash(`echo '${code}' > a.sh`)] },
  ]);
  const world = await createWorld({
    files: Object.fromEntries(['short', 'long', 'neither'].map((name) => [`tasks/${name}.txt`, task(name)])),
    script: attemptScript(attempts),
  });
  const { stdout } = await evaluate(world, '--tasks', 'tasks', '--attempts', '2');
  expect(stdout).toContain('Passed:            1 of 3 (33%)\nPick was right:    1 of 2 (50%)');
  expect(world.sh('ls ~/.a3s-worktrees')).toBe('');
});

test('the agent can read no hidden check, even where the sandbox would show it', async () => {
  const world = await createWorld();
  const file = world.path('tasks/mine.txt');
  world.write(file, readFileSync(join(TASKS, 'lost-cents.txt')));
  world.write('beside.txt', 'in plain sight');
  world.write(world.configPath, `${world.read(world.configPath)}sandbox { writable = ["${world.workspace}"] }`);
  const looks = [
    call('read', { file_path: file }),
    bash(`cat ${file} ${world.path('beside.txt')}; grep -r 'gives(' .`),
  ];
  world.model.script = [{ calls: looks }];
  const { report } = await evaluate(world, '--tasks', 'tasks');
  expect(world.results()[1]).toContain('in plain sight');
  expect(world.model.requests.at(-1).raw).not.toContain('[34, 33, 33]');
  expect(report.summary).toMatchObject({ passed: 0, verified: 0, cost: null });
});

test('a trial is stopped at its time limit, and a missing language is skipped', async () => {
  const sleep = uniqueSleep();
  const task = (check) => `Fix it.\n-- repo/a --\n-- check --\ntrue\n-- hidden check --\n${check}\n`;
  const world = await createWorld({
    files: { 'tasks/slow.txt': task('false'), 'tasks/rare.txt': task('no-such-language check') },
    script: [{ calls: [bash(sleep.command)] }],
  });
  const { report } = await evaluate(world, '--tasks', 'tasks', '--timeout', '2');
  expect(report).toMatchObject({ skipped: ['rare'], trials: [{ passed: false, error: 'Stopped after 2 s.' }] });
  expect(sleep.isRunning()).toBe(false);
});

test('with no working model, or wrong arguments, there is a reason and no score', async () => {
  const world = await createWorld({ script: () => failure(401, 'Bad key') });
  const refused = await evaluate(world);
  expect(refused).toMatchObject({ code: 1, stdout: '', report: { summary: null } });
  expect([refused.stderr, world.model.requests.length]).toEqual([expect.stringContaining('Bad key'), 1]);
  world.write(world.configPath, '');
  for (const [args, reason] of [
    [[], 'ANTHROPIC_API_KEY'],
    [['nothing'], 'There is no task nothing'],
    [['--repeat', '0'], '--repeat must be'],
    [['--fast'], "Unknown option '--fast'"],
  ])
    expect(await evaluate(world, ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
});

test('a task file may be saved on Windows, and a mistake in one is named', () => {
  const text = readFileSync(join(TASKS, 'garbled-lines.txt'), 'utf8');
  expect(parseTask('garbled-lines', `\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual(named('garbled-lines'));
  expect(() => parseTask('t', `${text}-- repo/../a --\n`)).toThrow('unknown section "repo/../a"');
  expect(() => parseTask('t', 'Only a prompt.')).toThrow('needs a prompt, a check and a hidden check');
});
