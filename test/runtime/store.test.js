import { appendFileSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FileSessionStore, MemorySessionStore } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { createWorld, ROOT, scratchFolder } from '../support/world.js';

const key = { projectKey: 'p', sessionId: 's' };
const entry = (n) => ({ type: 'note', n });

describe.each([
  ['file', () => new FileSessionStore(scratchFolder())],
  ['memory', () => new MemorySessionStore()],
])('the %s store', (_, makeStore) => {
  test('keeps batches in order, and a retried one once', async () => {
    const store = makeStore();
    await store.append(key, []);
    expect(await store.load(key)).toBeNull();
    const batch = [{ type: 'note', uuid: 'u', text: '\0\n\u2028😀' }];
    for (const entries of [[entry(1), entry(1)], batch, batch, [entry(2)]]) await store.append(key, entries);
    expect(await store.load(key)).toEqual([entry(1), entry(1), ...batch, entry(2)]);
  });

  test('never mixes projects, sessions or subpaths', async () => {
    const store = makeStore();
    const keys = [
      key,
      { ...key, projectKey: '..' },
      { ...key, sessionId: '../s' },
      { ...key, subpath: 'a/b' },
      { ...key, subpath: 'c' },
      { ...key, sessionId: 'only', subpath: 'c' },
    ];
    for (const [n, each] of keys.entries()) await store.append(each, [entry(n)]);
    const loaded = async () =>
      (await Promise.all(keys.map((each) => store.load(each)))).map((entries) => entries?.[0].n);
    expect(await loaded()).toEqual([0, 1, 2, 3, 4, 5]);
    expect((await store.listSessions('p')).map(({ sessionId }) => sessionId).sort()).toEqual(['../s', 's']);
    expect((await store.listSubkeys(key)).sort()).toEqual(['a/b', 'c']);
    await store.delete(keys[4]);
    expect(await loaded()).toEqual([0, 1, 2, 3, undefined, 5]);
    await store.delete(key);
    await store.delete(key);
    expect(await loaded()).toEqual([undefined, 1, 2, undefined, undefined, 5]);
  });
});

test('a log that an editor saved with a BOM, CRLF and no last line end loses nothing', async () => {
  const folder = scratchFolder();
  const [store, here] = [new FileSessionStore(folder), { ...key, projectKey: '' }];
  writeFileSync(join(folder, 's.jsonl'), `\ufeff${JSON.stringify(entry(1))}\r\n\r\n${JSON.stringify(entry(2))}`);
  expect(await store.load(here)).toEqual([entry(1), entry(2)]);
  await store.append(here, [entry(3)]);
  expect(await store.load(here)).toEqual([entry(1), entry(2), entry(3)]);
});

test('a damaged line is named, and the file is left alone', async () => {
  const folder = scratchFolder();
  const store = new FileSessionStore(folder);
  await store.append(key, [entry(1)]);
  appendFileSync(join(folder, 'p/s.jsonl'), 'garbage\n');
  await store.append(key, [entry(2)]);
  await expect(store.load(key)).rejects.toThrow(/s\.jsonl:2: /);
  expect(readFileSync(join(folder, 'p/s.jsonl'), 'utf8')).toContain('garbage');
});

test('a log cut at any line, or within one, resumes and takes a prompt', async () => {
  const calls = [call('read', { file_path: 'f' }), call('write', { file_path: 'g', content: '你好' })];
  const world = await createWorld({ files: { f: 'x' }, script: [{ text: 'Working.', calls }, 'One.'] });
  const sessionStore = new FileSessionStore(world.path('../store'));
  const session = await world.session({ sessionStore, sessionId: 's' });
  await session.send('go');
  await session.close();
  const path = world.path('../store/s.jsonl');
  const whole = readFileSync(path);
  expect(statSync(path).mode & 0o777).toBe(0o600);

  const agent = await world.agent();
  for (let end = whole.indexOf('\n') + 1; end > 0; end = whole.indexOf('\n', end) + 1) {
    for (const length of [end, Math.min(whole.length, end + 25)]) {
      writeFileSync(path, whole);
      truncateSync(path, length);
      const resumed = await agent.resumeSession('s', { sessionStore });
      expect((await resumed.send('hi')).text).toBe('Done.');
      await resumed.close();
      expect((await sessionStore.load({ projectKey: '', sessionId: 's' })).at(-1).type).toBe('run_end');
    }
  }
});

test('a session stored in format 1 opens whole, and a newer format is refused by name', async () => {
  const world = await createWorld();
  const stored = readFileSync(join(ROOT, 'test/fixtures/session-format-1.jsonl'), 'utf8');
  world.write('../store/old.jsonl', stored);
  world.write('../store/new.jsonl', stored.replace('"format":1', '"format":99'));
  const options = { sessionStore: new FileSessionStore(world.path('../store')), workspace: world.workspace };
  const agent = await world.agent();
  const session = await agent.resumeSession('old', options);
  const told = (await session.replay())
    .map(({ type, payload }) => payload.prompt ?? payload.output ?? (type === 'agent_end' && payload.text))
    .filter(Boolean);
  expect(told).toEqual(['Rename x.', '1\tx', 'Updated f (+1 -1).', 'Renamed.', 'Thanks.', 'Welcome.']);
  await session.send('next');
  expect(world.model.requests[0].raw).toMatch(/A summary\..*Thanks\..*Welcome\..*next/);
  await expect(agent.resumeSession('new', options)).rejects.toThrow('newer format 99');
});
