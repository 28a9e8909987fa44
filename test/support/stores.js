import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import Redis from 'ioredis';
import pg from 'pg';
import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { PostgresSessionStore } from '../../src/runtime/backends/stores/remote/postgres.ts';
import { RedisSessionStore } from '../../src/runtime/backends/stores/remote/redis.ts';
import { S3SessionStore } from '../../src/runtime/backends/stores/remote/s3.ts';
import { BUCKET, PACKAGES, programOf, S3_KEYS, startStoreServer } from './store-servers.js';
import { ROOT, scratchFolder } from './world.js';

const starting = {};

/** A suite with a real server, which is `server.url` and so on once its tests run. A file's servers start together. */
export function describeServer(backend, title, body) {
  const isThere = Boolean(JSON.parse(process.env.A3S_TEST_PROGRAMS ?? '{}')[PACKAGES[backend]] && programOf(backend));
  const server = {};
  beforeAll(() => {
    if (isThere) starting[backend] ??= startStoreServer(backend);
  });
  afterAll(async () => (await starting[backend])?.close());
  describe.skipIf(!isThere)(title, () => {
    beforeAll(async () => void Object.assign(server, await starting[backend]));
    body(server);
  });
}

export const uniqueName = () => `t${randomUUID().replaceAll('-', '')}`;

/** Reads and writes a bucket as another program would. */
export function bucketOf({ url }) {
  const client = new AwsClient({ ...S3_KEYS, service: 's3', region: 'us-east-1', retries: 0 });
  const send = (key, init) =>
    client.fetch(`${url}/${BUCKET}/${key.split('/').map(encodeURIComponent).join('/')}`, init);
  return {
    client,
    send,
    put: (key, body, headers) => send(key, { method: 'PUT', body, headers }),
    remove: (key) => send(key, { method: 'DELETE' }),
    async get(key) {
      const response = await send(key);
      return response.ok ? Buffer.from(await response.arrayBuffer()) : undefined;
    },
    async keys(prefix) {
      const listing = await (await client.fetch(`${url}/${BUCKET}?list-type=2&prefix=${prefix}`)).text();
      return [...listing.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key);
    },
  };
}

/** A client of the server, and stores on it that all share one empty table or prefix. */
export function storesOn(server) {
  const { backend, url } = server;
  const name = uniqueName();
  const makers = {
    postgres() {
      const pool = new pg.Pool({ connectionString: url });
      onTestFinished(() => pool.end());
      const open = async (options) => {
        const store = new PostgresSessionStore({ pool, tableName: name, ...options });
        await store.ensureSchema();
        return store;
      };
      return { client: pool, open };
    },
    redis() {
      const client = new Redis(url, { retryStrategy: () => 50 }).on('error', () => {});
      onTestFinished(() => client.disconnect());
      return { client, open: async (options) => new RedisSessionStore({ client, prefix: name, ...options }) };
    },
    s3() {
      const bucket = bucketOf(server);
      const place = { client: bucket.client, endpoint: url, bucket: BUCKET, prefix: name };
      return { client: bucket, open: async (options) => new S3SessionStore({ ...place, ...options }) };
    },
  };
  const config = (more = '') => server.config(`${backend === 'postgres' ? 'table' : 'prefix'} = "${name}"\n${more}`);
  return { name, config, ...makers[backend]() };
}

/** A project with a3s installed in it as it ships, and beside that only the packages in `modules`. */
export function installedProject(modules) {
  const project = scratchFolder();
  const link = (from, name) => symlinkSync(join(from, name), join(project, 'node_modules', name));
  mkdirSync(join(project, 'node_modules/a3s-code'), { recursive: true });
  for (const name of ['bin', 'dist', 'package.json'])
    cpSync(join(ROOT, name), join(project, 'node_modules/a3s-code', name), { recursive: true });
  link(join(ROOT, 'node_modules'), '@vscode');
  for (const name of modules ? readdirSync(modules) : []) link(modules, name);
  return project;
}

/** A way to the server on which each request waits for `before(request)`. Gives its address. */
export async function slowLink(target, before) {
  const link = createServer(async (incoming, outgoing) => {
    await before(incoming);
    const onward = request(target + incoming.url, { method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  }).listen(0, '127.0.0.1');
  await once(link, 'listening');
  onTestFinished(() => link.close().closeAllConnections());
  return `http://127.0.0.1:${link.address().port}`;
}
