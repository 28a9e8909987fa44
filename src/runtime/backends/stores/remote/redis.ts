import { A3sError } from '../../../base/errors.ts';
import type { SessionListing } from '../../../protocol/session-store.ts';
import { type Place, type RemoteOptions, RemoteSessionStore, sizeOf } from './remote.ts';

/** An `ioredis` client, or a connected one of `redis`. */
export type RedisClient = { on?(event: string, listener: (error?: Error) => void): unknown } & (
  | { call(command: string, ...args: string[]): Promise<unknown> }
  | { sendCommand(args: string[]): Promise<unknown> }
);

export interface RedisStoreOptions extends RemoteOptions {
  client: RedisClient;
  /** The start of every key. `a3s` by default. */
  prefix?: string;
}

const PAGE = 2000;

/** Why a client is not connected, which its commands do not say. */
const outages = new WeakMap<RedisClient, Error | undefined>();

const LEASE = `
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local token, expiry = unpack(redis.call('HMGET', KEYS[1], 'token', 'expiry'))
  local running = token and tonumber(expiry) > now`;

/** KEYS are always a session's lease, the lengths of its logs, its project's sessions, and then logs. */
const SCRIPTS = {
  write: `${LEASE}
    if (ARGV[1] == '' and running) or (ARGV[1] ~= '' and ARGV[1] ~= token) then return 0 end
    for first = 4, #ARGV, 1000 do redis.call('RPUSH', KEYS[4], unpack(ARGV, first, math.min(first + 999, #ARGV))) end
    redis.call('HINCRBY', KEYS[2], ARGV[3], #ARGV - 3)
    if ARGV[3] == '' then redis.call('ZADD', KEYS[3], now, ARGV[2]) end
    return 1`,
  lengths: `return {redis.call('LLEN', KEYS[4]), tonumber(redis.call('HGET', KEYS[2], ARGV[1]) or 0)}`,
  remove: `
    for n = 4, #KEYS do redis.call('UNLINK', KEYS[n]) end
    if ARGV[2] ~= '' then return redis.call('HDEL', KEYS[2], ARGV[2]) end
    redis.call('DEL', KEYS[2])
    return redis.call('ZREM', KEYS[3], ARGV[1])`,
  claim: `${LEASE}
    if running and token ~= ARGV[3] then return token end
    redis.call('HSET', KEYS[1], 'token', ARGV[1], 'expiry', now + ARGV[2])
    return ARGV[1]`,
  renew: `${LEASE}
    if token ~= ARGV[1] then return 0 end
    redis.call('HSET', KEYS[1], 'expiry', now + ARGV[2])
    return 1`,
  release: `return redis.call('HGET', KEYS[1], 'token') == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`,
  sessions: `return redis.call('ZRANGE', KEYS[3], 0, -1, 'WITHSCORES')`,
};

/** A list for each log. Its length is kept apart, so that an evicted or trimmed list is noticed. */
export class RedisSessionStore extends RemoteSessionStore {
  readonly #client: RedisClient;
  readonly #prefix: string;

  constructor(options: RedisStoreOptions) {
    super('Redis', options ?? {});
    const { client, prefix = 'a3s' } = options ?? {};
    if (typeof client !== 'object' || !client || !('call' in client || 'sendCommand' in client))
      throw new A3sError('INVALID_ARGUMENT', 'RedisSessionStore needs a client.', 'Pass one of ioredis or redis.');
    if (typeof prefix !== 'string') throw new A3sError('INVALID_ARGUMENT', 'prefix must be text.');
    this.#client = client;
    this.#prefix = prefix.replace(/([^:])$/, '$1:');
    if (outages.has(client)) return;
    outages.set(client, undefined);
    for (const event of ['error', 'ready']) client.on?.(event, (error) => outages.set(client, error));
  }

  protected async write(place: Place, lines: string[], token = ''): Promise<boolean> {
    return (await this.#run('write', place, [token, place.session, place.subpath, ...lines])) === 1;
  }

  protected async read(place: Place): Promise<string[]> {
    const [length, written] = await this.#run<[number, number]>('lengths', place, [place.subpath]);
    if (length !== written) throw this.damaged(place, `it has ${length} entries, and its index counts ${written}`);
    const lines: string[] = [];
    for (let start = 0; start < length; start += PAGE) {
      const range = [start, Math.min(length, start + PAGE) - 1].map(String);
      lines.push(...(await this.#send<string[]>(['LRANGE', this.#logKey(place), ...range], 'unknown')));
    }
    if (lines.length < length) throw this.damaged(place, 'it was removed while it was read');
    return lines;
  }

  protected async sessions(project: string): Promise<SessionListing[]> {
    const flat = await this.#run<string[]>('sessions', { project, session: '', subpath: '' }, []);
    return flat.flatMap((sessionId, n) => (n % 2 ? [] : { sessionId, mtime: Number(flat[n + 1]) }));
  }

  protected async subpaths(place: Place): Promise<string[]> {
    return (await this.#send<string[]>(['HKEYS', this.#key(place, 'lengths')])).filter(Boolean);
  }

  protected async remove(place: Place): Promise<void> {
    const subpaths = place.subpath ? [] : await this.subpaths(place);
    await this.#run('remove', place, [place.session, place.subpath], subpaths);
  }

  protected claim(place: Place, token: string, abandoned = ''): Promise<string> {
    return this.#run('claim', place, [token, `${this.leaseMs}`, abandoned]);
  }

  protected async renew(place: Place, token: string): Promise<boolean> {
    return (await this.#run('renew', place, [token, `${this.leaseMs}`])) === 1;
  }

  protected async release(place: Place, token: string): Promise<boolean> {
    return (await this.#run('release', place, [token])) === 1;
  }

  /** The braces keep a project's keys in one slot of a cluster. */
  #key({ project, session }: Place, kind: string): string {
    return `${this.#prefix}v1:{${project}}:${kind}${session && `:${session}`}`;
  }

  #logKey(place: Place): string {
    return this.#key(place, 'log') + (place.subpath && `:${place.subpath}`);
  }

  #run<T>(script: keyof typeof SCRIPTS, place: Place, args: string[], subpaths: string[] = []): Promise<T> {
    const keys = [
      this.#key(place, 'lease'),
      this.#key(place, 'lengths'),
      this.#key({ ...place, session: '' }, 'sessions'),
      ...[place.subpath, ...subpaths].map((subpath) => this.#logKey({ ...place, subpath })),
    ];
    return this.#send(['EVAL', SCRIPTS[script], `${keys.length}`, ...keys, ...args], sizeOf(args));
  }

  async #send<T>(words: string[], bytes?: number | 'unknown'): Promise<T> {
    const client = this.#client;
    // ioredis takes the arguments as one list too, however long, and finds the keys of lower-case commands.
    const send = () =>
      'call' in client ? client.call(`${words[0]}`.toLowerCase(), words.slice(1) as never) : client.sendCommand(words);
    try {
      return (await this.timed(send, bytes)) as T;
    } catch (error) {
      throw outages.get(client) ?? error;
    }
  }
}
