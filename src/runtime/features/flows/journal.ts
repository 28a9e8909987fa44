import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { A3sError, ifExists } from '../../base/errors.ts';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { tryLease } from '../../base/fs/lease.ts';
import type { Outcome } from './steps.ts';

const FORMAT = 'a3s.flow-journal.v1';
const KEEP_MS = 30 * 24 * 3_600_000;

type Entry =
  /** The step is about to do something that may change anything. */
  | { type: 'changing'; key: string; label: string }
  | { type: 'finished'; key: string; outcome: Outcome; at: number }
  /** The step is to be run again. */
  | { type: 'void'; key: string };

/** A flow's write-ahead log: a header, then a line for each entry, fsynced before anything follows from it. */
export class Journal {
  readonly finished = new Map<string, { outcome: Outcome; at: number; order: number }>();
  /** The labels of steps that may have changed something and have not reported. */
  readonly open = new Map<string, string>();
  began = Date.now();
  readonly #path: string;
  readonly #release: () => void;
  readonly #file: number;
  #entries = 0;

  constructor(folder: string, id: string, fresh: boolean) {
    this.#path = join(folder, `${id}.jsonl`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#release = lease(join(folder, 'leases'), id);
    try {
      const bytes = fresh ? undefined : ifExists(() => readFileSync(this.#path));
      if (bytes) this.#load(bytes);
      else writeAtomically(this.#path, `${JSON.stringify({ format: FORMAT, began: this.began })}\n`, { mode: 0o600 });
      this.#file = openSync(this.#path, 'a');
    } catch (error) {
      this.#release();
      throw error;
    }
    for (const name of readdirSync(folder).filter((each) => each.endsWith('.jsonl'))) {
      const path = join(folder, name);
      const age = Date.now() - (ifExists(() => statSync(path))?.mtimeMs ?? 0);
      if (age > KEEP_MS && path !== this.#path) rmSync(path, { force: true });
    }
  }

  append(entry: Entry): void {
    try {
      writeFileSync(this.#file, `${JSON.stringify(entry)}\n`);
      fsyncSync(this.#file);
    } catch (error) {
      const message = `The flow's journal cannot be written: ${A3sError.from(error).message}`;
      throw new A3sError('PERSISTENCE_FAILED', message, `Make room for ${this.#path}, and run the flow again.`);
    }
    this.#apply(entry);
  }

  /** Once the flow is done, nothing is left to go on from. */
  close(isDone: boolean): void {
    closeSync(this.#file);
    if (isDone || this.#entries === 0) rmSync(this.#path, { force: true });
    this.#release();
  }

  #apply(entry: Entry): void {
    const order = this.#entries++;
    this.open.delete(entry.key);
    this.finished.delete(entry.key);
    if (entry.type === 'changing') this.open.set(entry.key, entry.label);
    if (entry.type === 'finished') this.finished.set(entry.key, { outcome: entry.outcome, at: entry.at, order });
  }

  #load(bytes: Buffer): void {
    // A crash can leave half a line. Nothing has followed from it.
    const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    try {
      const [header, ...entries] = whole
        .toString()
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
      if (header.format !== FORMAT) throw new Error('another format');
      this.began = header.began;
      for (const entry of entries) this.#apply(entry);
    } catch (cause) {
      const message = `The flow's journal ${this.#path} is damaged, or from a later a3s.`;
      throw new A3sError('SESSION_CORRUPT', message, 'Start the flow afresh; that repeats its steps.', { cause });
    }
    truncateSync(this.#path, whole.length);
  }
}

function lease(folder: string, id: string): () => void {
  const release = tryLease(folder, id);
  if (release) return release;
  throw new A3sError(
    'SESSION_LOCKED',
    'This flow is already running here with these inputs.',
    'Wait for it, or stop it.',
  );
}
