import assert from 'node:assert/strict';
import { A3sError } from '../../base/errors.ts';
import type { SessionKey, SessionStore, StoreEntry } from '../../protocol/session-store.ts';

/** What every `SessionStore` must do, as plain functions that any test runner can call. */

export interface ConformanceCheck {
  name: string;
  /** The optional methods that it uses. */
  needs: (keyof SessionStore)[];
  /** Takes an empty store, and rejects if that is at fault. It is skipped for a store without what it needs. */
  run(store: SessionStore): Promise<'passed' | 'skipped'>;
}

export interface ConformanceReport {
  passed: string[];
  skipped: string[];
}

type Store = Required<SessionStore>;

const main: SessionKey = { projectKey: 'project', sessionId: 'session' };
const child: SessionKey = { ...main, subpath: 'subagents/a' };
const sibling: SessionKey = { ...main, subpath: 'subagents/a/b' };
const neighbour: SessionKey = { ...main, sessionId: 'session2' };
const foreign: SessionKey = { ...main, projectKey: 'project2' };
const AWKWARD = [
  'a',
  'a:b',
  'a/b',
  'a%2Fb',
  'a\0b',
  'a\\b',
  '.',
  '..',
  '../a',
  'a b+c',
  '{a}*\'"',
  'a\n',
  '会话😀',
  '%',
];
const DAY_MS = 86_400_000;

const note = (n: number): StoreEntry => ({ type: 'note', n });
const notes = (count: number): StoreEntry[] => Array.from({ length: count }, (_, n) => note(n));
const idsIn = async (store: Store, projectKey: string) =>
  (await store.listSessions(projectKey)).map(({ sessionId }) => sessionId).sort();

/** Gives each key one entry that holds its position. */
async function fill(store: Store, keys: SessionKey[]): Promise<void> {
  for (const [n, key] of keys.entries()) await store.append(key, [note(n)]);
}

async function assertFilled(store: Store, keys: SessionKey[], gone: SessionKey[] = []): Promise<void> {
  for (const [n, key] of keys.entries())
    assert.deepEqual([key, await store.load(key)], [key, gone.includes(key) ? null : [note(n)]]);
}

async function assertApart(store: Store, keys: SessionKey[]): Promise<void> {
  await fill(store, keys);
  await assertFilled(store, keys);
}

function check(
  name: string,
  needs: ConformanceCheck['needs'],
  body: (store: Store) => Promise<void>,
): ConformanceCheck {
  const run = async (store: SessionStore) => {
    if (needs.some((method) => !store[method])) return 'skipped';
    await body(store as Store);
    return 'passed';
  };
  return { name, needs, run };
}

export const conformanceChecks: ConformanceCheck[] = [
  check('a batch reads back equal and in order', [], async (store) => {
    const batch = [...notes(3), { type: 'nested', list: [1.5, null, { deep: true }] }];
    await store.append(main, batch);
    assert.deepEqual(await store.load(main), batch);
  }),
  check('an unwritten key loads null', [], async (store) => {
    assert.deepEqual([await store.load(main), await store.load(child)], [null, null]);
  }),
  check('batches concatenate in call order, however close in time', [], async (store) => {
    for (const entry of notes(40)) await store.append(main, [entry]);
    assert.deepEqual(await store.load(main), notes(40));
    await Promise.all(notes(10).map((entry) => store.append(child, [entry])));
    assert.deepEqual(await store.load(child), notes(10));
  }),
  check('an empty batch creates and changes nothing', [], async (store) => {
    await store.append(main, []);
    assert.equal(await store.load(main), null);
    await fill(store, [main]);
    await store.append(main, []);
    await assertFilled(store, [main]);
  }),
  check('main and subpaths never mix', [], (store) => assertApart(store, [main, child, sibling])),
  check('projects that share a session id never mix', [], (store) =>
    assertApart(store, [main, foreign, { ...main, projectKey: '' }]),
  ),
  check('a listing shows one project, with times in epoch milliseconds', ['listSessions'], async (store) => {
    await fill(store, [main, main, neighbour, { ...foreign, sessionId: 'other' }]);
    assert.deepEqual(await idsIn(store, main.projectKey), [main.sessionId, neighbour.sessionId]);
    for (const { mtime } of await store.listSessions(main.projectKey))
      assert.ok(typeof mtime === 'number' && Math.abs(mtime - Date.now()) < DAY_MS, `mtime is ${mtime}`);
    assert.deepEqual(await store.listSessions('unknown'), []);
  }),
  check('a session with only subpaths is not listed', ['listSessions'], async (store) => {
    await fill(store, [child]);
    assert.deepEqual(await store.listSessions(main.projectKey), []);
  }),
  check('a deleted key loads null and starts afresh, and an absent one can be deleted', ['delete'], async (store) => {
    for (const key of [main, child]) await store.delete(key);
    await store.append(main, notes(3));
    await store.delete(main);
    assert.equal(await store.load(main), null);
    await assertApart(store, [main]);
  }),
  check('deleting main removes its subpaths, and nothing else', ['delete'], async (store) => {
    const keys = [main, child, sibling, neighbour, foreign, { ...neighbour, subpath: child.subpath }];
    await fill(store, keys);
    await store.delete(main);
    await assertFilled(store, keys, [main, child, sibling]);
    if ((store as SessionStore).listSessions)
      assert.deepEqual(await idsIn(store, main.projectKey), [neighbour.sessionId]);
    assert.deepEqual((await store.listSubkeys?.(main)) ?? [], []);
  }),
  check('deleting a subpath spares main and its siblings', ['delete'], async (store) => {
    await fill(store, [main, child, sibling]);
    await store.delete(child);
    await assertFilled(store, [main, child, sibling], [child]);
    assert.deepEqual((await store.listSubkeys?.(main)) ?? [sibling.subpath], [sibling.subpath]);
  }),
  check("listSubkeys gives exactly one session's subpaths", ['listSubkeys'], async (store) => {
    await fill(store, [child, sibling, { ...neighbour, subpath: 'x' }, { ...foreign, subpath: 'y' }]);
    assert.deepEqual((await store.listSubkeys(main)).sort(), [child.subpath, sibling.subpath]);
  }),
  check('listSubkeys never gives main', ['listSubkeys'], async (store) => {
    await fill(store, [main]);
    assert.deepEqual([await store.listSubkeys(main), await store.listSubkeys(neighbour)], [[], []]);
  }),
  check('any text in an entry reads back', [], async (store) => {
    const batch = [{ type: 'note', 'k\0': '\0\r\n\u2028\ufeff\\u0000 \ud800 你好😀', long: 'é'.repeat(300_000) }];
    await store.append(main, batch);
    assert.deepEqual(await store.load(main), batch);
  }),
  check('NUL and separators in keys never collide', [], (store) =>
    assertApart(store, [
      ...AWKWARD.flatMap((name) => ['projectKey', 'sessionId', 'subpath'].map((part) => ({ ...main, [part]: name }))),
      ...[':', '/', '\0'].flatMap((mark) => [
        { projectKey: `x${mark}y`, sessionId: 'z' },
        { projectKey: 'x', sessionId: `y${mark}z` },
      ]),
      { projectKey: 'x', sessionId: 'y', subpath: 'z' },
    ]),
  ),
  check('NUL and separators in keys are listed as they were given', ['listSessions', 'listSubkeys'], async (store) => {
    await fill(
      store,
      AWKWARD.flatMap((name) => [
        { ...main, sessionId: name },
        { ...main, subpath: name },
      ]),
    );
    assert.deepEqual(await idsIn(store, main.projectKey), AWKWARD.toSorted());
    assert.deepEqual((await store.listSubkeys(main)).sort(), AWKWARD.toSorted());
  }),
  check('a retried append does not duplicate, and equal entries without a uuid stay', [], async (store) => {
    const [first, second] = [
      { ...note(1), uuid: 'first' },
      { ...note(2), uuid: 'second' },
    ];
    for (const batch of [[first], [first], [first, second], [note(3), note(3)], [first]])
      await store.append(main, batch);
    assert.deepEqual(await store.load(main), [first, second, note(3), note(3)]);
  }),
  check('a second writer is refused until the first lets go', ['lease'], async (store) => {
    const release = await store.lease(main);
    await assert.rejects(store.lease(main), { code: 'SESSION_LOCKED' });
    for (const other of [neighbour, foreign]) await (await store.lease(other))();
    await assertApart(store, [main, child]);
    await release();
    await (await store.lease(main))();
  }),
  check("letting go twice does not end the next writer's lease", ['lease'], async (store) => {
    const first = await store.lease(main);
    await first();
    const second = await store.lease(main);
    await first();
    await assert.rejects(store.lease(main), { code: 'SESSION_LOCKED' });
    await second();
  }),
  check('a lease alone stores no session', ['lease', 'listSessions'], async (store) => {
    const release = await store.lease(main);
    assert.deepEqual([await store.load(main), await store.listSessions(main.projectKey)], [null, []]);
    await release();
  }),
];

/** Runs every check, each on a new and empty store. Rejects with an `AggregateError` that names those that failed. */
export async function checkConformance(
  makeStore: () => SessionStore | Promise<SessionStore>,
): Promise<ConformanceReport> {
  const report: ConformanceReport = { passed: [], skipped: [] };
  const failures: Error[] = [];
  for (const { name, run } of conformanceChecks) {
    await run(await makeStore()).then(
      (outcome) => report[outcome].push(name),
      (cause) => failures.push(new Error(`${name}: ${A3sError.from(cause).message}`, { cause })),
    );
  }
  if (failures.length > 0) throw new AggregateError(failures, failures.map(({ message }) => message).join('\n'));
  return report;
}
