import type { Environment } from '../../../base/home.ts';
import { swallow } from '../../../base/logger.ts';
import type { Settings } from '../../../config/schema.ts';
import { DEFAULT_TIMEOUT_MS, type RemoteSessionStore } from './remote.ts';

/** The clients that a3s makes for a store that is named in a config. Each driver is a chunk of its own. */

export interface Connection {
  store: RemoteSessionStore;
  close?(): Promise<void>;
}

type Storage = NonNullable<Settings['storage']> & { address: string };

export async function postgres({ url = '', password, table, ...options }: Storage): Promise<Connection> {
  const [{ default: pg }, { PostgresSessionStore }] = await Promise.all([import('pg'), import('./postgres.ts')]);
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const address = new URL(url);
  // The driver prefers an address's empty password to one that is given beside it.
  if (password) address.searchParams.set('password', password);
  const pool = new pg.Pool({
    connectionString: address.href,
    fallback_application_name: 'a3s',
    allowExitOnIdle: true,
    keepAlive: true,
    // The store gives up sooner. These free the connection.
    connectionTimeoutMillis: 2 * timeoutMs,
    query_timeout: 60 * timeoutMs,
  });
  const store = new PostgresSessionStore({ ...options, pool, tableName: table });
  await store.ensureSchema();
  // Ending waits for every query, and a hung server answers none.
  return { store, close: async () => void pool.end().catch(swallow('close the PostgreSQL pool')) };
}

export async function redis({ url = '', password, ...options }: Storage): Promise<Connection> {
  const [{ default: driver }, { RedisSessionStore }] = await Promise.all([import('ioredis'), import('./redis.ts')]);
  // The store tries again, and knows what is safe to repeat. So the next call reconnects, and no timer does.
  const link = new driver.Redis(url, {
    password,
    lazyConnect: true,
    retryStrategy: null,
    autoResendUnfulfilledCommands: false,
  });
  // An idle connection lets the process end. A call under way holds it with its deadline.
  link.on('connect', () => link.stream.unref());
  const client = {
    on: link.on.bind(link),
    call(command: string, ...args: string[]) {
      if (link.status === 'end') link.connect().catch(swallow('reconnect to Redis'));
      return link.call(command, ...args);
    },
  };
  const close = async () => void (link.status !== 'end' && link.disconnect());
  return { store: new RedisSessionStore({ ...options, client }), close };
}

export async function s3({ url, bucket = '', ...options }: Storage, env: Environment): Promise<Connection> {
  const { S3SessionStore } = await import('./s3.ts');
  const usual = {
    accessKeyId: env.AWS_ACCESS_KEY_ID,
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
    sessionToken: env.AWS_SESSION_TOKEN,
  };
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined;
  return {
    store: new S3SessionStore({ region, ...(options.accessKeyId ? {} : usual), ...options, bucket, endpoint: url }),
  };
}
