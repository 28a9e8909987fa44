import { createHash, type Hash, randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { namesIn } from '../../base/fs/files.ts';
import { logSwallowed } from '../../base/logger.ts';
import type { ToolDetails } from '../../protocol/messages.ts';
import { endsOf, type LossMode, type Projection, referenceTo } from '../../protocol/projection.ts';
import { folded, itemsOf, sampled } from './condense.ts';

const MAX_SAVED_BYTES = 256 * 1024 * 1024;
const KEEP_SAVED_MS = 7 * 24 * 3_600_000;
/** Bytes beyond the limit for the notes that a tool adds to output that it has bounded itself. */
const NOTE_BYTES = 500;
/** A policy works on a whole output, so under one this much is held in memory. */
const HELD_BYTES = 8 * 1024 * 1024;

/** Where the whole of a shortened text is, and what it was. */
export type Saved = Pick<ToolDetails, 'outputFile' | 'loss'>;

export interface OutputLimit {
  bytes: number;
  /** In place of a search tool's own limit. */
  rows?: number;
  /** The session's own, in place of keeping both ends. */
  policy?: Projection;
  /** Where the whole of a longer text is saved. */
  folder: string;
}

/** What a tool that cuts its own output is to cut it to. */
export const holding = (limit: OutputLimit): OutputLimit => (limit.policy ? { ...limit, bytes: HELD_BYTES } : limit);

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;

/** At most `bytes` from the start of `text`, cut between characters. */
export function headOf(text: string, bytes: number): string {
  const buffer = Buffer.from(text.slice(0, bytes + 1));
  let end = bytes;
  while (isContinuation(buffer[end])) end--;
  return buffer.toString('utf8', 0, end);
}

/** At most `bytes` from the end of `text`, cut between characters. */
export function tailOf(text: string, bytes: number): string {
  const buffer = Buffer.from(text.slice(-bytes - 1));
  let start = Math.max(0, buffer.length - bytes);
  while (isContinuation(buffer[start])) start++;
  return buffer.toString('utf8', start);
}

export function clip(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const half = Math.floor(bytes / 2);
  return `${headOf(text, half)}\n[… shortened …]\n${tailOf(text, half)}`;
}

/** The whole of an output that is shortened, in a file. */
export class SpillFile {
  bytes = 0;
  #file: string | undefined;
  #hash: Hash | undefined;
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  add(text: string): void {
    const isFirst = !this.#hash;
    if (isFirst) this.#file = join(this.#folder, `${randomUUID().slice(0, 8)}.txt`);
    this.#hash ??= createHash('sha256');
    this.#hash.update(text);
    try {
      if (isFirst) mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      if (this.#file && this.bytes < MAX_SAVED_BYTES) appendFileSync(this.#file, text, { mode: 0o600 });
    } catch (error) {
      logSwallowed('write a spill file', error);
      // A full disk must not fail the command; `whereabouts` says that the rest is gone.
      this.#file = undefined;
    }
    this.bytes += Buffer.byteLength(text);
  }

  /** Empty until something is added. */
  get saved(): Saved {
    const sha256 = this.#hash?.copy().digest('hex');
    return sha256 ? { outputFile: this.#file, loss: { mode: 'head_tail', bytes: this.bytes, sha256 } } : {};
  }

  get whereabouts(): string {
    const extent = this.bytes > MAX_SAVED_BYTES ? 'The first 256 MiB are' : 'The whole output is';
    return this.#file ? `${extent} in ${this.#file}; use read or grep on it.` : 'They could not be saved.';
  }
}

/** Collects text of any length in bounded memory: both ends are kept, and the whole goes to a file. */
export class Excerpt {
  readonly #limit: number;
  readonly #spill: SpillFile;
  #head: string | undefined;
  #tail = '';
  #bytes = 0;

  constructor({ bytes, folder }: OutputLimit) {
    this.#limit = bytes;
    this.#spill = new SpillFile(folder);
  }

  add(text: string): this {
    this.#bytes += Buffer.byteLength(text);
    this.#tail += text;
    if (this.#bytes <= this.#limit) return this;
    this.#spill.add(this.#head === undefined ? this.#tail : text);
    this.#head ??= headOf(this.#tail, Math.floor(this.#limit * 0.4));
    this.#tail = this.#tail.slice(-this.#limit);
    return this;
  }

  finish(): Saved & { text: string } {
    if (this.#head === undefined) return { text: this.#tail };
    // Cuts fall on line ends where lines are of ordinary length.
    const head = this.#head.replace(/\n[^\n]{0,200}$/, '');
    const tail = tailOf(this.#tail, Math.floor(this.#limit * 0.5)).replace(/^[^\n]{0,200}\n(?=.)/s, '');
    const omitted = this.#bytes - Buffer.byteLength(head + tail);
    return {
      text: `${head}\n[… ${omitted} bytes left out. ${this.#spill.whereabouts}]\n${tail}`,
      ...this.#spill.saved,
    };
  }
}

/** Brings a result's text within the limit. `earlier` is what its tool has saved already, if it has. */
export function shorten(text: string, limit: OutputLimit, earlier: Saved = {}): Saved & { text: string } {
  const { outputFile, loss } = earlier;
  if (limit.policy) return project(text, limit.policy, limit.folder, earlier);
  const excerpt = new Excerpt({ ...limit, bytes: limit.bytes + NOTE_BYTES }).add(text).finish();
  return loss ? { ...excerpt, outputFile, loss } : excerpt;
}

/** Samples a JSON array that is too large, folds repeated lines, and then cuts. The same text gives the same result. */
function project(original: string, policy: Projection, folder: string, earlier: Saved): Saved & { text: string } {
  const { maxOutputBytes, structuredSampleItems, foldRepeatedLines, repeatedLineThreshold } = policy;
  const fits = (text: string) => Buffer.byteLength(text) <= maxOutputBytes;
  const items = structuredSampleItems > 0 && !fits(original) ? itemsOf(original) : [];
  const isSampled = items.length > structuredSampleItems;
  let text = foldRepeatedLines && !isSampled ? folded(original, repeatedLineThreshold) : original;
  if (!isSampled && text === original && fits(text)) return { text };

  const { bytes, sha256 } = earlier.loss ?? { bytes: Buffer.byteLength(original), sha256: digestOf(original) };
  const outputFile = earlier.loss ? earlier.outputFile : saveAs(join(folder, `${sha256.slice(0, 16)}.txt`), original);
  const reference = outputFile && referenceTo(outputFile);
  if (isSampled) text = sampled(items, structuredSampleItems, reference);
  let mode: LossMode = earlier.loss ? 'composite' : 'deterministic_transform';
  if (!fits(text)) {
    const [headBytes, tailBytes] = endsOf(policy);
    const head = headOf(text, headBytes);
    const tail = tailOf(text, tailBytes);
    const rest = reference
      ? `The whole output is at ${reference}; use read or grep on it.`
      : 'They could not be saved.';
    mode = text !== original ? 'composite' : tailBytes > 0 ? 'head_tail' : 'bounded_preview';
    text = `${head}\n[… ${bytes - Buffer.byteLength(head + tail)} bytes left out. ${rest}]${tail && `\n${tail}`}`;
  }
  return { text, outputFile, loss: { mode, bytes, sha256 } };
}

function saveAs(file: string, text: string): string | undefined {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeAtomically(file, text, { mode: 0o600, flush: false });
    return file;
  } catch (error) {
    logSwallowed('write a spill file', error);
    // A full disk must not fail the call; the marker says that the rest is gone.
    return undefined;
  }
}

/** Removes a session's output folder if it is empty, and those of all sessions that have been idle for a week. */
export function pruneSavedOutput(folder: string): void {
  const parent = dirname(folder);
  for (const path of namesIn(parent).map((name) => join(parent, name))) {
    const age = Date.now() - (ifExists(() => statSync(path))?.mtimeMs ?? 0);
    const unused = path === folder && readdirSync(path).length === 0;
    if (unused || age > KEEP_SAVED_MS) rmSync(path, { recursive: true, force: true });
  }
}
