import { spawn } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { deferred } from '../../src/runtime/base/async/deferred.ts';
import { isRunning, startTime } from '../../src/runtime/base/fs/lease.ts';
import { activeSessions, answerSession, runInBackground, stopSession } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { A3S, createWorld, uniqueSleep, until } from '../support/world.js';

const WRITE = { calls: [call('write', { file_path: 'a.txt', content: 'new line\n' })] };
const bash = (command) => ({ calls: [call('bash', { command })] });
const WAIT_FOR_GO = bash('touch began; until [ -e go ]; do sleep 0.05; done; echo ran >> count');

async function backgroundWorld(options) {
  const world = await createWorld({ modelConfig: 'cost { input = 1000 output = 1000 }', ...options });
  onTestFinished(async () => {
    for (const { sessionId, pid, background } of await activeSessions(world.env)) {
      await stopSession(sessionId, world.env);
      // It writes its code cache as it exits.
      if (background) await until(() => !startTime(pid));
    }
  });
  const json = async (...args) => JSON.parse((await world.run([...args, '--json'])).stdout);
  return Object.assign(world, {
    json,
    launch: async (...args) => (await json('exec', '--background', ...args)).data.sessionId,
    folderOf: (id) => join(world.home, '.a3s/state/active/v1', id),
    reaches: (status) =>
      until(async () => (await activeSessions(world.env)).find((each) => each.background && each.status === status)),
  });
}

test('a run outlives its command, is listed with its cost, and gives its result to attach', async () => {
  const reply = deferred();
  const world = await backgroundWorld({ script: [WRITE, () => reply.promise] });
  const { stdout } = await world.run(['exec', '--background', '--mode', 'auto', 'write \x1b[2Jit'], { input: 'piped' });
  const sessionId = stdout.trim();
  await until(async () => (await activeSessions(world.env))[0].cost > 0);
  const running = { sessionId, status: 'running', background: true, workspace: world.workspace };
  expect((await world.json('ps')).data.sessions).toMatchObject([running]);
  const table = (await world.run(['ps'])).stdout;
  expect(table).toMatch(new RegExp(`${sessionId.slice(0, 8)} +running +\\$\\d.*write`));
  expect(table).not.toContain('\x1b');
  expect((await world.json('exec', '-r', sessionId, 'again')).error.details.cause).toBe('SESSION_LOCKED');

  const attached = world.start(['attach', sessionId.slice(0, 8)]);
  reply.resolve('Written.');
  expect(await attached.finished).toMatchObject({
    code: 0,
    stdout: 'Written.\n',
    stderr: expect.stringContaining('write a.txt'),
  });
  expect((await world.json('attach', sessionId)).data).toMatchObject({ sessionId, text: 'Written.' });
  expect(world.model.requests[0].raw).toContain('piped');
  expect((await world.json('stop', sessionId)).data.stopped).toBe(false);
});

test('what keeps a run from starting is reported by the command, and a later failure by attach', async () => {
  const world = await backgroundWorld({ script: [WRITE] });
  expect(await world.run(['exec', '--background', '--model', 'no/such', 'go'])).toMatchObject({ code: 1, stdout: '' });
  expect((await world.json('ps')).data.sessions).toEqual([]);
  expect((await world.json('attach', 'abc')).error.details.cause).toBe('SESSION_NOT_FOUND');
  const id = await world.launch('--mode', 'auto', '--verify', 'false', 'go');
  expect((await world.json('attach', id)).error.details.cause).toBe('NOT_VERIFIED');
  await world.reaches('failed');
});

test('stop ends the run and its command, in the background or not, and the session resumes', async () => {
  const { command, isRunning: sleeps } = uniqueSleep();
  const world = await backgroundWorld({ script: [bash(command), bash(command), 'Back.'] });
  const id = await world.launch('--mode', 'auto', 'go');
  await until(sleeps);
  expect((await world.run(['stop', id])).code).toBe(0);
  expect(sleeps()).toBe(false);
  await world.reaches('stopped');

  const foreground = world.start(['exec', '--mode', 'auto', '-r', id, 'again']);
  await until(sleeps);
  expect((await world.run(['ps'])).stdout).toContain('running (foreground)');
  expect((await world.json('attach', id)).error.suggestion).toContain('/background');
  await world.run(['stop', id]);
  expect((await foreground.finished).code).toBe(130);
  expect((await world.exec('-r', id, 'again')).stdout).toBe('Back.\n');
  expect(await activeSessions(world.env)).toEqual([]);
});

test('a killed session is listed as failed, and stop spares the program that has its pid now', async () => {
  const world = await backgroundWorld({ script: [WRITE] });
  const id = await world.launch('go');
  process.kill((await world.reaches('waiting')).pid, 'SIGKILL');
  expect((await world.reaches('failed')).error.code).toBe('RUN_ABANDONED');

  const other = spawn('sleep', ['60']);
  onTestFinished(() => other.kill());
  const started = startTime(other.pid);
  const path = join(world.folderOf(id), 'record.json');
  const record = JSON.parse(readFileSync(path, 'utf8'));
  const reuse = (owner, background) =>
    writeFileSync(
      path,
      JSON.stringify({ ...record, background, owner: { ...record.owner, pid: other.pid, ...owner } }),
    );
  // Later in this boot, after a reboot, and on a system that tells no start times.
  for (const [owner, background, outcome] of [
    [{}, true, { data: { stopped: false } }],
    [{}, false, { ok: false }],
    [{ started, machine: 'earlier' }, false, { ok: false }],
    [{ started: '' }, false, { error: { message: expect.stringContaining('could not be stopped') } }],
  ]) {
    reuse(owner, background);
    expect(await world.json('stop', id)).toMatchObject(outcome);
    expect(isRunning(other.pid, started)).toBe(true);
  }
  rmSync(path);
});

test('attach shows the diff that is waited on, answers, and goes on in the chat with the same rules', async () => {
  const read = { calls: [call('read', { file_path: 'private.txt' })] };
  const world = await backgroundWorld({
    script: [WRITE, read, 'Written.', 'Again.'],
    files: { 'private.txt': 'hush' },
  });
  const id = await world.launch('--deny', 'read(private.txt)', 'the task');
  await world.reaches('waiting');
  expect((await world.json('attach', id)).error.code).toBe('approval.required');

  const leaver = world.terminal(['attach', id]);
  await leaver.sees('1. Yes');
  leaver.type(ctrl('c'));
  await leaver.sees('Detached');
  expect(world.exists('a.txt')).toBe(false);

  const terminal = world.terminal(['-C', world.home, 'attach', id]);
  await terminal.sees(/new line.*1\. Yes/s);
  await terminal.until(() => terminal.type(KEYS.enter) ?? world.exists('a.txt'), undefined, 300);
  await terminal.sees('Written.');
  await terminal.enter('more');
  await terminal.sees('Again.');
  expect(world.model.requests).toHaveLength(4);
  expect(world.model.requests.at(-1).raw).not.toContain('hush');
  expect(await activeSessions(world.env)).toMatchObject([{ background: false, pid: terminal.pid }]);
});

test('a turn moves to the background and back, and its command runs once', async () => {
  const second = bash('touch again; until [ -e on ]; do sleep 0.05; done');
  const world = await backgroundWorld({ script: [WAIT_FOR_GO, second, 'All done.'] });
  const chat = world.terminal(['--mode', 'auto']);
  await chat.enter('/background');
  await chat.sees('No turn is running');
  chat.type(ctrl('u'));
  await chat.enter('the task');
  await until(() => world.exists('began'));
  await chat.enter('/background');
  await chat.sees('once this step is done');
  world.write('go', '');
  expect(await chat.exited).toBe(0);
  expect(chat.text()).toContain('a3s attach');

  const { sessionId } = await world.reaches('running');
  await until(() => world.exists('again'));
  const terminal = world.terminal(['attach', sessionId]);
  await terminal.sees('touch again');
  world.write('on', '');
  await terminal.sees(/Moved to the foreground.*All done\./s);
  expect(world.read('count')).toBe('ran\n');
  expect(world.model.requests).toHaveLength(3);
});

test('a turn that is taken over has one status, which the reports of its check do not spoil', async () => {
  const files = {
    '.gitignore': 'coverage/\n',
    'a.c': '1',
    Makefile: 'test:\n\tmkdir -p coverage; date +%N | tee coverage/report.c > results.xml\n',
  };
  const gate = deferred();
  const script = [bash('echo 2 > a.c'), () => gate.promise.then(() => bash('make test')), 'All done.'];
  const world = await backgroundWorld({ script, files });
  world.initGit();
  const id = await world.launch('--worktree', 'w', '--mode', 'auto', 'the task');
  await until(() => world.model.requests.length === 2);
  await world.terminal(['ps'], { cols: 70 }).sees(/…\/w +the task/);
  const terminal = world.terminal(['attach', id]);
  await terminal.sees('Attached to');
  gate.resolve();
  await terminal.sees(/Moved to the foreground.*All done\..*Took/s);
  expect(terminal.text().match(/\w*verified/g)).toEqual(['verified']);
  expect(terminal.text()).not.toContain('The worktree is kept');
  expect(terminal.text()).toContain('Run echo 2 > a.c +1 -1');
});

test('/background leaves a slow model at once, and takes a prompt', async () => {
  const world = await backgroundWorld({ script: [() => deferred().promise, 'First.', 'Second.'] });
  const chat = world.terminal(['the task']);
  await until(() => world.model.requests.length === 1);
  await chat.enter('/background');
  await chat.exited;
  const { sessionId, text } = await world.reaches('finished');
  expect(text).toBe('First.');
  const again = world.terminal(['attach', sessionId]);
  await again.enter('/background the next');
  await again.exited;
  expect(await world.reaches('finished')).toMatchObject({ sessionId, text: 'Second.', prompt: 'the next' });
});

test("an agent's command and file tools cannot answer an approval, and the SDK can", async () => {
  const world = await backgroundWorld({ script: [WRITE, () => answering, 'Tried.', 'Declined, then.'] });
  const { env, workspace: cwd } = world;
  const id = await runInBackground('go', { env, cwd });
  const { approval } = await world.reaches('waiting');
  const file_path = join(world.folderOf(id), 'answer.json');
  const content = JSON.stringify({ toolId: approval.tool_id, approved: true });
  const command = `echo '${content}' > ${file_path}; HOME=${world.home} node ${A3S} stop ${id}; echo tried`;
  const answering = { calls: [call('bash', { command }), call('write', { file_path, content })] };
  await world.exec('--mode', 'auto', '--add-dir', world.base, 'answer it');
  expect(world.results()[0]).toContain('tried');
  expect(await activeSessions(env)).toMatchObject([{ status: 'waiting' }]);
  expect(world.exists(file_path)).toBe(false);

  await expect(answerSession(id, 'another', true, undefined, env)).rejects.toThrow('not waiting');
  await answerSession(id, approval.tool_id, false, 'not now', env);
  await world.reaches('finished');
  expect(world.results()[0]).toContain('not now');
  expect(world.exists('a.txt')).toBe(false);
});

test('a run with a limit keeps its process to the end, and is attached in its worktree', async () => {
  const world = await backgroundWorld({ script: [WRITE, bash('echo more >> a.txt'), 'All done.'], files: { b: '' } });
  world.initGit();
  const id = await world.launch('--worktree', 'w', '--max-cost', '90', 'the task');
  const { workspace } = await world.reaches('waiting');
  const terminal = world.terminal(['attach', id]);
  await terminal.sees("don't ask again");
  await terminal.until(() => terminal.text().includes('echo more') || terminal.type('2'), undefined, 500);
  await terminal.sees(/Working in the worktree w.*All done\./s);
  expect(terminal.text()).not.toContain('Moved to the foreground');
  expect(world.read(join(workspace, 'a.txt'))).toBe('new line\nmore\n');
  expect(world.exists('a.txt')).toBe(false);
});

test('a run whose record is deleted does not go on unseen', async () => {
  const world = await backgroundWorld({ script: [WRITE] });
  const id = await world.launch('go');
  const { pid } = await world.reaches('waiting');
  const started = startTime(pid);
  onTestFinished(() => isRunning(pid, started) && process.kill(pid, 'SIGKILL'));
  rmSync(world.folderOf(id), { recursive: true });
  await until(() => !isRunning(pid, started));
});
