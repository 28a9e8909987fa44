import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkConformance, conformanceChecks } from '../../src/runtime/backends/stores/conformance.ts';
import { PostgresSessionStore } from '../../src/runtime/backends/stores/remote/postgres.ts';
import { RedisSessionStore } from '../../src/runtime/backends/stores/remote/redis.ts';
import { S3SessionStore } from '../../src/runtime/backends/stores/remote/s3.ts';
import { Secrets } from '../../src/runtime/config/index.ts';
import { Agent, FileSessionStore, MemorySessionStore, openStore } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { freePort } from '../support/programs.js';
import { createWorld, scratchFolder } from '../support/world.js';

const INVALID = expect.objectContaining({ code: 'INVALID_ARGUMENT' });

describe.each([
  ['file', () => new FileSessionStore(scratchFolder())],
  ['memory', () => new MemorySessionStore()],
])('the %s store conforms', (_, makeStore) => {
  test.each(conformanceChecks)('$name', async ({ run }) => expect(await run(makeStore())).toBe('passed'));

  test('a batch with a wrong entry is refused whole, and the log still loads', async () => {
    const [store, key, good] = [makeStore(), { projectKey: 'p', sessionId: 's' }, { type: 'note' }];
    await store.append(key, [good]);
    for (const wrong of [{}, null, 'text']) await expect(store.append(key, [good, wrong])).rejects.toThrow(INVALID);
    expect(await store.load(key)).toEqual([good]);
  });
});

test('the suite skips what a store lacks, and names what it gets wrong', async () => {
  const bare = (keyOf = (key) => key) => {
    const store = new MemorySessionStore();
    return { append: (key, entries) => store.append(keyOf(key), entries), load: (key) => store.load(keyOf(key)) };
  };
  const { passed, skipped } = await checkConformance(() => bare());
  expect([passed.length, skipped.length]).toEqual([9, 11]);
  const joined = (key) => ({ projectKey: '', sessionId: Object.values(key).join(':') });
  await expect(checkConformance(() => bare(joined))).rejects.toThrow(/^NUL and separators in keys never collide/);
});

test('a writer of files whose lease was taken cannot append', async () => {
  const folder = scratchFolder();
  const [store, key] = [new FileSessionStore(folder), { projectKey: '', sessionId: 's' }];
  const release = await store.lease(key);
  // What a process on another machine does to a claim whose heartbeat has stopped.
  rmSync(join(folder, '.leases'), { recursive: true });
  await expect(store.append(key, [{ type: 'late' }])).rejects.toMatchObject({ code: 'SESSION_LOCKED' });
  release();
  expect(await store.load(key)).toBeNull();
});

test('wrong options are refused before any server is asked', async () => {
  expect(() => new FileSessionStore({ dir: 'sessions' })).toThrow(INVALID);
  const pool = { query: () => expect.unreachable() };
  for (const tableName of ['', 'a;drop table b', 'a"b', '1a', 'a.b.c', 'a b', 'a\n', 'x'.repeat(51), 7])
    expect(() => new PostgresSessionStore({ pool, tableName })).toThrow(INVALID);
  const keys = { accessKeyId: 'a', secretAccessKey: 'b', bucket: 'bucket', endpoint: 'http://127.0.0.1:1' };
  for (const change of [{ bucket: 'a/b' }, { prefix: 'a/../b' }, { endpoint: 'ftp://x' }, { secretAccessKey: '' }])
    expect(() => new S3SessionStore({ ...keys, ...change })).toThrow(INVALID);
  for (const Store of [PostgresSessionStore, RedisSessionStore, S3SessionStore]) {
    expect(() => new Store()).toThrow(INVALID);
    expect(() => new Store({ ...keys, pool, client: { call() {} }, timeoutMs: '5' })).toThrow(INVALID);
  }
  const store = new PostgresSessionStore({ pool });
  await expect(store.load({ projectKey: 'p', sessionId: 'x'.repeat(1000) })).rejects.toThrow(INVALID);
  await expect(store.append({ projectKey: 'p', sessionId: 's' }, [{}])).rejects.toThrow(INVALID);
});

describe('the config', () => {
  test.each([
    ['storage_backend = "postgres"', 'storage.url is not set'],
    ['storage_backend = "s3"', 'storage.bucket is not set'],
    ['storage_backend = "redis"\nstorage { url = "postgres://u:hunter2@127.0.0.1/db" }', 'is postgres://127.0.0.1/db.'],
    ['storage { url = "redis://127.0.0.1" }', 'no storage_backend'],
    ['storage { url = "postgres://u:12/hunter2@127.0.0.1/db" }', 'percent-encoded'],
    ['storage_backend = "mysql"', 'one of file, memory, postgres, redis, s3'],
  ])('%j is explained', async (text, message) => {
    const open = async () => openStore((await Agent.create(text, { env: { A3S_LOCAL_SERVERS: '' } })).config, '/');
    const error = await open().catch((error) => error);
    expect(error).toMatchObject({ code: 'CONFIG_INVALID', message: expect.stringContaining(message) });
    expect(error.explanation).not.toContain('hunter2');
  });

  test("a store's credentials are hidden as model keys are, even short ones", async () => {
    const world = await createWorld({
      config: 'storage_backend = "postgres"\nstorage {\nurl = env("PLACE")\npassword = env("WORD")\n}',
      env: { PLACE: 'postgres://u:p%40ss@127.0.0.1/db', WORD: 'short', PGPASSWORD: 'x', OTHER: 'short' },
    });
    const secrets = new Secrets((await world.agent()).config);
    expect(Object.keys(secrets.childEnvironment(false)).filter((name) => /PLACE|WORD|OTHER/.test(name))).toEqual([
      'OTHER',
    ]);
    expect(secrets.redact(`DB=${world.env.PLACE}`)).not.toContain('p%40ss');
    const { stdout } = await world.run(['config', 'show']);
    expect(stdout).toContain('url = "postgres://127.0.0.1/db"');
    expect(stdout).not.toMatch(/short|p%40ss/);
  });

  test("a project's store is not used until it is trusted", async () => {
    const url = `redis://:hunter2@127.0.0.1:${await freePort()}`;
    const world = await createWorld({
      files: { '.a3s/config.acl': `storage_backend = "redis"\nstorage { url = "${url}" }` },
    });
    const { stderr, code } = await world.exec('hi');
    expect([code, world.sessionFiles().length]).toEqual([0, 1]);
    expect(stderr).toMatch(/may not keep your sessions in: redis, redis:\/\/127\.0\.0\.1:\d+\./);
    const trusted = await world.exec('hi', '--trust', '--json');
    expect(JSON.parse(trusted.stdout).error.message).toContain('ECONNREFUSED');
    expect(world.model.requests).toHaveLength(1);
  });

  test('sessions_dir holds the sessions, out of git and out of reach of the tools', async () => {
    const script = [
      { calls: [call('grep', { pattern: 'marker' }), call('write', { file_path: 'logs/x', content: '' })] },
    ];
    const world = await createWorld({ config: 'sessions_dir = "logs"', files: { a: '' }, script });
    world.initGit();
    await world.exec('marker', '--mode', 'auto');
    expect(world.results()).toEqual(['No matches.', expect.stringContaining('Not run')]);
    expect(readdirSync(world.path('logs')).filter((name) => name.endsWith('.jsonl'))).toHaveLength(1);
    expect([world.sessionFiles(), world.sh('git status --porcelain')]).toEqual([[], '']);
    expect((await world.exec('again', '--resume', 'last')).code).toBe(0);
  });

  test('workspaces that share a sessions_dir each see their own', async () => {
    const world = await createWorld({ config: 'sessions_dir = "~/sessions"', files: { 'other/a': '' } });
    await world.exec('first words');
    expect((await world.run(['code', 'session', 'list'])).stdout).toContain('first words');
    expect((await world.run(['-C', 'other', 'code', 'session', 'list'])).stderr).toContain('no saved session');
  });

  test('memory leaves nothing behind', async () => {
    const world = await createWorld({ config: 'storage_backend = "memory"' });
    expect((await world.exec('hi')).code).toBe(0);
    expect(readdirSync(world.workspace)).toEqual([]);
    expect((await world.exec('hi', '--resume', 'last')).stderr).toContain('no saved session in memory');
  });
});
