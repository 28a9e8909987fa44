import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { held, never, write } from '../support/chat.js';
import { call, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { childRequests, family, parentRequests, task, tasks, UNPREPARED } from '../support/subagents.js';
import { createWorld, uniqueSleep, until } from '../support/world.js';

const calls = (...list) => ({ calls: list });
const bash = (command) => calls(call('bash', { command }));
const reported = (world) => parentRequests(world).at(-1).results;
const toolNames = ({ body }) => body.tools.map((tool) => tool.function.name);
const worldOf = (parent, children, options) => createWorld({ script: family(parent, children), ...options });
const ATTENDED = { mode: 'default', confirmationPolicy: { enabled: true } };

test('a child sees only its prompt, cannot delegate or ask, and is stored and paid for', async () => {
  const look = [
    calls(call('read', { file_path: 'a' }), task('general', 'deeper')),
    { text: 'FOUND', usage: { output: 500 } },
  ];
  const world = await worldOf([calls(task('Explore', 'look'))], { look }, { files: { a: 'CONTENT' } });
  const sessionStore = new FileSessionStore(world.path('../store'));
  const session = await world.session({ sessionStore });
  const { completionTokens } = await session.send('PRIVATE');

  const [first, second] = childRequests(world);
  expect(first.raw).not.toContain('PRIVATE');
  expect(toolNames(first).filter((name) => /task|ask/.test(name))).toEqual([]);
  expect(second.results).toEqual(['1\tCONTENT', expect.stringContaining('There is no tool "task"')]);
  expect(reported(world)[0]).toMatch(/\(explore: look\) is done\.\]\nFOUND$/);
  expect(parentRequests(world).at(-1).raw).not.toContain('CONTENT');
  expect(completionTokens).toBe(530);
  expect(world.payloads('subagent_progress').map(({ status }) => status)).toContain('read a');
  const [{ task_id }] = world.payloads('subagent_end');
  expect(await sessionStore.listSubkeys({ projectKey: '', sessionId: session.id })).toEqual([`subagents/${task_id}`]);
});

test('32 tasks run at once under ultracode, and no more than the effort allows under low', async () => {
  for (const [effort, count, width] of [
    ['ultracode', 32, 32],
    ['low', 8, 4],
  ]) {
    const gate = held('ok');
    const world = await worldOf([calls(tasks('explore', Array(count).fill('job')))], {
      job: Array(count).fill(gate.reply),
    });
    const run = world.send('go', { effort, ...UNPREPARED });
    await until(() => world.payloads('subagent_start').length === count && childRequests(world).length >= width);
    expect(childRequests(world)).toHaveLength(width);
    gate.release();
    await run;
    expect(reported(world)[0].match(/is done/g)).toHaveLength(count);
    expect(parentRequests(world)[0].raw.includes('Delegate by yourself')).toBe(effort === 'ultracode');
  }
});

describe('a failing child', () => {
  test.each([
    [{}, 'failed'],
    [{ allow_partial_failure: true }, undefined],
    [{ min_success_count: 2 }, 'failed'],
  ])('is reported beside the others, and with %j the call is %s', async (more, kind) => {
    const world = await worldOf([calls(tasks('explore', ['good', 'bad'], more))], {
      good: ['FINE'],
      bad: [failure(400, 'REFUSED')],
    });
    await world.send();
    expect(reported(world)[0]).toMatch(/FINE.*failed\.\]\n.*REFUSED/s);
    expect(world.payloads('tool_end')[0].error_kind).toBe(kind);
  });

  test('a wrong name starts nothing; a step limit, a timeout and a flood are bounded', async () => {
    const endless = Array.from({ length: 9 }, (_, n) => ({
      text: `at ${n}`,
      calls: [call('glob', { pattern: `${n}` })],
    }));
    const wrong = call('parallel_task', {
      tasks: [
        { agent: 'explore', prompt: 'unused' },
        { agent: 'nobody', prompt: 'x' },
      ],
    });
    const parent = calls(
      wrong,
      task('explore', 'endless', { max_steps: 2 }),
      tasks('explore', ['hang'], { timeout_ms: 200 }),
      task('explore', 'flood'),
    );
    const world = await worldOf([parent], { endless, hang: [never], flood: ['x'.repeat(200_000)] });
    await world.send();
    const [named, limited, , flooded] = reported(world);
    expect(named).toMatch(/There is no agent "nobody".*explore, plan/s);
    expect(limited).toMatch(/limit of 2 tool rounds.*at 1/s);
    expect(world.payloads('tool_end')[2].error_kind).toBe('timeout');
    expect(flooded.length).toBeLessThan(50_000);
    expect(world.payloads('subagent_start')).toHaveLength(3);
  });
});

test('an answer that does not fit its schema goes back twice, and then fails', async () => {
  const output_schema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
  const world = await worldOf(
    [calls(task('explore', 'learns', { output_schema }), task('explore', 'stubborn', { output_schema }))],
    {
      learns: ['three', '{"count": "3"}', 'Here:\n```json\n{ "count": 3 }\n```'],
      stubborn: ['{}', '{}', '{}'],
    },
  );
  await world.send();
  expect(reported(world)).toEqual([
    expect.stringMatching(/done\.\]\n\{"count":3\}$/),
    expect.stringMatching(/failed.*does not fit the schema.*count/s),
  ]);
});

describe("a child's policy", () => {
  test.each([
    ['a read-only agent in auto', 'explore', { mode: 'auto' }, '', 'read-only'],
    ['any agent in plan mode', 'general', { mode: 'plan' }, '', 'read-only'],
    ['the verification agent', 'verification', { mode: 'auto' }, '', 'beyond what the agent verification'],
    ['a deny rule', 'general', { mode: 'auto' }, 'permissions { deny = ["write(a)"] }', 'denies'],
    ['nobody to ask', 'general', { mode: 'default' }, '', 'needs approval'],
  ])('%s writes nothing', async (_, agent, options, config, reason) => {
    const world = await worldOf([calls(task(agent, 'job'))], { job: [write('a')] }, { config });
    await world.send('go', options);
    expect([childRequests(world)[1].results[0], world.exists('a')]).toEqual([expect.stringContaining(reason), false]);
  });

  test.each([
    ['auto', 'plan', 'read-only'],
    ['default', 'auto', 'needs approval'],
  ])('begun in %s, with the parent then in %s, it has the narrower', async (mode, later, reason) => {
    const gate = held(write('a'));
    const world = await worldOf([calls(task('general', 'job'))], { job: [gate.reply] });
    const session = await world.session({ mode });
    const run = session.send('go');
    await until(() => childRequests(world).length === 1);
    session.setMode(later);
    gate.release();
    await run;
    expect(childRequests(world)[1].results[0]).toContain(reason);
  });

  test("a run's restriction binds its children, part by part", async () => {
    const commands = ['echo a | wc -c', 'echo a && touch b', 'echo a > b', 'eval "touch b"'];
    const job = [
      calls(...commands.map((command) => call('bash', { command })), call('read', { file_path: 'x/secret' })),
    ];
    const world = await worldOf([calls(task('general', 'job'))], { job });
    const restriction = {
      source: 'this run',
      only: ['task', 'read', 'bash(echo:*)', 'bash(wc:*)'],
      deny: ['read(x/**)'],
    };
    await (await world.session({ sandbox: 'off' })).send('go', { restriction });
    expect(childRequests(world)[1].results).toEqual([
      '2',
      ...Array(4).fill(expect.stringContaining('beyond what this run')),
    ]);
  });

  test('approvals reach the user one at a time, and one answer can cover the rest', async () => {
    const same = (name) => [calls({ ...call('write', { file_path: name, content: '' }), id: 'c1' })];
    const world = await worldOf([calls(tasks('general', ['a', 'b', 'c']))], {
      a: same('a'),
      b: same('b'),
      c: same('c'),
    });
    const session = await world.session(ATTENDED);
    const run = session.send('go');
    for (const count of [1, 2]) {
      await until(() => childRequests(world).length >= 3 && world.payloads('confirmation_required').length === count);
      const pending = session.pendingConfirmations();
      expect(pending).toHaveLength(1);
      if (count === 2) session.acceptEdits();
      session.confirmToolUse(pending[0].toolId, count === 2);
    }
    await run;
    expect(world.payloads('confirmation_required').map(({ task }) => task.agent)).toEqual(['general', 'general']);
    expect(['a', 'b', 'c'].filter(world.exists)).toHaveLength(2);
  });
});

describe('in the background', () => {
  test('a run waits for the result, and the continuation that sums it up starts no child', async () => {
    const gate = held('LATE');
    const parent = [
      calls(task('explore', 'job', { background: true })),
      () => gate.release() ?? 'Waiting.',
      calls(task('explore', 'more')),
      'Summed.',
    ];
    const world = await worldOf(parent, { job: [gate.reply] });
    expect((await world.send()).text).toBe('Summed.');
    const last = parentRequests(world).at(-1);
    expect(last.results).toEqual([
      expect.stringContaining('in the background'),
      expect.stringContaining('only for your final answer'),
    ]);
    expect(last.raw.match(/LATE/g)).toHaveLength(1);
  });

  test('a host can keep it past the run: undo waits, and the next prompt brings the result', async () => {
    const gate = held('LATE');
    const world = await worldOf([calls(task('explore', 'job', { background: true }))], { job: [gate.reply] });
    const session = await world.session({ keepBackgroundTasks: true });
    await session.send('go');
    await expect(session.undo()).rejects.toMatchObject({ code: 'SESSION_BUSY' });
    gate.release();
    await until(() => world.payloads('subagent_end').length === 1);
    await session.send('and?');
    expect(parentRequests(world).at(-1).raw).toMatch(/LATE.*and\?/);
  });
});

describeWith('bubblewrap', 'with commands', () => {
  test('an interrupt stops the whole tree, with no process left', async () => {
    const [one, two, three] = [uniqueSleep(), uniqueSleep(), uniqueSleep()];
    const server = calls(call('bash', { command: three.command, background: true }));
    const parent = [calls(task('general', 'one', { background: true }), task('general', 'two'))];
    const world = await worldOf(parent, { one: [bash(one.command)], two: [server, bash(two.command)] });
    const session = await world.session();
    const run = session.send('go').catch((error) => error.code);
    await until(() => [one, two, three].every((each) => each.isRunning()));
    await session.interrupt();
    expect([await run, ...[one, two, three].map((each) => each.isRunning())]).toEqual([
      'CANCELLED',
      false,
      false,
      false,
    ]);
    expect((await session.send('again')).text).toBe('Done.');
  });

  test("overlapping children's changes count for the turn, and one undo takes all of them back", async () => {
    const world = await worldOf(
      [calls(tasks('general', ['slow', 'quick', 'edits']))],
      {
        slow: [
          bash('echo 1 > early; echo new > kept; until [ -e edited ]; do sleep 0.02; done; sleep 0.2; echo 2 > late'),
        ],
        quick: [() => until(() => world.exists('early')).then(() => bash('touch quick'))],
        edits: [() => until(() => world.exists('quick')).then(() => sleep(200, write('edited')))],
      },
      { files: { kept: 'old' } },
    );
    const session = await world.session();
    const { verification } = await session.send('go');
    expect(verification.changed_files).toEqual(['early', 'edited', 'kept', 'late', 'quick']);
    expect((await session.undo()).paths.filter(({ conflict }) => conflict)).toEqual([]);
    expect([readdirSync(world.workspace).filter((name) => name !== '.a3s'), world.read('kept')]).toEqual([
      ['kept'],
      'old',
    ]);
  });

  test('a worktree keeps its work on a branch, runs no hook, and leaves nothing else', async () => {
    const inWorktree = (prompt) => ({ agent: 'general', prompt, worktree: true });
    const world = await worldOf(
      [calls(call('parallel_task', { tasks: ['change', 'idle'].map(inWorktree) }))],
      {
        change: [write('added'), bash('echo new > kept; echo "touch $HOME/ran" > .husky/pre-commit')],
        idle: [],
      },
      { files: { kept: 'old', '.husky/post-checkout': '#!/bin/sh\ntouch "$HOME/ran"' } },
    );
    world.sh('chmod +x .husky/*');
    world.initGit();
    world.sh('git config core.hooksPath .husky');
    await world.send();
    const [, branch] = /on the branch (\S+),/.exec(reported(world)[0]);
    expect(reported(world)[0]).toContain('changed nothing');
    expect(world.sh(`git show ${branch}:kept ${branch}:added`)).toBe('new\nnew\n');
    expect(world.sh('git status --short; git worktree list | wc -l; git branch | wc -l')).toBe('1\n2\n');
    expect(world.exists('../home/ran')).toBe(false);
  });
});

test('a task that waits for its turn ends when it is stopped, and the others keep their order', async () => {
  const first = held('FIRST');
  const parent = [
    calls(task('explore', 'first', { background: true })),
    calls(task('explore', 'second', { background: true })),
    calls(tasks('explore', ['late'], { timeout_ms: 50 })),
    () => {
      expect(childRequests(world).length).toBeLessThan(2);
      first.release();
      return 'Waiting.';
    },
  ];
  const children = { first: [first.reply], second: ['SECOND'], late: ['LATE'] };
  const world = await worldOf(parent, children, { config: 'max_parallel_tasks = 1' });
  await world.send();
  expect(world.payloads('subagent_end').map(({ success, output }) => success && output)).toEqual([
    false,
    'FIRST',
    'SECOND',
  ]);
});
