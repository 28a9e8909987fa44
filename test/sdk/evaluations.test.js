import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { runExample } from '../support/examples.js';
import { call, failure } from '../support/model.js';
import { createWorld, until } from '../support/world.js';

const PASS = { payload: { reason: 'It answered.' }, decision: 'pass' };
const verdict = { calls: [call('verdict', PASS)] };
const reviewer = { evaluatorId: 'reviewer', instruction: 'Did it answer?', decisions: ['pass', 'fail'] };
const isJudge = ({ raw }) => raw.includes('<events>');
const judged = (world) => world.model.requests.filter(isJudge);
const never = () => new Promise(() => {});

async function afterRun({ script, files, ...options } = {}) {
  const world = await createWorld({
    script: script ?? ((request) => (isJudge(request) ? verdict : 'Forty-two.')),
    files,
  });
  const sessionStore = new FileSessionStore(join(world.base, 'store'));
  const session = await world.session({ sessionStore, ...options });
  const { text } = await session.send('What is the answer?');
  const [{ id: runId }] = await session.runs();
  const resume = async () => {
    await session.close();
    return (await world.agent()).resumeSession(session.id, { sessionStore });
  };
  return { world, session, sessionStore, runId, text, resume };
}

test('evidence holds no text unless asked, and is the same in another process', async () => {
  const { session, runId, resume } = await afterRun();
  const evidence = await session.readEvidence(runId);
  expect(evidence).toMatchObject({ complete: true, ended: true, retention_gap: false, target: { run_id: runId } });
  expect(JSON.stringify(evidence)).not.toContain('Forty-two');
  expect(await (await resume()).readEvidence(runId, evidence.options)).toEqual(evidence);
});

test('evidence that is cut says so, and a long output does not crowd out the answer', async () => {
  const script = [{ calls: [call('read', { file_path: 'long.txt' })] }, 'Forty-two.'];
  const { session, runId } = await afterRun({ script, files: { 'long.txt': '文字 words\n'.repeat(1500) } });
  const { complete, events } = await session.readEvidence(runId, { includeText: true, maxTextBytes: 3000 });
  expect(Buffer.byteLength(events.map(({ text }) => text).join(''))).toBeLessThanOrEqual(3000);
  expect([complete, JSON.parse(events.at(-1).text).text]).toEqual([false, 'Forty-two.']);
  expect(await session.readEvidence(runId, { maxEvents: 2 })).toMatchObject({
    complete: false,
    events: [{ type: 'agent_start' }, { type: 'agent_end' }],
  });
  await expect(session.readEvidence('other')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
});

test('a verdict is recorded once, on the evidence that it names, and a changed record is refused', async () => {
  const { session, sessionStore, runId, resume } = await afterRun();
  const { target, snapshot_digest: evidence_digest, options: evidence_options } = await session.readEvidence(runId);
  const result = {
    evaluator_id: 'ada',
    auxiliary_run_id: '1',
    decision: 'pass',
    target,
    evidence_digest,
    evidence_options,
  };
  const record = await session.recordEvaluation(result);
  expect(await session.recordEvaluation(result)).toEqual(record);
  const refusal = (changes) => expect(session.recordEvaluation({ ...result, ...changes })).rejects;
  await refusal({ decision: 'fail' }).toThrow('has another record');
  await refusal({ auxiliary_run_id: '2', evidence_options: { includeText: true } }).toThrow(
    'does not have that digest',
  );
  await refusal({ score: 1 }).toThrow('result.score is unknown');
  const resumed = await resume();
  expect([await resumed.evaluations(runId), await resumed.evaluations('other')]).toEqual([[record], []]);
  await resumed.close();

  const file = sessionStore.pathOf({ projectKey: '', sessionId: session.id, subpath: 'evaluations' });
  const stored = readFileSync(file, 'utf8');
  for (const change of [
    ['"pass"', '"fail"'],
    ['"version":1', '"version":2'],
  ]) {
    writeFileSync(file, stored.replace(...change));
    const opened = await resume();
    await expect(opened.evaluations()).rejects.toMatchObject({ code: 'SESSION_CORRUPT' });
    await opened.close();
  }
});

test('a model judges the same evidence once, apart from the conversation', async () => {
  const { world, session, runId } = await afterRun();
  const history = session.history();
  const spec = { ...reviewer, parentRunId: runId };
  const [first, second] = await Promise.all([session.evaluate(spec), session.evaluate(spec)]);
  expect([first.result, second, session.history()]).toMatchObject([PASS, first, history]);
  expect(judged(world)).toMatchObject([{ raw: expect.stringContaining('Forty-two.') }]);
  expect((await session.readEvidence(runId, first.result.evidence_options)).snapshot_digest).toBe(
    first.result.evidence_digest,
  );
  await expect(session.evaluate({ ...spec, evidenceDigest: `sha256:${'0'.repeat(64)}` })).rejects.toThrow(
    'that digest',
  );
});

test('a read-only evaluator reads the workspace, and cannot write to it', async () => {
  const calls = [call('read', { file_path: 'a.txt' }), call('write', { file_path: 'b.txt', content: 'x' })];
  const script = ['Done.', { calls }, JSON.stringify(PASS)];
  const { world, session, runId } = await afterRun({ script, files: { 'a.txt': 'hello' } });
  const { result } = await session.evaluate({ ...reviewer, parentRunId: runId, capabilities: 'read_only' });
  expect([result.decision, world.results()[0], world.exists('b.txt')]).toEqual(['pass', '1\thello', false]);
});

test('a plan judges a finished run in the background, and the next run does not wait for it', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const script = (request) => (isJudge(request) ? held.then(() => verdict) : 'Forty-two.');
  const { world, session } = await afterRun({ script, evaluationPlans: [reviewer] });
  await until(() => judged(world).length === 1);
  expect(session.taskSchedulerStats().activeByPriority.background).toBe(1);
  await session.send('Again.');
  expect(await session.evaluations()).toEqual([]);
  release();
  await session.waitForEvaluations();
  const runs = (await session.runs()).map(({ id }) => id).sort();
  expect((await session.evaluations()).map(({ result }) => result.target.run_id).sort()).toEqual(runs);
  expect(world.payloads('evaluation_recorded')).toMatchObject([{ decision: 'pass' }, { decision: 'pass' }]);
});

test('as many plans as the scheduler has slots leave room for the next run', async () => {
  const script = (request) => (isJudge(request) ? never() : 'Forty-two.');
  const evaluationPlans = ['a', 'b', 'c', 'd'].map((evaluatorId) => ({ ...reviewer, evaluatorId }));
  const { world, session } = await afterRun({ script, evaluationPlans });
  await until(() => judged(world).length === 4);
  expect(session.taskSchedulerStats()).toMatchObject({ maxActive: 4, active: 1 });
  expect((await session.send('Again.')).text).toBe('Forty-two.');
});

test.each(['every_event', 'turn_end'])('a plan on %s comes to rest, on evidence that can be read again', async (on) => {
  const { session, runId } = await afterRun({ evaluationPlans: [{ ...reviewer, on }] });
  await session.waitForEvaluations();
  const records = await session.evaluations();
  for (const { result } of records)
    expect((await session.readEvidence(runId, result.evidence_options)).snapshot_digest).toBe(result.evidence_digest);
  const { events } = await session.readEvidence(runId, records.at(-1).result.evidence_options);
  expect(events.map(({ type }) => type)).toContain(on === 'turn_end' ? on : 'agent_end');
});

test.each(['tool_free', 'read_only'])(
  'a %s evaluator that hangs holds up no run, and times out',
  async (capabilities) => {
    const script = (request) => (isJudge(request) ? never() : 'Forty-two.');
    const { world, session, runId } = await afterRun({ script, evaluationPlans: [{ ...reviewer, capabilities }] });
    await until(() => judged(world).length === 1);
    expect((await session.send('Again.')).text).toBe('Forty-two.');
    const hurried = session.evaluate({ ...reviewer, capabilities, parentRunId: runId, id: 'quick', timeoutMs: 1 });
    await expect(hurried).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
  },
);

test('an evaluator that fails is a warning, and one that hangs does not hold up closing', async () => {
  const script = (request) =>
    !isJudge(request) ? 'Forty-two.' : request.raw.includes('Hang') ? never() : failure(401, 'No.');
  const evaluationPlans = [reviewer, { evaluatorId: 'slow', instruction: 'Hang.' }];
  const { world, text, resume } = await afterRun({ script, evaluationPlans });
  await until(() => world.payloads('notice').some(({ message }) => message.includes('The evaluation reviewer failed')));
  expect([text, await (await resume()).evaluations()]).toEqual(['Forty-two.', []]);
});

test("the verifier's verdict is a record", async () => {
  const script = [{ calls: [call('write', { file_path: 'a.js', content: 'x' })] }, 'Done.', 'Fine. VERDICT: PASS'];
  const { session, runId } = await afterRun({ script, verifierEnabled: true });
  expect(await session.evaluations(runId)).toMatchObject([
    { result: { evaluator_id: 'verifier', decision: 'pass', payload: { changed: ['a.js'] } } },
  ]);
});

test('the example runs', async () => {
  const world = await createWorld({ script: ['Sums.', { calls: [call('verdict', { ...PASS, decision: 'no' })] }] });
  expect(await runExample(world, 'evaluate.mjs')).toBe('Sums.\ngrounded: no\n');
});
