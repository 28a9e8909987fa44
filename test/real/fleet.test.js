import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { deferred } from '../../src/runtime/base/async/deferred.ts';
import { Agent, openStore, query } from '../../src/runtime/index.ts';
import { startFleet, WORKER_KEY } from '../support/fleet.js';
import { call, chunk, events } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { startStoreServer } from '../support/store-servers.js';
import { ROOT, until } from '../support/world.js';

const bash = (command, more) => ({ calls: [call('bash', { command, ...more })] });
const read = (folder, name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '');
const lastPrompt = ({ steps }) => steps.findLast(({ role }) => role === 'user').text;
const flowOf = (body) => `async function run(ctx) { ${body} }`;
/** A command that notes each start, and then lasts until the test lets it go. */
const held = (name) => `echo ${name} >> started; while [ ! -e go ]; do sleep 0.05; done`;

describeWith('temporal', 'a fleet', (temporal) => {
  let fleet;
  beforeAll(async () => {
    fleet = await startFleet(temporal);
    await fleet.worker({ more: 'max_tool_rounds = 6\npermissions { deny = ["bash(deploy:*)"] }' });
  });
  afterAll(() => fleet?.close());

  function script(replies) {
    fleet.model.requests.length = 0;
    fleet.model.script = replies;
  }
  const results = () => fleet.model.requests.at(-1).results;
  const json = async (args, options) => JSON.parse((await fleet.a3s([...args, '--json'], options).finished).stdout);

  /** A submitter, which has no model and no key. */
  async function submitter(options, config, workspace = fleet.workspace()) {
    const env = fleet.envWith('');
    const agent = await Agent.create(fleet.config(config), { env });
    onTestFinished(() => agent.close());
    const session = agent.session(workspace, { mode: 'auto', ...options });
    const heard = [];
    session.subscribe((event) => heard.push(event));
    const payloads = (type) => heard.filter((event) => event.type === type).map(({ payload }) => payload);
    return { agent, session, workspace, heard, payloads };
  }
  const attended = { mode: 'default', confirmationPolicy: { enabled: true } };

  test('exec runs on a worker and resumes there, and Temporal learns no word of it', async () => {
    const [cwd, env] = [fleet.workspace({ 'notes.txt': `key ${WORKER_KEY}` }), fleet.envWith(fleet.config())];
    script([bash('cat notes.txt; echo made > a'), 'A long answer. '.repeat(200), 'Again.']);
    const args = ['code', 'exec', '--mode', 'auto', '--verify', 'test -s a', '--output', 'jsonl', 'a secret plan'];
    const { stdout, code } = await fleet.a3s(args, { cwd, env }).finished;
    const lines = stdout.trim().split('\n').map(JSON.parse);
    const types = lines.flatMap(({ event }) => event?.type ?? []);
    expect([code, read(cwd, 'a'), lines.at(-1).data.verification.status]).toEqual([0, 'made\n', 'verified']);
    expect(types.filter((type) => /^(agent_|tool_end|check_end)/.test(type))).toEqual([
      'agent_start',
      'tool_end',
      'check_end',
      'agent_end',
    ]);
    expect(types.filter((type) => type === 'text_delta')).toHaveLength(250);
    expect(stdout).not.toContain(WORKER_KEY);

    expect((await json(['code', 'exec', '--resume', 'last', 'more'], { cwd, env })).data.text).toBe('Again.');
    expect(fleet.model.requests.at(-1).raw).toContain('a secret plan');
    expect(readdirSync(join(fleet.sessions, 'a3s-fleet'))).toEqual([]);

    const jobs = async () =>
      JSON.parse(await fleet.temporal('workflow', 'list', '-o', 'json', '-q', 'WorkflowType="a3sJob"'));
    await expect.poll(async () => (await jobs()).length, { timeout: 20_000 }).toBe(2);
    const { workflowId } = (await jobs()).at(-1).execution;
    const { events: history } = JSON.parse(await fleet.temporal('workflow', 'show', '-w', workflowId, '-o', 'json'));
    const sent = [...JSON.stringify(history).matchAll(/"data":"([^"]+)"/g)].map(([, data]) => JSON.parse(atob(data)));
    const ticket = { id: workflowId, kind: 'run', timeoutMs: 5000, pollMs: 100 };
    expect(sent).toEqual([ticket, ticket]);
    expect(history.length).toBeLessThanOrEqual(11);
  });

  test('an internal error leaves a report on the worker, and both sides name it', async () => {
    const fault = `const { stringify } = JSON;
      JSON.stringify = (value, ...rest) => {
        if (value?.message?.role === 'assistant') throw new TypeError('boom ${WORKER_KEY}');
        return stringify(value, ...rest);
      };`;
    const variables = { NODE_OPTIONS: `-r ${join(fleet.workspace({ 'fault.cjs': fault }), 'fault.cjs')}` };
    const worker = await fleet.worker({ queue: 'faulty', variables });
    onTestFinished(worker.kill);
    script(['Hello.']);
    const { session } = await submitter({}, { queue: 'faulty' });
    const [path] = /\S+crash-\S+/.exec((await session.send('go').catch((error) => error)).suggestion);
    await worker.says(/crash-/);
    expect(worker.stderr).toContain(path);
    expect(readFileSync(path, 'utf8')).toMatch(/TypeError: boom \[redacted\].*src\/runtime\/\S+\.ts:\d+/s);
  });

  test('an SDK session streams, is steered and keeps its history, runs and model', async () => {
    const { agent, session, workspace, payloads } = await submitter();
    const steered = deferred();
    script([events(chunk({ content: 'Thinking' }), () => steered.promise, chunk({}, 'stop')), 'Steered.', 'Later.']);
    const { snapshot } = await session.spawnRunWithId('job-1', 'first');
    await until(() => payloads('text_delta').length > 0);
    const [receipt, late] = [await session.steer('turn left'), await session.steer('never', { deadlineMs: 150 })];
    await until(() => late.state === 'rejected');
    expect((await session.runEventPage('job-1')).events[0].payload.prompt).toBe('first');
    steered.resolve();
    await until(() => payloads('agent_end').length > 0 && !session.runControlSnapshot());

    expect([snapshot.id, receipt.state, late.error.code]).toEqual(['job-1', 'applied', 'DEADLINE_EXCEEDED']);
    expect(lastPrompt(fleet.model.requests[1])).toBe('turn left');
    expect(await session.runs()).toMatchObject([{ id: 'job-1', status: 'completed', result_text: 'Steered.' }]);
    expect(session.history().at(-1).content).toEqual([{ type: 'text', text: 'Steered.' }]);
    expect(session.settings.model).toBe('test/m');
    await expect(session.compact()).rejects.toThrow('fleet');

    await session.close();
    const { sessionStore, projectKey } = openStore(agent.config, workspace);
    const resumed = await agent.resumeSession(session.id, { sessionStore, projectKey });
    expect((await resumed.send('second')).text).toBe('Later.');
  });

  test('query() gives whole replies from a worker, and keeps to maxTurns', async () => {
    script([{ text: 'Looking.', ...bash('echo a') }, bash('echo b'), 'Never.']);
    const options = { cwd: fleet.workspace(), env: fleet.envWith(fleet.config()), mode: 'auto', maxTurns: 2 };
    const messages = [];
    for await (const message of query({ prompt: 'go', options })) messages.push(message);
    expect(messages.slice(1).map(({ message, subtype }) => message?.content ?? subtype)).toMatchObject([
      [{ text: 'Looking.' }, { input: { command: 'echo a' } }],
      [{ content: expect.stringMatching(/^a/) }],
      [{ input: { command: 'echo b' } }],
      [{ content: expect.stringMatching(/^b/) }],
      'error_max_turns',
    ]);
  });

  test('an interrupt stops the command on the worker, and the session goes on', async () => {
    const { session, workspace, heard } = await submitter();
    script([bash(held('a')), 'Back.']);
    const failed = session.send('go').catch((error) => error);
    await until(() => read(workspace, 'started'));
    const receipt = await session.interrupt({ reason: 'Enough.', requestId: 'stop-1' });
    expect([receipt.state, await failed]).toMatchObject(['settled', { code: 'CANCELLED', message: 'Enough.' }]);
    expect(heard.slice(-3).map(({ type }) => type)).toEqual(['tool_end', 'run_control_applied', 'error']);
    expect((await session.send('go on')).text).toBe('Back.');
  });

  test('approvals, refusals, grants and questions cross it', async () => {
    const { session, workspace, payloads } = await submitter(attended);
    const write = (name) => ({ calls: [call('write', { file_path: name, content: 'x' })] });
    const ask = { calls: [call('ask_user', { question: 'Which?', options: ['red', 'blue'] })] };
    script([write('no'), bash('echo a >> log'), ask, 'Done.', bash('echo a >> log'), 'Done.']);
    session.subscribe(({ type, payload }) => {
      if (type === 'user_question') session.answerQuestion(payload.question_id, 'blue');
      if (type !== 'confirmation_required') return;
      const [{ toolId, toolName }] = session.pendingConfirmations();
      session.confirmToolUse(toolId, toolName === 'bash', toolName === 'bash' ? undefined : 'not there', 'session');
    });
    await session.send('go');
    expect(results()[0]).toBe('Not run. The user declined, and said: not there');
    expect(results()[2]).toContain('blue');
    await session.send('again');
    expect(payloads('confirmation_required').map(({ diffs }) => diffs?.length)).toEqual([1, undefined]);
    expect([read(workspace, 'no'), read(workspace, 'log')]).toEqual(['', 'a\na\n']);
  });

  test('a change of mode during a run reaches the worker', async () => {
    const { session, workspace } = await submitter(attended);
    script([bash('echo a >> log'), bash('echo b >> log')]);
    session.subscribe(({ type, payload }) => {
      if (type !== 'confirmation_required') return;
      session.setMode('plan');
      session.confirmToolUse(payload.tool_id, true);
    });
    await session.send('go');
    expect([read(workspace, 'log'), results()[1]]).toEqual(['a\n', expect.stringContaining('Plan mode')]);
  });

  test('a submitter can narrow a worker, and cannot widen it', async () => {
    const outside = join(fleet.base, 'outside');
    mkdirSync(join(fleet.served, 'repo/.git/hooks'), { recursive: true });
    mkdirSync(outside);
    symlinkSync(outside, join(fleet.served, 'link'));
    script([]);
    const requestApproval = async (...args) =>
      (await (await submitter(...args)).session.send('go').catch((error) => error)).code;
    for (const path of [outside, `${fleet.served}/link`, `${fleet.served}/..`, `${fleet.served}/repo/.git/hooks`])
      expect(await requestApproval({}, { fleet: `workspace = "${path}"` })).toBe('FLEET_REFUSED');
    expect(await requestApproval({ sandbox: 'off' })).toBe('FLEET_REFUSED');
    expect(await requestApproval({ verify: ['true && deploy now'] })).toBe('FLEET_REFUSED');
    expect(fleet.model.requests).toEqual([]);

    const more = `permissions { allow = ["bash(*)"]\ndeny = ["read(private)"] }\nsandbox { writable = ["${outside}"] }`;
    const { session, payloads } = await submitter(
      { ...attended, maxToolRounds: 50 },
      { more },
      fleet.workspace({ private: 'x' }),
    );
    session.subscribe(
      ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true),
    );
    script([
      { calls: [call('write', { file_path: `${outside}/a`, content: 'x' })] },
      bash(`touch ${outside}/b`, { unsandboxed: true }),
      bash(`touch ${outside}/c`),
      { calls: [call('read', { file_path: 'private' })] },
      ...[1, 2, 3].map((n) => bash(`echo ${n}`)),
    ]);
    await expect(session.send('go')).rejects.toThrow('limit of 6 tool rounds');
    expect(results().slice(0, 2)).toEqual([expect.stringContaining('confined'), expect.stringContaining('confined')]);
    expect(results()[3]).toContain('read(private) denies');
    expect([readdirSync(outside), payloads('confirmation_required').length]).toEqual([[], 1]);
  });

  test("a project's fleet needs trust, and the submitter's trust does not reach the worker", async () => {
    const config = fleet.config({ more: 'hooks "h" {\nevent = "pre_prompt"\ncommand = "touch hooked"\n}' });
    const cwd = fleet.workspace({ '.a3s/config.acl': config });
    script(() => 'Done.');
    const untrusted = await json(['code', 'exec', 'go'], { cwd, env: fleet.envWith('') });
    expect(untrusted.warnings[0]).toContain(`hand your tasks to the fleet at: ${fleet.address}`);
    expect(untrusted.error.details.cause).toBe('MODEL_NOT_CONFIGURED');
    const trusted = await json(['code', 'exec', '--trust', 'go'], { cwd, env: fleet.envWith('') });
    expect([trusted.data.text, trusted.warnings]).toEqual([
      'Done.',
      [expect.stringContaining('worker does not trust')],
    ]);
    expect(existsSync(join(cwd, 'hooked'))).toBe(false);
  });

  test("a flow's steps run on workers, in order, with its approvals, costs and status", async () => {
    const { session, workspace, payloads } = await submitter(attended);
    session.subscribe(
      ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true),
    );
    script([{ text: 'Looks fine.', usage: { input: 70 } }]);
    const source = flowOf(`
      await Promise.all([ctx.bash('sleep 0.2; echo 1 >> a'), ctx.bash('echo 2 >> a')]);
      await ctx.tool('write', { file_path: 'a', content: await ctx.readFile('a') + '3' });
      return ctx.agent('Review a.', { agent: 'review' });`);
    const { details } = await session.governedTool('flow', { source });
    expect([read(workspace, 'a'), payloads('flow_end')[0].value]).toEqual(['1\n2\n3', 'Looks fine.']);
    expect(payloads('confirmation_required')).toHaveLength(3);
    expect(details.verification).toMatchObject({ status: 'unverified', changed_files: ['a'] });
    expect((await session.status()).usage.prompt_tokens).toBe(70);
  });

  test('doctor finds a worker, from a machine that has no model', async () => {
    const { healthy, checks } = (await json(['doctor'])).data;
    expect([healthy, checks.find(({ name }) => name === 'fleet').status]).toEqual([true, 'ok']);
  });

  test('with no worker, or one on another store, the user is told and the run is ended', async () => {
    const { session, payloads } = await submitter({}, { queue: 'nobody' });
    const other = await submitter({}, { store: `sessions_dir = "${fleet.base}/other"` });
    const [none, astray] = await Promise.all(
      [session, other.session].map((each) => each.send('go').catch((error) => error)),
    );
    expect(none).toMatchObject({ code: 'FLEET_UNAVAILABLE', suggestion: expect.stringContaining('a3s worker') });
    expect(payloads('notice')[0].message).toBe('Waiting for a free worker on the queue nobody.');
    expect(await session.runs()).toMatchObject([{ status: 'failed', error_code: 'FLEET_UNAVAILABLE' }]);
    expect(astray.message).toContain('same store');

    onTestFinished((await fleet.worker({ queue: 'nobody' })).kill);
    script(['Late.']);
    expect((await session.resumeRun((await session.runs())[0].id)).text).toBe('Late.');
    expect(lastPrompt(fleet.model.requests[0])).toMatch(/\bgo$/);
  });

  test('a worker without a model or a sandbox says so, and is named to the submitter', async () => {
    const config = fleet.config({ queue: 'bare' });
    const [cwd, env] = [fleet.workspace(), fleet.envWith(config)];
    const worker = fleet.a3s(['worker', '--workspace', cwd], { env: { ...fleet.envWith(config), PATH: cwd } });
    onTestFinished(worker.kill);
    await worker.says(/is ready/);
    expect(worker.stderr).toMatch(/cannot run commands here.*model will fail\. No model is set up/s);
    for (const args of [[], ['--resume', 'last']]) {
      const { stderr } = await fleet.a3s(['code', 'exec', 'go', ...args], { cwd, env }).finished;
      expect(stderr).toMatch(new RegExp(`^a3s: On the worker ${worker.child.pid}@.*: No model is set up`));
    }
  });

  test('a run goes on to its end when its submitter is killed', async () => {
    const [cwd, env] = [fleet.workspace(), fleet.envWith(fleet.config())];
    script([bash(held('one')), 'Finished alone.', 'Again.']);
    const first = fleet.a3s(['code', 'exec', '--mode', 'auto', 'go'], { cwd, env });
    await until(() => read(cwd, 'started'));
    first.kill();
    await first.finished;
    writeFileSync(join(cwd, 'go'), '');
    await until(() => fleet.model.requests.length === 2);
    const resume = async () => (await json(['code', 'exec', '--resume', 'last', 'more'], { cwd, env })).data?.text;
    await expect.poll(resume, { timeout: 30_000 }).toBe('Again.');
    expect([fleet.model.requests.at(-1).raw, read(cwd, 'started')]).toEqual([
      expect.stringContaining('Finished alone.'),
      'one\n',
    ]);
  });

  test('a run outlasts a restart of the store', async () => {
    const server = await startStoreServer('redis');
    onTestFinished(server.close);
    const config = { queue: 'restarted', store: server.config() };
    onTestFinished((await fleet.worker(config)).kill);
    const { session, workspace } = await submitter({}, config);
    script([bash(held('one')), 'Finished.']);
    const running = session.send('go');
    await until(() => read(workspace, 'started'));
    await server.stop();
    writeFileSync(join(workspace, 'go'), '');
    await server.start();
    expect([(await running).text, read(workspace, 'started')]).toEqual(['Finished.', 'one\n']);
    await session.close();
  });

  test('a busy worker is waited for, holds to its mode, and finishes its job when it is stopped', async () => {
    const server = await startStoreServer('redis');
    onTestFinished(server.close);
    const config = { queue: 'small', store: server.config() };
    const worker = await fleet.worker({ ...config, args: ['--concurrency', '1', '--mode', 'plan'] });
    const wide = await submitter({}, config);
    await expect(wide.session.send('go')).rejects.toThrow('does not allow auto mode');

    const [first, second] = [await submitter({ mode: 'plan' }, config), await submitter({ mode: 'plan' }, config)];
    const answer = deferred();
    script([() => answer.promise]);
    const running = first.session.send('first');
    await until(() => fleet.model.requests.length > 0);
    const waiting = second.session.send('second').catch((error) => error.code);
    await until(() => second.payloads('notice').length > 0);
    await second.session.interrupt();
    worker.child.kill('SIGTERM');
    await worker.says(/no more jobs/);
    answer.resolve('Finished.');
    expect([(await running).text, await waiting, (await worker.finished).code]).toEqual(['Finished.', 'CANCELLED', 0]);
    expect(fleet.model.requests).toHaveLength(1);
  });

  test('one of three workers is killed: every run ends, nothing repeats, and what is unknown is reported', async () => {
    const server = await startStoreServer('postgres');
    onTestFinished(server.close);
    const config = { queue: 'three', store: server.config() };
    const start = (slots) => fleet.worker({ ...config, args: ['--concurrency', `${slots}`] });
    const [doomed, thought] = [await start(5), deferred()];
    let thinkers = 0;
    script(async (request) => {
      const [, name] = /task:(\w+)/.exec(request.raw);
      if (request.results.length === 0) return bash('echo once >> done');
      if (request.results.length > 1 || name === 'quick') return `Ended ${name}.`;
      if (name === 'thinks' || name === 'agent') return ++thinkers && thought.promise.then(() => `Ended ${name}.`);
      return name === 'asks' ? bash('echo approved >> done') : bash(held(name));
    });

    // These five fill the first worker, each caught at another point.
    const command = await submitter({}, config);
    const thinks = await submitter({}, config);
    const asks = await submitter(attended, config);
    const runs = Object.entries({ command, thinks, asks }).map(([name, { session }]) => session.send(`task:${name}`));
    const approve = async (count) => {
      await until(() => asks.payloads('confirmation_required').length === count);
      asks.session.confirmToolUse(asks.session.pendingConfirmations()[0].toolId, true);
    };
    const env = fleet.envWith(fleet.config(config));
    const cwd = fleet.workspace({
      'f.js': flowOf(`await ctx.bash('echo once >> done');
        await ctx.bash('${held('step')}').catch(() => ctx.bash('echo again >> started'));
        return ctx.bash('echo last >> done');`),
    });
    const flowArgs = ['code', 'flow', 'run', 'f.js', '--mode', 'auto'];
    const flow = json(flowArgs, { cwd, env });
    const reader = await submitter({}, config);
    const review = reader.session.governedTool('flow', {
      source: flowOf("return ctx.agent('task:agent', { agent: 'review' })"),
    });
    await approve(1);
    await until(() => read(command.workspace, 'started') && read(cwd, 'started') && thinkers === 2);
    await until(() => asks.payloads('confirmation_required').length === 2);
    const steer = await thinks.session.steer('hurry');

    await Promise.all([start(4), start(4)]);
    const others = await Promise.all([1, 2, 3, 4].map(() => submitter({}, config)));
    runs.push(...others.map(({ session }) => session.send('task:quick')));
    doomed.kill();
    await doomed.finished;
    thought.resolve();
    await approve(3);

    const names = ['command', 'thinks', 'asks', ...others.map(() => 'quick')];
    expect((await Promise.all(runs)).map(({ text }) => text)).toEqual(names.map((name) => `Ended ${name}.`));
    for (const { workspace } of [command, thinks, ...others]) expect(read(workspace, 'done')).toBe('once\n');
    expect(read(asks.workspace, 'done')).toBe('once\napproved\n');
    expect([steer.state, JSON.stringify(thinks.session.history()).match(/hurry/g)]).toEqual(['applied', ['hurry']]);
    expect((await review).content[0].text).toContain('Ended agent.');

    const warnings = ({ payloads }) =>
      payloads('notice')
        .filter(({ level }) => level === 'warning')
        .map(({ message }) => message);
    expect(read(command.workspace, 'started')).toBe('command\n');
    expect(warnings(command)).toEqual([
      expect.stringContaining('was lost'),
      expect.stringMatching(/unknown.*bash echo command/),
    ]);
    expect(command.payloads('tool_end').at(-1).output).toContain('outcome is unknown');
    expect(warnings(thinks)).toEqual([expect.stringContaining('was lost')]);

    expect((await flow).error.details).toMatchObject({ cause: 'OUTCOME_UNKNOWN', unknown: [`bash ${held('step')}`] });
    expect((await json(flowArgs, { cwd, env })).error.details.unknown).toHaveLength(1);
    expect((await json([...flowArgs, '--unknown', 'skip'], { cwd, env })).data).toMatchObject({ steps: 3, reused: 2 });
    expect([read(cwd, 'started'), read(cwd, 'done')]).toEqual(['step\n', 'once\nlast\n']);
  }, 180_000);

  test('when the only worker is killed, the run ends with what is unknown, and can be resumed later', async () => {
    // As from a release archive: a3s has no Temporal beside it, and finds it in the user's folder.
    const [copy, data] = [join(fleet.base, 'archive'), join(fleet.base, 'data')];
    for (const name of ['bin', 'dist/cli', 'dist/fleet', 'package.json'])
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    mkdirSync(join(data, 'fleet'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(data, 'fleet/node_modules'));
    const variables = { A3S_DATA_HOME: data, A3S_CACHE_HOME: join(data, 'cache') };
    const worker = await fleet.worker({ queue: 'lone', bin: join(copy, 'bin/a3s'), variables });
    const { agent, session, workspace, payloads } = await submitter({}, { queue: 'lone' });
    script([bash(held('a')), 'Looked.']);
    const failed = session.send('go').catch((error) => error.code);
    await until(() => read(workspace, 'started'));
    worker.kill();
    expect(await failed).toBe('FLEET_UNAVAILABLE');
    expect(payloads('notice').at(-1).message).toMatch(/unknown.*bash echo a/);
    expect(payloads('error')).toMatchObject([{ verification_summary: { status: 'unverified' } }]);

    const [{ id }] = await session.runs();
    await session.close();
    const { sessionStore, projectKey } = openStore(agent.config, workspace);
    const later = await (await submitter()).agent.resumeSession(session.id, { sessionStore, projectKey });
    expect([(await later.resumeRun(id)).text, read(workspace, 'started')]).toEqual(['Looked.', 'a\n']);
  });
});
