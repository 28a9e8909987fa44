import { basename, dirname, join, posix } from 'node:path';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError, systemCode } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { logSwallowed } from '../../base/logger.ts';
import { slashed } from '../../base/platform.ts';
import { hasSecretName } from '../../permissions/secrets/names.ts';
import type { Change, FileSnapshot } from '../../workspace/edit/change.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import type { Found, InstructionFile, Located, Search, Workspace } from '../../workspace/workspace.ts';
import type { Disk, LocalWorkspace } from '../local/workspace.ts';
import { type S3Workspace, S3WorkspaceBackend, type S3WorkspaceOptions } from './backend.ts';
import { type Bucket, type Credentials, type Listed, listAll, openBucket, type StoredObject } from './bucket.ts';

const DEFAULTS = { maxReadBytes: 10 * 1024 * 1024, timeoutMs: 60_000, maxSearchItems: 2000 };
const MAX_LISTED = 100_000;
const MAX_KEY_BYTES = 1024;
const TOP_LEVEL_SHOWN = 40;
/** SeaweedFS serves a folder as an empty object with this ETag. */
const FOLDER_ETAG = '""';
/** A listing is XML, which has no control characters. Some servers read `\` as `/`, which would get past the rules. */
const UNSAFE = /[\p{Cc}\\]/u;
/** They would run a program, or touch a file on this machine. */
const LOCAL_TOOLS = /^(bash|process|git|download|code_(symbols|navigation|diagnostics)|mcp__use_\w+)$/;
const SEARCH_TOOLS = ['grep', 'glob', 'search'];
const UNSUPPORTED = {
  shell: { message: 'The workspace is a bucket: there is no shell, and no local file.' },
  checks: { message: 'No check can run on a bucket.' },
  undo: { message: 'Changes to a bucket cannot be undone.', suggestion: "Use the bucket's versioning." },
  localPaths: { message: 'the workspace is a bucket' },
  fileTypes: { message: 'type does not work on a bucket.', suggestion: 'Use include.' },
};

export interface BucketEntry extends Omit<Listed, 'key'> {
  path: string;
  name: string;
  isFolder: boolean;
}

const failure = (message: string, next?: string) => new A3sError('TOOL_FAILED', message, next);

/**
 * The files of a session on a bucket. An object's path is the one that it would have in the placeholder folder `root`.
 * Long output is saved on this machine, and `local` serves it.
 */
export class BucketWorkspace implements Workspace {
  readonly unsupported = UNSUPPORTED;
  readonly conflictCode = 'VERSION_CONFLICT';
  readonly address: string;
  readonly limits: typeof DEFAULTS;
  /** The size and time of what the latest search found, by path. */
  readonly found = new Map<string, BucketEntry>();
  readonly #options: S3WorkspaceOptions;
  readonly #root: string;
  readonly #disk: Disk;
  readonly #local: LocalWorkspace;
  readonly #versions = new WeakMap<FileSnapshot, StoredObject>();
  #bucket: Promise<Bucket> | undefined;

  constructor(given: S3Workspace, disk: Disk, local: LocalWorkspace) {
    const options = S3WorkspaceBackend.optionsOf(given);
    const {
      maxReadBytes = DEFAULTS.maxReadBytes,
      timeoutMs = DEFAULTS.timeoutMs,
      maxSearchItems = DEFAULTS.maxSearchItems,
    } = options;
    this.address = `s3://${options.bucket}/${options.prefix}`;
    this.limits = { maxReadBytes, timeoutMs, maxSearchItems };
    this.#options = options;
    this.#root = disk.root;
    this.#disk = disk;
    this.#local = local;
    const { secretAccessKey, sessionToken } = (options.client ?? options) as Partial<Credentials>;
    disk.secrets.learn([secretAccessKey, sessionToken]);
  }

  whyUnavailable(tool: string): string | undefined {
    if (LOCAL_TOOLS.test(tool)) return UNSUPPORTED.shell.message;
    const isOff = SEARCH_TOOLS.includes(tool) && !this.#options.searchEnabled;
    return isOff ? 'Searching this bucket is turned off (searchEnabled). Use ls and read.' : undefined;
  }

  #holds(path: string): boolean {
    return contains(this.#root, path);
  }

  locate(given: string, isNew?: boolean): Located {
    if (contains(this.#disk.boundary.outputFolder, this.#local.expand(given))) return this.#local.locate(given, isNew);
    const start = [this.address, `${this.#root}/`].find((each) => `${given}/`.startsWith(each));
    const spelled = slashed(start ? `./${given.slice(start.length)}` : given);
    const name = posix.normalize(spelled).replace(/(.)\/$/, '$1');
    const path = join(this.#root, name);
    if (/^(\/|s3:\/|~(\/|$))/.test(spelled) || !this.#holds(path))
      throw failure(`${given} is outside the workspace, which is ${this.address}.`, 'Give a path relative to it.');
    if (UNSAFE.test(name) || !name.isWellFormed() || Buffer.byteLength(this.#keyOf(path)) > MAX_KEY_BYTES)
      throw failure(`A key takes up to ${MAX_KEY_BYTES} bytes, and no backslash or control character.`);
    // Its content cannot decide, as nothing is fetched before policy agrees.
    if (hasSecretName(path)) this.#disk.files.carried.add(path);
    return { path, name };
  }

  async open(target: Located, signal: AbortSignal) {
    if (!this.#holds(target.path)) return this.#local.open(target);
    return target.path === this.#root ? undefined : (await this.snapshot(target, signal)).bytes;
  }

  async read(path: string, signal?: AbortSignal): Promise<Buffer | undefined> {
    return this.#holds(path) ? (await this.fetch(path, signal))?.bytes : this.#local.read(path);
  }

  async snapshot({ path, name }: Located, signal?: AbortSignal): Promise<FileSnapshot> {
    if (!this.#holds(path)) return this.#local.snapshot({ path, name });
    const object = path === this.#root ? undefined : await this.fetch(path, signal);
    if (path === this.#root || object?.etag === FOLDER_ETAG)
      throw failure(`${name} is not a regular file.`, 'Use ls to list a folder.');
    if (!object) return { path, name };
    const { bytes } = object;
    if (!bytes) throw failure(`${name} is larger than the ${this.limits.maxReadBytes} bytes of maxReadBytes.`);
    const snapshot = { path, name, bytes, decoded: await decodeText(bytes) };
    this.#versions.set(snapshot, object);
    return snapshot;
  }

  fetch(path: string, signal?: AbortSignal): Promise<StoredObject | undefined> {
    return this.#request((bucket, stop) => bucket.get(this.#keyOf(path), stop, this.limits.maxReadBytes), signal);
  }

  /** Each write is conditional on the ETag that was read. If one fails, those before it are rolled back. Nothing interrupts it. */
  async commit(changes: Change[]): Promise<void> {
    // Comparing ETags first spares most rollbacks, and guards a delete on servers that put no condition on one.
    for (const { before } of changes) {
      if ((await this.fetch(before.path))?.etag !== this.#versions.get(before)?.etag) throw conflict(before.name);
      if (!before.bytes) await this.#refuseFileAbove(before);
    }
    const done: [FileSnapshot, string | null][] = [];
    for (const { before, after } of changes) {
      try {
        done.unshift([before, await this.#replace(before, after, this.#versions.get(before)?.etag ?? null)]);
      } catch (error) {
        const stuck: string[] = [];
        for (const [each, etag] of done)
          await this.#replace(each, each.bytes, etag).catch((cause) => {
            logSwallowed('roll back a write to the bucket', cause);
            stuck.push(each.name);
          });
        const { code, message } = A3sError.from(error);
        if (code === 'VERSION_CONFLICT' && stuck.length === 0) throw error;
        const cause =
          code === 'VERSION_CONFLICT'
            ? `${before.name} was changed by someone else.`
            : `${message} ${before.name} may or may not have changed.`;
        throw failure(
          stuck.length > 0 ? `${cause} The changes to ${stuck.join(', ')} stay.` : cause,
          'Read before you go on.',
        );
      }
    }
    this.#disk.checkpoints.noteElsewhere(changes);
  }

  async list(path: string, signal: AbortSignal) {
    if (!this.#holds(path)) return this.#local.list(path);
    const entries = [];
    for await (const each of this.entries(path, false, signal)) entries.push({ ...each, name: basename(each.name) });
    return entries.length > 0 || path === this.#root ? entries : undefined;
  }

  async search(search: Search & { given: string }, signal: AbortSignal): Promise<Found> {
    if (!this.#holds(search.target.path)) return this.#local.search(search, signal);
    return (await import('./search.ts')).searchBucket(search, this, this.#disk, signal);
  }

  stat(path: string) {
    const found = this.found.get(path);
    return found ? { size: found.size, mtimeMs: found.mtime } : this.#local.stat(path);
  }

  async notFound(given: string): Promise<A3sError> {
    const { path, name } = this.locate(given);
    return this.#holds(path) ? failure(`${name} does not exist.`, 'Use ls to find it.') : this.#local.notFound(given);
  }

  async suggest(): Promise<undefined> {}

  /** What lies in a folder, or with `deep` all files below it. What the model may not see is left out. */
  async *entries(folder: string, deep: boolean, signal?: AbortSignal): AsyncGenerator<BucketEntry> {
    const prefix = folder === this.#root ? `${this.#options.prefix}` : `${this.#keyOf(folder)}/`;
    let count = 0;
    for await (const { key, size, mtime } of listAll({ prefix, shallow: !deep }, (request) =>
      this.#request(request, signal),
    )) {
      if (++count > MAX_LISTED) throw failure(`There are over ${MAX_LISTED} objects there.`, 'Narrow the path.');
      const isFolder = key.endsWith('/');
      const name = key.slice(this.#options.prefix?.length, isFolder ? -1 : undefined);
      // No path leads to a key such as `a//b` or `../c`.
      if (key === prefix || (deep && isFolder) || /(^|\/)\.{0,2}(\/|$)/.test(name) || UNSAFE.test(name)) continue;
      const path = join(this.#root, name);
      if (hasSecretName(path)) this.#disk.files.carried.add(path);
      if (!this.#disk.files.withholds(path)) yield { path, name, size, mtime, isFolder };
    }
  }

  async overview(now: number): Promise<string> {
    const names: string[] = [];
    for await (const { name, isFolder } of this.entries(this.#root, false))
      if (names.push(isFolder ? `${name}/` : name) > TOP_LEVEL_SHOWN) break;
    return [
      `<workspace path=${JSON.stringify(this.address)}>`,
      `A bucket. Paths are relative to it. There is no shell, so nothing can be run. Date: ${new Date(now).toISOString().slice(0, 10)}.`,
      `Top level: ${names.slice(0, TOP_LEVEL_SHOWN).join(' ') || '(empty)'}${names.length > TOP_LEVEL_SHOWN ? ' …' : ''}`,
      '</workspace>',
    ].join('\n');
  }

  async instructions(): Promise<InstructionFile[]> {
    const paths = ['AGENTS.md', 'CLAUDE.md']
      .map((name) => join(this.#root, name))
      .filter((path) => !this.#disk.files.withholds(path));
    const files = await Promise.all(
      paths.map(async (path) => ({ path, text: (await this.textAt(path)).replace(/\r\n?/g, '\n').trim() })),
    );
    return files.filter(({ text }, n) => text && text !== files[n - 1]?.text);
  }

  /** Empty for an object that is missing, too large or binary. */
  async textAt(path: string, signal?: AbortSignal): Promise<string> {
    const bytes = await this.read(path, signal);
    return (bytes && (await decodeText(bytes))?.text) ?? '';
  }

  /** As a disk would. Some servers make a folder of that file, and no listing shows it again. */
  async #refuseFileAbove({ path, name }: FileSnapshot): Promise<void> {
    for (let above = dirname(path); above !== this.#root; above = dirname(above)) {
      const object = await this.fetch(above);
      if (object && object.etag !== FOLDER_ETAG)
        throw failure(
          `${name} cannot be made, as ${displayPath(this.#root, above)} is a file.`,
          'Choose another path.',
        );
    }
  }

  /** No bytes, and a `null` ETag, stand for no object. Gives the new ETag. */
  async #replace(file: FileSnapshot, bytes: Buffer | undefined, expected: string | null): Promise<string | null> {
    const key = this.#keyOf(file.path);
    const { attributes } = this.#versions.get(file) ?? {};
    const etag = await this.#request(async (bucket, signal) => {
      if (bytes) return bucket.put(key, bytes, { expected, attributes }, signal);
      return (await bucket.delete(key, expected ?? undefined, signal)) ? null : undefined;
    });
    if (etag !== undefined) return etag;
    // A client that repeats a request after losing its answer meets its own write.
    const now = await this.fetch(file.path);
    if (bytes ? now?.bytes?.equals(bytes) : !now) return now?.etag ?? null;
    throw conflict(file.name);
  }

  #keyOf(path: string): string {
    if (!this.#holds(path)) throw failure(`${path} is outside the workspace, which is ${this.address}.`);
    return this.#options.prefix + displayPath(this.#root, path);
  }

  async #request<T>(request: (bucket: Bucket, signal: AbortSignal) => Promise<T>, stop?: AbortSignal): Promise<T> {
    this.#bucket ??= openBucket(this.#options);
    const bucket = await this.#bucket;
    try {
      return await withTimeout(this.limits.timeoutMs, (late) =>
        request(bucket, stop ? AbortSignal.any([stop, late]) : late),
      );
    } catch (error) {
      const cause = (A3sError.from(error).message || `${systemCode(error)}`).replace(/\.$/, '');
      throw failure(
        `The bucket ${this.address} failed: ${cause}.`,
        'The user has to check its server and credentials.',
      );
    }
  }
}

const conflict = (name: string): A3sError =>
  new A3sError(
    'VERSION_CONFLICT',
    `${name} was changed by someone else (version_conflict). Nothing was written.`,
    'Read it again.',
  );
