import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { conformanceChecks } from '../../src/runtime/backends/stores/conformance.ts';
import { PostgresSessionStore } from '../../src/runtime/backends/stores/remote/postgres.ts';
import { held, never } from '../support/chat.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { BUCKET, PASSWORD, S3_KEYS } from '../support/store-servers.js';
import { describeServer, installedProject, slowLink, storesOn, uniqueName } from '../support/stores.js';
import { KEYS } from '../support/terminal.js';
import { A3S, createWorld, until } from '../support/world.js';

const key = { projectKey: 'p', sessionId: 's' };
const child = { ...key, subpath: 'subagents/a' };
const notes = (count) => Array.from({ length: count }, (_, n) => ({ type: 'note', n }));
const LOCKED = { code: 'SESSION_LOCKED' };
const eventually = (attempt) => vi.waitFor(attempt, { timeout: 30_000, interval: 100 });

/** Ways to damage the second of three entries, as an operator or the server might. */
const DAMAGE = {
  postgres: {
    garbled: ({ client, name }) => client.query(`UPDATE ${name} SET entry = '{"ty' WHERE seq = 2`),
    missing: ({ client, name }) => client.query(`DELETE FROM ${name} WHERE seq = 2`),
    'cut short': ({ client, name }) => client.query(`DELETE FROM ${name} WHERE seq > 1`),
  },
  redis: {
    garbled: ({ client, name }) => client.lset(`${name}:v1:{p}:log:s`, 1, '{"ty'),
    'cut short': ({ client, name }) => client.rpop(`${name}:v1:{p}:log:s`),
    evicted: ({ client, name }) => client.del(`${name}:v1:{p}:log:s`),
  },
  s3: {
    garbled: async ({ client, name }) => client.put((await client.keys(name))[1], '{"format":1,"entries":1}\n{"ty\n'),
    missing: async ({ client, name }) => client.remove((await client.keys(name))[1]),
    'cut short': async ({ client, name }) => client.put((await client.keys(name))[1], '{"format":1,"entries":1}\n'),
  },
};

/** Runs the conformance suite in a program of a user's, on the stores that `source` makes with `make(prefix)`. */
function conformsInProject(modules, source) {
  const project = installedProject(modules);
  const program = `${source}
    import { checkConformance } from 'a3s-code/stores/conformance';
    console.log(JSON.stringify(await checkConformance(() => make(crypto.randomUUID()))));
    process.exit();`;
  writeFileSync(join(project, 'main.mjs'), program);
  const { stdout, stderr } = spawnSync(process.execPath, ['main.mjs'], {
    cwd: project,
    encoding: 'utf8',
    timeout: 55_000,
  });
  expect(stdout, stderr).toBe(
    `${JSON.stringify({ passed: conformanceChecks.map(({ name }) => name), skipped: [] })}\n`,
  );
}

function commonTests(backend, server) {
  const recoverAfterwards = () =>
    onTestFinished(async () => {
      await server.start();
      server.thaw();
    });

  test.each(conformanceChecks)('conforms: $name', async ({ run }) =>
    expect(await run(await storesOn(server).open())).toBe('passed'),
  );

  test('a long log reads back whole', async () => {
    const store = await storesOn(server).open();
    const entries = notes(12_070);
    for (const entry of entries.slice(0, 70)) await store.append(key, [entry]);
    await store.append(key, entries.slice(70));
    expect(await store.load(key)).toEqual(entries);
  });

  test.each(Object.entries(DAMAGE[backend]))('a log that is %s is refused loudly', async (_, damage) => {
    const stores = storesOn(server);
    const store = await stores.open();
    for (const entry of notes(3)) await store.append(key, [entry]);
    await damage(stores);
    await expect(store.load(key)).rejects.toMatchObject({ code: 'SESSION_CORRUPT', message: /^Session s is damaged/ });
    await store.delete(key);
    expect(await store.load(key)).toBeNull();
  });

  test('of many writers one gets the lease, and only it can append', async () => {
    const { open } = storesOn(server);
    const stores = await Promise.all(Array.from({ length: 6 }, () => open()));
    const outcomes = await Promise.allSettled(stores.map((store) => store.lease(key)));
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(5).fill(LOCKED.code));
    const appends = await Promise.allSettled(stores.map((store) => store.append(key, notes(1))));
    expect(appends.map(({ status }) => status)).toEqual(outcomes.map(({ status }) => status));
    expect(await stores[0].load(key)).toEqual(notes(1));
    await outcomes.find(({ value }) => value).value();
  });

  test('a writer that lost its lease cannot append, even once the next has left', async () => {
    const { open } = storesOn(server);
    const [first, second] = [await open({ leaseMs: 100 }), await open()];
    // Its heartbeat never comes, as in a process that is suspended.
    vi.useFakeTimers({ toFake: ['setInterval'] });
    const releaseFirst = await first.lease(key).finally(vi.useRealTimers);
    for (const each of [key, child]) await first.append(each, notes(1));
    const releaseSecond = await eventually(() => second.lease(key));
    for (const step of [() => second.append(key, notes(1)), releaseSecond, releaseFirst]) {
      await step();
      for (const each of [key, child]) await expect(first.append(each, notes(1))).rejects.toMatchObject(LOCKED);
    }
    expect([await first.load(key), await first.load(child)]).toEqual([[...notes(1), ...notes(1)], notes(1)]);
  });

  test("another machine's lease lasts while it lives, and ends soon after", async () => {
    const stores = storesOn(server);
    const world = await createWorld({ config: stores.config('lease_ms = 2000\nproject = "p"'), script: never });
    const elsewhere = ['unshare', '-Urpf', '--kill-child', '--mount-proc', process.execPath, A3S];
    const { child: owner } = world.start(['code', 'exec', 'hi'], { command: elsewhere });
    await until(() => world.model.requests.length === 1);
    const store = await stores.open();
    const [{ sessionId }] = await store.listSessions('p');
    await sleep(3200);
    await expect(store.lease({ ...key, sessionId })).rejects.toThrow('open in a process on another machine');
    owner.kill('SIGKILL');
    await (await eventually(() => store.lease({ ...key, sessionId })))();
  });

  test('an installed a3s resumes in one process what another began, at once after a kill', async () => {
    const script = ['One.', never, 'Three.'];
    const world = await createWorld({ config: storesOn(server).config('lease_ms = 600000'), script });
    const command = [process.execPath, join(installedProject(), 'node_modules/a3s-code/bin/a3s')];
    const run = async (...args) => JSON.parse((await world.run([...args, '--json'], { command })).stdout);
    const id = (await run('code', 'exec', `第一 ${PASSWORD}`)).data.sessionId;
    const { child: owner } = world.start(['code', 'exec', 'two', '--resume', 'last'], { command });
    await until(() => world.model.requests.length === 2);
    for (const words of [
      ['exec', 'x', '--resume', id],
      ['session', 'delete', id, '--yes'],
    ])
      expect((await run('code', ...words)).error.message).toContain(`is open in process ${owner.pid}`);
    owner.kill('SIGKILL');
    await once(owner, 'exit');
    expect((await run('code', 'exec', 'three', '--resume', id.slice(0, 8))).data.text).toBe('Three.');
    expect(world.model.requests[2].raw).toMatch(/第一.*One\..*two.*three/s);

    const { sessions } = (await run('code', 'session', 'list')).data;
    expect(sessions).toMatchObject([{ id, prompt: expect.stringContaining('第一'), turns: 3 }]);
    const said = JSON.stringify([
      await run('code', 'session', 'export'),
      await run('doctor'),
      world.model.requests[2].raw,
    ]);
    expect(said).toContain('holds 1 session of this folder');
    expect(said).not.toContain(PASSWORD);
    await run('code', 'session', 'delete', id, '--yes');
    expect([(await run('code', 'session', 'list')).data.sessions, world.sessionFiles()]).toEqual([[], []]);
  });

  test('a program that never closes the configured store still ends', async () => {
    const world = await createWorld({ config: storesOn(server).config() });
    const cwd = installedProject();
    const program = `import { Agent, openStore } from 'a3s-code';
      const agent = await Agent.create();
      const { sessionStore, projectKey } = openStore(agent.config, '.');
      console.log((await agent.session('.', { sessionStore, projectKey }).send('hi')).text);`;
    writeFileSync(join(cwd, 'main.mjs'), program);
    const { stdout, code } = await world.run([], { command: [process.execPath, join(cwd, 'main.mjs')] });
    expect([stdout, code]).toEqual(['Done.\n', 0]);
  });

  test('the chat picks, resumes and forks', async () => {
    const world = await createWorld({ config: storesOn(server).config(), script: (_, n) => `Reply ${n}.` });
    await world.exec('earlier words');
    const terminal = world.terminal();
    await terminal.enter('/resume');
    await terminal.sees(/› earlier words.* 1 turn/);
    terminal.type(KEYS.enter);
    await terminal.sees('Reply 0.');
    await terminal.enter('/fork');
    await terminal.sees('This is now the copy');
    await terminal.enter('more');
    await terminal.sees('Reply 1.');
    expect((await world.run(['code', 'session', 'list'])).stdout.match(/earlier words/g)).toHaveLength(2);
  });

  test.each([
    ['is stopped', 'stop', 'start'],
    ['hangs', 'freeze', 'thaw'],
  ])('while the server %s the run stops, and afterwards every entry is there once', async (_, fail, recover) => {
    recoverAfterwards();
    const { open } = storesOn(server);
    const reply = async () => {
      await server[fail]();
      return { text: 'Said in the dark.', calls: [call('write', { file_path: 'f', content: 'x' })] };
    };
    const world = await createWorld({ script: [reply, 'Back.'] });
    const session = await world.session({ sessionStore: await open({ timeoutMs: 1500 }), ...key });
    await expect(session.send('go')).rejects.toMatchObject({ code: 'PERSISTENCE_FAILED' });
    expect([world.payloads('persistence_failed').length > 0, world.exists('f')]).toEqual([true, false]);
    await server[recover]();
    expect((await session.send('again')).text).toBe('Back.');
    await session.close();
    const stored = JSON.stringify(await (await open()).load(key));
    expect(stored.match(/"(go|Said in the dark\.|again|Back\.)"/g)).toEqual(
      ['go', 'Said in the dark.', 'again', 'Back.'].map((text) => `"${text}"`),
    );
  });

  test('exec waits out a restart, and says so when the server stays away', async () => {
    recoverAfterwards();
    const reply = held('Saved.');
    const { config, open } = storesOn(server);
    const world = await createWorld({ config: config('timeout_ms = 50000\nproject = "p"'), script: [reply.reply] });
    const running = world.exec('go', '--json');
    await until(() => world.model.requests.length === 1);
    await server.stop();
    reply.release();
    const refused = await world.exec('another', '--json');
    expect(JSON.parse(refused.stdout).error).toMatchObject({ message: expect.stringContaining('ECONNREFUSED') });
    expect((await world.run(['doctor'])).stdout).toMatch(/failed +store .*127\.0\.0\.1.*ECONNREFUSED/);
    await server.start();
    const { sessionId } = JSON.parse((await running).stdout).data;
    expect(JSON.stringify(await (await open()).load({ ...key, sessionId }))).toContain('Saved.');
  });

  test('a wrong password is explained, and not shown', async () => {
    const world = await createWorld({ config: storesOn(server).config().replaceAll(PASSWORD, 'wrong-password-here') });
    const { stderr, code } = await world.exec('hi');
    expect([code, world.model.requests.length]).toEqual([1, 0]);
    expect(stderr).toMatch(/password authentication failed|WRONGPASS|SignatureDoesNotMatch/);
    expect(stderr).not.toContain('wrong-password-here');
  });
}

describeServer('postgres', 'PostgreSQL', (server) => {
  commonTests('postgres', server);

  test('asks for ensureSchema, which takes a schema and a reserved word', async () => {
    const { client: pool, name } = storesOn(server);
    await pool.query(`CREATE SCHEMA ${name}`);
    const store = new PostgresSessionStore({ pool, tableName: `${name}.user` });
    await expect(store.load(key)).rejects.toMatchObject({ suggestion: expect.stringContaining('ensureSchema') });
    await store.ensureSchema();
    await store.append(key, notes(2));
    expect(
      (await pool.query(`SELECT entry FROM ${name}.user ORDER BY seq`)).rows.map(({ entry }) => JSON.parse(entry)),
    ).toEqual(notes(2));
  });

  test('a password may stand apart from the address', async () => {
    const config = server.config(`password = "${PASSWORD}"\ntable = "${uniqueName()}"`).replace(`:${PASSWORD}@`, '@');
    expect((await (await createWorld({ config })).exec('hi')).code).toBe(0);
  });
});

describeServer('redis', 'Redis', (server) => {
  commonTests('redis', server);

  test('a server that loses its data stops the writer', async () => {
    const { client, open } = storesOn(server);
    const store = await open();
    const release = await store.lease(key);
    await client.flushall();
    await expect(store.append(key, notes(1))).rejects.toThrow('lost its lease');
    await release();
  });

  test('a password may stand apart from the address', async () => {
    const config = server.config(`password = "${PASSWORD}"`).replace(`:${PASSWORD}@`, '');
    expect((await (await createWorld({ config })).exec('hi')).code).toBe(0);
  });

  describeWith('store-clients', 'with a client of `redis`', (modules) => {
    test('conforms', () =>
      conformsInProject(
        modules,
        `import { RedisSessionStore } from 'a3s-code/stores/redis';
        import { createClient } from 'redis';
        const client = await createClient({ url: '${server.url}' }).connect();
        const make = (prefix) => new RedisSessionStore({ client, prefix });`,
      ));
  });
});

describeServer('s3', 'S3', (server) => {
  commonTests('s3', server);

  test('packs stand in for their parts, can be deleted, and go with the session', async () => {
    const { client, name, open } = storesOn(server);
    const store = await open();
    const release = await store.lease(key);
    for (const entry of notes(66)) await store.append(key, [entry]);
    await release();
    const [packs, parts] = await Promise.all(
      ['packs', 'parts'].map((kind) => client.keys(`${name}/v1/p/s/main/${kind}/`)),
    );
    expect([packs.length, parts.length]).toEqual([2, 66]);
    await Promise.all([client.remove(packs[1]), client.remove(parts.at(-1))]);
    expect(await store.load(key)).toEqual(notes(66));
    await store.delete(key);
    expect(await client.keys(name)).toEqual([]);
  });

  test('a writer whose claim hangs is told who won', async () => {
    const { open } = storesOn(server);
    const winner = await open();
    let release;
    const link = await slowLink(server.url, async ({ method }) => {
      if (method !== 'PUT') return;
      release = await winner.lease(key);
      await new Promise(() => {});
    });
    await expect((await open({ endpoint: link, timeoutMs: 3000 })).lease(key)).rejects.toMatchObject(LOCKED);
    await release();
  });

  test('an append that was on its way during a takeover is fenced off', async () => {
    const { open } = storesOn(server);
    const gate = held();
    let isHeld = false;
    const link = await slowLink(server.url, (request) => {
      if (request.method !== 'PUT' || !request.url.includes('/parts/')) return undefined;
      isHeld = true;
      return gate.wait();
    });
    const [first, second] = [await open({ endpoint: link, leaseMs: 100, timeoutMs: 50_000 }), await open()];
    vi.useFakeTimers({ toFake: ['setInterval'] });
    await first.lease(key).finally(vi.useRealTimers);
    const late = first.append(key, notes(1)).catch((error) => error);
    await until(() => isHeld);
    const release = await eventually(() => second.lease(key));
    gate.release();
    expect(await late).toMatchObject(LOCKED);
    expect([await second.load(key), await second.listSessions('p')]).toEqual([null, []]);
    await release();
  });

  describeWith('store-clients', "with the AWS SDK's client", (modules) => {
    test('conforms', () =>
      conformsInProject(
        modules,
        `import { S3SessionStore } from 'a3s-code/stores/s3';
        import { S3Client } from '@aws-sdk/client-s3';
        const credentials = ${JSON.stringify(S3_KEYS)};
        const client = new S3Client({ endpoint: '${server.url}', region: 'us-east-1', forcePathStyle: true, credentials });
        const make = (prefix) => new S3SessionStore({ client, bucket: '${BUCKET}', prefix });`,
      ));
  });
});

describeServer('postgres', "a third party's store on jsonb", (server) => {
  test('it takes a NUL and a lone surrogate, and the session resumes with them', async () => {
    const pool = new (await import('pg')).default.Pool({ connectionString: server.url });
    onTestFinished(() => pool.end());
    const table = uniqueName();
    await pool.query(`CREATE TABLE ${table} (n serial, entry jsonb)`);
    const sessionStore = {
      async append(_, entries) {
        await pool.query(`INSERT INTO ${table} (entry) SELECT jsonb_array_elements($1)`, [JSON.stringify(entries)]);
      },
      async load() {
        const { rows } = await pool.query(`SELECT entry FROM ${table} ORDER BY n`);
        return rows.length > 0 ? rows.map(({ entry }) => entry) : null;
      },
    };
    await expect(sessionStore.append({}, [{ type: '\0' }])).rejects.toThrow('unsupported Unicode escape');
    const world = await createWorld({ script: [{ calls: [call('dump', { as: '\ud800' })] }] });
    const tools = [{ name: 'dump', description: 'Dump', readOnly: true, execute: () => 'a\0b' }];
    const session = await world.session({ sessionStore, tools });
    await session.send('go\0');
    await session.close();
    expect(world.results()).toEqual(['a\0b']);
    const resumed = await (await world.agent()).resumeSession(session.id, { sessionStore });
    expect(resumed.history()).toEqual(session.history());
  });
});
