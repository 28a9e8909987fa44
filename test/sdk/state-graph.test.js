import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FileSessionStore, MemorySessionStore, StateGraphRuntime } from '../../src/runtime/package.ts';
import { runExample } from '../support/examples.js';
import { createWorld, KEY } from '../support/world.js';

const json = JSON.stringify;
const patch = (expected_graph_version, ...operations) => ({ expected_graph_version, operations });
const add = (id, data) => ({ op: 'add_object', id, type: 'task', data });
const link = (id, source, target) => ({ op: 'add_relation', id, type: 'blocks', source, target });
const update = (id, expected_version, data) => ({ op: 'update_object', id, expected_version, data });
const remove = (id, kind = 'object') => ({ op: `remove_${kind}`, id, expected_version: 1 });
const external = (sequence, event_id) => ({ source: 'ci', stream_id: 's', sequence, event_id, name: 'built' });
const recordsOf = (graph) => JSON.parse(graph.eventsJson());

function linked() {
  const graph = new StateGraphRuntime('job-1');
  graph.proposePatch(json(patch(0, add('a', { n: 1, m: 2 }), add('b'), link('r', 'a', 'b'))));
  return graph;
}

test('a patch is recorded change by change, in a chain', () => {
  const graph = linked();
  const records = recordsOf(graph);
  expect(
    records.map(({ sequence, state_version_after, event }) => [sequence, state_version_after, event.type]),
  ).toEqual([
    [0, 0, 'patch_proposed'],
    [1, 1, 'object_added'],
    [2, 2, 'object_added'],
    [3, 3, 'relation_added'],
    [4, 3, 'patch_applied'],
  ]);
  const [first, second] = records;
  expect(second).toMatchObject({
    previous_record_hash: first.record_hash,
    causation_id: first.id,
    correlation_id: 'job-1',
  });
  graph.proposePatch(json(patch(3, update('a', 1, { n: 5 }))));
  expect(JSON.parse(graph.graphJson()).objects.a).toEqual({ id: 'a', type: 'task', data: { n: 5 }, version: 2 });
});

test.each([
  [patch(2, add('c')), 'The graph is at version 3, not 2.'],
  [patch(3, add('c'), add('c')), 'The object "c" exists already.'],
  [patch(3, add('c'), link('s', 'c', 'z')), 'needs the object "z"'],
  [patch(3, add('c'), remove('b')), 'The object "b" still has relations.'],
  [patch(3, remove('r', 'relation'), remove('b'), update('a', 2, 0)), 'is at version 1, not 2.'],
  [patch(3, remove('z')), 'does not exist.'],
])('a patch that is refused changes nothing (%#)', (refused, reason) => {
  const graph = linked();
  const before = graph.graphJson();
  expect([graph.proposePatch(json(refused)), graph.graphJson()]).toEqual([false, before]);
  const [applied, , rejected] = recordsOf(graph).slice(-3);
  expect(rejected).toMatchObject({
    state_hash_after: applied.state_hash_after,
    event: { reason: expect.stringContaining(reason) },
  });
});

test.each([
  ['{', 'The patch is not JSON.'],
  [json(patch(0, { op: 'add' })), 'patch.operations[0].op must be one of'],
  [json(patch(0, { ...add('a'), date: 1 })), 'patch.operations[0].date is unknown.'],
  [json(patch(0, update('a', 1))), 'patch.operations[0].data is missing.'],
  [json(patch(0, add('a', 'x'.repeat(1 << 20)))), 'larger than 1 MiB'],
])('a malformed patch is an error, and no record (%#)', (text, message) => {
  const graph = new StateGraphRuntime();
  expect(() => graph.proposePatch(text)).toThrow(message);
  expect(graph.eventsJson()).toBe('[]');
});

test('an external event counts once, and in order', () => {
  const graph = new StateGraphRuntime();
  const project = (event, change) => graph.projectExternal(json(event), json(change));
  expect([1, 1].map((n) => project(external(n, 'e1'), patch(0, add('a'))))).toEqual([true, false]);
  expect(() => project(external(1, 'other'), patch(1))).toThrow('another id');
  expect(() => project(external(3, 'e3'), patch(1))).toThrow('leaves a gap');
  expect(() => project(external(2, 'e2'), patch(0))).toThrow('was not projected');
  expect(project(external(2, 'e2'), patch(1, add('b')))).toBe(true);
  expect(StateGraphRuntime.restore(graph.eventsJson()).projectExternal(json(external(2, 'e2')), json(patch(0)))).toBe(
    false,
  );
});

test('a fork goes its own way, and starts only between patches', () => {
  const graph = linked();
  graph.proposePatch(json(patch(3, add('c'))));
  const fork = graph.forkAt(5);
  fork.proposePatch(json(patch(3, remove('r', 'relation'), update('a', 1, 'new'), add('d'))));
  const ids = Object.entries(JSON.parse(graph.diffJson(fork))).flatMap(([kind, items]) =>
    items.map(({ id }) => `${kind} ${id}`),
  );
  expect(ids).toEqual(['objects_added d', 'objects_removed c', 'objects_changed a', 'relations_removed r']);
  expect([graph.version, fork.branchId === graph.branchId]).toEqual([4, false]);
  expect(StateGraphRuntime.restore(fork.eventsJson()).branchId).toBe(fork.branchId);
  expect(() => graph.forkAt(6)).toThrow('inside a patch');
  expect(() => graph.forkAt(9)).toThrow('past the last record');
});

test('whatever was done restores the same, and no changed, dropped or cut record does', () => {
  const id = fc.constantFrom('a', 'b', '__proto__', '10', '9');
  const operation = fc.oneof(
    fc.tuple(id, fc.jsonValue({ maxDepth: 2 })).map((args) => add(...args)),
    fc.tuple(id, id, id).map((args) => link(...args)),
    id.map((each) => update(each, 1, { constructor: each, a: 1 })),
    fc.tuple(id, fc.constantFrom('object', 'relation')).map((args) => remove(...args)),
  );
  const patches = fc.array(fc.array(operation, { maxLength: 3 }), { minLength: 1, maxLength: 10 });
  const property = fc.property(patches, fc.nat(), (all, pick) => {
    const graph = new StateGraphRuntime();
    graph.runGoal('Ship it');
    for (const operations of all) graph.proposePatch(json(patch(graph.version, ...operations)));
    const restored = StateGraphRuntime.restore(graph.eventsJson());
    expect([restored.graphJson(), restored.eventsJson()]).toEqual([graph.graphJson(), graph.eventsJson()]);
    const records = recordsOf(graph);
    const n = pick % (records.length - 1);
    for (const broken of [
      records.toSpliced(n, 1),
      records.with(n, { ...records[n], timestamp_ms: 1 }),
      records.slice(0, -1),
    ])
      expect(() => StateGraphRuntime.restore(json(broken))).toThrow(/Record \d+ of the graph is not valid/);
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 50) });
});

test('a patch that would pass 10,000 records is refused whole', () => {
  const graph = new StateGraphRuntime();
  const many = Array.from({ length: 9999 }, (_, n) => add(`o${n}`));
  expect(() => graph.proposePatch(json(patch(0, ...many)))).toThrow('at most 10000 records');
  expect([graph.version, graph.eventsJson()]).toEqual([0, '[]']);
});

test("a session's branches outlive it, one line a patch, without the model's key", async () => {
  const world = await createWorld();
  const sessionStore = new FileSessionStore(join(world.base, 'store'));
  const session = await world.session({ sessionStore });
  const main = await session.stateGraph();
  const outcomes = await Promise.all(['a', 'b'].map((id) => main.proposePatch(patch(0, add(id, `${KEY}\0`)))));
  expect(outcomes.map(({ applied }) => applied)).toEqual([true, false]);
  await (await main.fork('what-if')).proposePatch(patch(1, add('c')));
  await expect(main.fork('what-if')).rejects.toMatchObject({ code: 'VERSION_CONFLICT' });
  await expect(main.diff('whatif')).rejects.toThrow('There is no branch whatif.');
  const exported = await main.eventsJson();
  await session.close();
  await expect(main.runGoal('More')).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
  const file = sessionStore.pathOf({ projectKey: '', sessionId: session.id, subpath: 'graphs/main' });
  const stored = readFileSync(file, 'utf8');
  expect([stored.trim().split('\n').length, stored.includes(KEY)]).toEqual([2, false]);

  const resume = async () => (await world.agent()).resumeSession(session.id, { sessionStore });
  const resumed = await resume();
  expect(await (await resumed.stateGraph()).eventsJson()).toBe(exported);
  expect(await (await resumed.stateGraph()).diff('what-if')).toMatchObject({ objects_added: [{ id: 'c' }] });
  await resumed.close();
  writeFileSync(file, stored.replaceAll('task', 'bug'));
  await expect((await (await resume()).stateGraph()).graph()).rejects.toMatchObject({ code: 'SESSION_CORRUPT' });
});

test("records that hold the model's key are not restored", async () => {
  const graph = await (await (await createWorld()).session()).stateGraph();
  const leaky = linked();
  leaky.runGoal(`Call the API with ${KEY}`);
  await expect(graph.restore(leaky.eventsJson())).rejects.toThrow('The records hold a key');
  expect(await graph.eventsJson()).toBe('[]');
  const clean = linked().eventsJson();
  await graph.restore(clean);
  expect(await graph.eventsJson()).toBe(clean);
});

test('a patch that the store refused is not in the graph', async () => {
  const sessionStore = new MemorySessionStore();
  const graph = await (await (await createWorld()).session({ sessionStore })).stateGraph();
  await graph.proposePatch(patch(0, add('a')));
  sessionStore.append = () => Promise.reject(new Error('disk full'));
  await expect(graph.proposePatch(patch(1, add('b')))).rejects.toMatchObject({ code: 'PERSISTENCE_FAILED' });
  delete sessionStore.append;
  expect(await graph.proposePatch(patch(1, add('b')))).toEqual({ applied: true, version: 2 });
  await expect(graph.emitCustom('x', { n: Number.NaN })).rejects.toThrow('JSON cannot');
});

test('the example runs', async () => {
  expect(await runExample(await createWorld(), 'state-graph.mjs')).toBe(
    'Dropped the tests: false\nThe fork changed: test\n',
  );
});
