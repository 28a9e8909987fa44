import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { ifExists } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { namesIn } from '../../base/fs/files.ts';
import { logSwallowed } from '../../base/logger.ts';
import { cosine, type Vector } from './vector.ts';

const KEY_BYTES = 16;
const CHECKSUM_BYTES = 4;
const PROBE_KEY = '0'.repeat(2 * KEY_BYTES);
/** One model's answers differ a little with the hardware and the batch. */
const SAME_MODEL = 0.99;
const UNUSED_MS = 30 * 24 * 3600_000;

export const cacheKeyOf = (text: string): string => digestOf(text).slice(0, 2 * KEY_BYTES);

/**
 * Vectors by the digest of their text, in a file of records: the key, the vector and a CRC-32. Instances append without
 * a lock, and a record that is lost or damaged is only embedded again.
 */
export class VectorCache {
  readonly #path: string;
  readonly #probe: Vector;
  readonly #vectors = new Map<string, Vector>();

  /** `probe` is the model's vector of a fixed text. It tells when another model has been put behind the same name. */
  constructor(path: string, probe: Vector) {
    this.#path = path;
    this.#probe = probe;
    this.#onDisk(() => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      if (this.#load()) utimesSync(path, new Date(), new Date());
      else this.#rewrite();
      for (const other of namesIn(dirname(path)).map((name) => join(dirname(path), name)))
        if (Date.now() - statSync(other).mtimeMs > UNUSED_MS) rmSync(other, { force: true });
    });
  }

  get size(): number {
    return this.#vectors.size;
  }

  get(key: string): Vector | undefined {
    return this.#vectors.get(key);
  }

  add(entries: [string, Vector][]): void {
    for (const [key, vector] of entries) this.#vectors.set(key, vector);
    this.#onDisk(() => appendFileSync(this.#path, Buffer.concat(entries.map(recordOf)), { mode: 0o600 }));
  }

  keepOnly(keys: Set<string>): void {
    const { size } = this;
    for (const key of this.#vectors.keys()) if (!keys.has(key)) this.#vectors.delete(key);
    if (this.size < size) this.#onDisk(() => this.#rewrite());
  }

  /** Gives false unless the whole file was good. */
  #load(): boolean {
    const bytes = ifExists(() => readFileSync(this.#path)) ?? Buffer.alloc(0);
    const { length } = this.#probe;
    const recordBytes = KEY_BYTES + length + CHECKSUM_BYTES;
    let at = 0;
    for (; at + recordBytes <= bytes.length; at += recordBytes) {
      const end = at + KEY_BYTES + length;
      if (crc32(bytes.subarray(at, end)) !== bytes.readUInt32LE(end)) return false;
      const key = bytes.toString('hex', at, at + KEY_BYTES);
      const vector = new Int8Array(bytes.buffer, bytes.byteOffset + at + KEY_BYTES, length);
      if (at > 0) this.#vectors.set(key, vector);
      else if (key !== PROBE_KEY || cosine(vector, this.#probe) < SAME_MODEL) return false;
    }
    return at > 0 && at === bytes.length;
  }

  #rewrite(): void {
    const records = [recordOf([PROBE_KEY, this.#probe]), ...Array.from(this.#vectors, recordOf)];
    writeAtomically(this.#path, Buffer.concat(records), { mode: 0o600, flush: false });
  }

  /** Search works without the disk. */
  #onDisk(work: () => void): void {
    try {
      work();
    } catch (error) {
      logSwallowed('use the cache of vectors', error);
    }
  }
}

function recordOf([key, vector]: [string, Vector]): Buffer {
  const record = Buffer.alloc(KEY_BYTES + vector.length + CHECKSUM_BYTES);
  record.write(key, 'hex');
  record.set(vector, KEY_BYTES);
  record.writeUInt32LE(crc32(record.subarray(0, -CHECKSUM_BYTES)), record.length - CHECKSUM_BYTES);
  return record;
}
