import { randomUUID } from 'node:crypto';
import { A3sError } from '../../../base/errors.ts';
import type { SessionListing } from '../../../protocol/session-store.ts';
import {
  type Bucket,
  type BucketOptions,
  checkBucketOptions,
  inParallel,
  type Listed,
  type ListQuery,
  listAll,
  openBucket,
} from '../../s3/bucket.ts';
import { type Place, type RemoteOptions, RemoteSessionStore, sessionOf, sizeOf } from './remote.ts';

export interface S3StoreOptions extends BucketOptions, RemoteOptions {}

/** How many parts one object holds. A log of 100,000 parts is read in about 130 requests. */
const SPANS = [1024, 32, 1];
const MAX_PACK_BYTES = 32 * 1024 * 1024;
/** Parts count down from here, so that a listing starts with the newest. */
const LAST = 9_999_999_999;
/** S3 tells times in whole seconds. */
const CLOCK_STEP_MS = 1000;
const MAX_TAILS = 10_000;

const headerFor = (count: number): string => `{"format":1,"entries":${count}}`;
const objectOf = (lines: string[]): Buffer =>
  Buffer.from(`${headerFor(lines.length)}\n${lines.map((line) => `${line}\n`).join('')}`);
/** A part without entries. It takes the number that a former writer would use next. */
const FENCE = objectOf([]);

interface Lease {
  token: string;
  etag: string;
  isRunning: boolean;
}

/**
 * An object for each append, numbered without gaps and written only if its number is free. Packs repeat runs
 * of parts for quick loading, and can be deleted at any time.
 */
export class S3SessionStore extends RemoteSessionStore {
  readonly #options: S3StoreOptions;
  readonly #root: string;
  #bucket: Promise<Bucket> | undefined;
  #honoursConditions = false;
  /** The last part that was written under a lease, by token and folder. */
  readonly #tails = new Map<string, number>();
  readonly #packing = new Map<string, Promise<unknown>>();

  constructor(options: S3StoreOptions) {
    super('S3', options ?? {});
    this.#root = `${checkBucketOptions('The S3 store', options)}v1/`;
    this.#options = options;
  }

  protected async write(place: Place, lines: string[], token?: string): Promise<boolean> {
    const id = `${token} ${this.#folder(place)}`;
    for (let tail = this.#tails.get(id); ; tail = undefined) {
      const number = (tail ?? (await this.#tail(place))) + 1;
      // Whoever takes the lease after this check puts a fence at `number`, or finds this part there.
      const lease = await this.#lease(place);
      if (token ? lease?.token !== token : lease?.isRunning) return false;
      this.#tails.delete(id);
      if (!(await this.#put(this.#keyOf(place, number, 1), objectOf(lines), null))) continue;
      if (this.#tails.size >= MAX_TAILS) this.#tails.clear();
      if (token) this.#tails.set(id, number);
      this.#packUpTo(place, number);
      return true;
    }
  }

  protected async read(place: Place): Promise<string[]> {
    return this.#readRange(place, 0, await this.#tail(place), SPANS);
  }

  protected async sessions(project: string): Promise<SessionListing[]> {
    const listings = await inParallel(await this.#namesIn(`${this.#root}${project}/`), async (session) => {
      const newest = await this.#newest({ project, session, subpath: '' }, FENCE.length);
      return newest ? { sessionId: session, mtime: newest.mtime } : [];
    });
    return listings.flat();
  }

  protected async subpaths(place: Place): Promise<string[]> {
    const names = await this.#namesIn(`${this.#root}${sessionOf(place)}/sub/`);
    // Some servers go on listing a folder that is empty.
    return (
      await inParallel(names, async (subpath) => ((await this.#tail({ ...place, subpath })) ? subpath : []))
    ).flat();
  }

  protected async remove(place: Place): Promise<void> {
    await this.#packing.get(sessionOf(place));
    const prefix = place.subpath ? this.#folder(place) : `${this.#root}${sessionOf(place)}/`;
    const keys: string[] = [];
    for await (const { key } of this.#list({ prefix })) if (key !== this.#leaseKey(place)) keys.push(key);
    // Packs go first: one that outlived its parts would be read into a later session with this id.
    for (const isPack of [true, false]) {
      const some = keys.filter((key) => key.slice(prefix.length).includes('packs/') === isPack);
      await inParallel(some, (key) => this.#request((bucket, signal) => bucket.delete(key, undefined, signal)));
    }
    this.#tails.clear();
  }

  protected async claim(place: Place, token: string, abandoned?: string): Promise<string> {
    let lease = await this.#lease(place);
    let isTakeover = false;
    while (lease?.token !== token) {
      if (lease?.isRunning && lease.token !== abandoned) return lease.token;
      const etag = lease?.etag ?? null;
      isTakeover ||= etag !== null;
      try {
        if (await this.#putLease(place, token, etag)) break;
        lease = await this.#lease(place);
      } catch (error) {
        // SeaweedFS keeps the losers of a race waiting for many seconds, though the winner can be read.
        lease = await this.#lease(place).catch(() => Promise.reject(error));
        if (!lease || lease.etag === etag) throw error;
      }
    }
    this.#honoursConditions ||= !(await this.#putLease(place, token, null));
    if (!this.#honoursConditions) {
      const next = 'Use a server that honours If-None-Match and If-Match on PUT.';
      throw new A3sError(
        'PERSISTENCE_FAILED',
        'This S3 server ignores conditions, so sessions would not be safe.',
        next,
      );
    }
    if (isTakeover)
      await inParallel(['', ...(await this.subpaths(place))], (subpath) => this.#fence({ ...place, subpath }));
    return token;
  }

  protected async renew(place: Place, token: string): Promise<boolean> {
    const lease = await this.#lease(place);
    if (lease?.token !== token) return false;
    // If this loses a race, the next renewal learns to whom.
    await this.#putLease(place, token, lease.etag);
    return true;
  }

  protected async release(place: Place, token: string): Promise<boolean> {
    await this.#packing.get(sessionOf(place));
    const lease = await this.#lease(place);
    return (
      lease?.token === token &&
      this.#request((bucket, signal) => bucket.delete(this.#leaseKey(place), lease.etag, signal))
    );
  }

  async #fence(place: Place): Promise<void> {
    let number: number;
    do number = (await this.#tail(place)) + 1;
    while (!(await this.#put(this.#keyOf(place, number, 1), FENCE, null)));
    this.#packUpTo(place, number);
  }

  /** The parts after `start` up to `end`, from the largest objects that hold them. */
  async #readRange(place: Place, start: number, end: number, spans: number[]): Promise<string[]> {
    const pieces: [last: number, span: number][] = [];
    for (const span of spans) for (; start + span <= end; start += span) pieces.push([start + span, span]);
    const read = await inParallel(pieces, async ([last, span]) => {
      const key = this.#keyOf(place, last, span);
      const object = await this.#request((bucket, signal) => bucket.get(key, signal), 'unknown');
      if (!object && span > 1) return this.#readRange(place, last - span, last, spans.slice(spans.indexOf(span) + 1));
      if (!object) throw this.damaged(place, `${key} is missing`);
      const [header, ...lines] = `${object.bytes}`.trimEnd().split(/\r?\n/);
      if (header?.trim() === headerFor(lines.length)) return lines;
      throw this.damaged(place, `${key} is cut short, or is not in format 1`);
    });
    return read.flat();
  }

  /** Behind the append, so that it costs the run nothing. A pack that fails is only a slower load. */
  #packUpTo(place: Place, last: number): void {
    const spans = SPANS.filter((span) => span > 1 && last % span === 0).reverse();
    if (spans.length === 0) return;
    const id = sessionOf(place);
    const pack = async () => {
      for (const span of spans) {
        const lines = await this.#readRange(place, last - span, last, SPANS.slice(SPANS.indexOf(span) + 1));
        if (sizeOf(lines) <= MAX_PACK_BYTES) await this.#put(this.#keyOf(place, last, span), objectOf(lines));
      }
    };
    const forget = () => this.#packing.get(id) === packing && this.#packing.delete(id);
    const packing: Promise<unknown> = Promise.resolve(this.#packing.get(id)).then(pack).then(forget, forget);
    this.#packing.set(id, packing);
  }

  async #tail(place: Place): Promise<number> {
    const newest = await this.#newest(place, -1);
    return newest ? LAST - Number.parseInt(newest.key.slice(newest.key.lastIndexOf('/') + 1), 10) : 0;
  }

  async #newest(place: Place, largerThan: number): Promise<Listed | undefined> {
    for await (const item of this.#list({ prefix: `${this.#folder(place)}parts/`, pageSize: 2 }))
      if (/\/\d{10}\.jsonl$/.test(item.key) && item.size > largerThan) return item;
    return undefined;
  }

  async #namesIn(prefix: string): Promise<string[]> {
    const names: string[] = [];
    for await (const { key } of this.#list({ prefix, shallow: true }))
      if (key.endsWith('/') && key !== prefix) names.push(key.slice(prefix.length, -1));
    return names;
  }

  async #lease(place: Place): Promise<Lease | undefined> {
    const object = await this.#request((bucket, signal) => bucket.get(this.#leaseKey(place), signal));
    if (!object) return undefined;
    const [, token = '', ms = this.leaseMs] = /"token":"(.+?)","ms":(\d+)/.exec(`${object.bytes}`) ?? [];
    return { token, etag: object.etag, isRunning: object.age < Number(ms) + CLOCK_STEP_MS };
  }

  /** The nonce gives each renewal an ETag of its own. */
  #putLease(place: Place, token: string, expected: string | null): Promise<string | undefined> {
    const lease = { format: 1, token, ms: this.leaseMs, nonce: randomUUID() };
    return this.#put(this.#leaseKey(place), Buffer.from(JSON.stringify(lease)), expected);
  }

  #leaseKey(place: Place): string {
    return `${this.#root}${sessionOf(place)}/lease.json`;
  }

  #folder(place: Place): string {
    return `${this.#root}${sessionOf(place)}/${place.subpath ? `sub/${place.subpath}` : 'main'}/`;
  }

  #keyOf(place: Place, last: number, span: number): string {
    return `${this.#folder(place)}${span === 1 ? `parts/${LAST - last}` : `packs/${last - span + 1}-${last}`}.jsonl`;
  }

  #put(key: string, bytes: Buffer, expected?: string | null): Promise<string | undefined> {
    return this.#request((bucket, signal) => bucket.put(key, bytes, { expected }, signal), bytes.length);
  }

  #list(query: ListQuery): AsyncGenerator<Listed> {
    return listAll(query, (request) => this.#request(request));
  }

  async #request<T>(
    request: (bucket: Bucket, signal: AbortSignal) => Promise<T>,
    bytes?: number | 'unknown',
  ): Promise<T> {
    this.#bucket ??= openBucket(this.#options);
    const bucket = await this.#bucket;
    return this.timed((signal) => request(bucket, signal), bytes);
  }
}
