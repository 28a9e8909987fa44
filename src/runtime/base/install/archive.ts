import { createReadStream, createWriteStream } from 'node:fs';
import { lstat, mkdir, open, readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline as connect } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { crc32, createGunzip, createInflateRaw } from 'node:zlib';
import { extract } from 'tar-stream';
import { isDiskFull } from '../errors.ts';
import { PackageError } from './error.ts';
import { DEFLATED, STORED, type ZipEntry, zipDirectory } from './zip.ts';

interface Entry {
  path: string;
  /** `other` is a symlink, a hard link, a device or the like. */
  kind: 'file' | 'folder' | 'other';
  mode: number;
  content(): AsyncIterable<Buffer>;
}

export interface UnpackOptions {
  /** How many leading folders to drop from each path. */
  strip?: number;
  /** The one folder that everything must be in. */
  within?: string;
  /** Which files to keep, by their path after `strip`. */
  keep?(path: string): boolean;
  maxBytes?: number;
  signal?: AbortSignal;
}

const MAX_ENTRIES = 100_000;
const FILE_TYPE = 0o170000;
const PLAIN_FILE = 0o100000;

/** Copies a folder, tar.gz or zip to `target`. Only plain files come out, and only below `target`. */
export async function unpack(source: string, target: string, options: UnpackOptions = {}): Promise<void> {
  const { strip = 0, within, keep, maxBytes = 2 ** 32, signal } = options;
  let bytes = 0;
  let count = 0;
  const limit = async function* (chunks: AsyncIterable<Buffer>) {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new Error(`it holds more than ${maxBytes / 2 ** 20} MiB`);
      yield chunk;
    }
  };
  try {
    for await (const { path, kind, mode, content } of await openEntries(source)) {
      checkCount(++count);
      const parts = partsOf(path);
      if (within && parts[0] !== within) throw leadsOut(path);
      const name = parts.slice(strip).join('/');
      if (kind === 'folder' || !name || keep?.(name) === false) continue;
      if (kind === 'other')
        throw new PackageError('path_escape', `${JSON.stringify(path)} is a link or a special file.`);
      await mkdir(dirname(join(target, name)), { recursive: true });
      const file = createWriteStream(join(target, name), { mode: mode & 0o100 ? 0o755 : 0o644 });
      await pipeline(content(), limit, file, { signal });
    }
  } catch (error) {
    if (error instanceof PackageError || isDiskFull(error)) throw error;
    throw new PackageError('archive_invalid', `${source} cannot be unpacked: ${(error as Error).message}.`);
  }
}

/** The names in a path inside a package. Throws if it could lead out of it (zip slip). */
export function partsOf(path: string): string[] {
  const parts = path.split(/[\\/]/).filter((part) => part && part !== '.');
  if (/^([\\/]|[a-z]:)/i.test(path) || parts.includes('..')) throw leadsOut(path);
  return parts;
}

const leadsOut = (path: string) => new PackageError('path_escape', `${JSON.stringify(path)} leads out of the package.`);

function checkCount(count: number): void {
  if (count > MAX_ENTRIES) throw new Error(`it holds more than ${MAX_ENTRIES} files`);
}

async function openEntries(source: string): Promise<AsyncIterable<Entry>> {
  const file = await open(source);
  try {
    if ((await file.stat()).isDirectory()) return folderEntries(source, '');
    const magic = (await file.read(Buffer.alloc(2), 0, 2, 0)).buffer.toString('latin1');
    if (magic === '\x1f\x8b') return tarEntries(source);
    if (magic === 'PK') return zipEntries(source);
    throw new Error('it is not a folder, a tar.gz or a zip');
  } finally {
    await file.close();
  }
}

async function* folderEntries(root: string, folder: string): AsyncIterable<Entry> {
  for (const name of await readdir(join(root, folder))) {
    if (name === '.git') continue;
    const path = join(folder, name);
    const stats = await lstat(join(root, path));
    const content = () => createReadStream(join(root, path));
    if (stats.isDirectory()) yield* folderEntries(root, path);
    else yield { path, kind: stats.isFile() ? 'file' : 'other', mode: stats.mode, content };
  }
}

async function* tarEntries(file: string): AsyncIterable<Entry> {
  // The option admits V7 archives, which have no magic. The package's types leave it out.
  const tar = extract({ allowUnknownFormat: true } as object);
  // A failure destroys `tar`, and so is thrown by the loop.
  connect(createReadStream(file), createGunzip({ chunkSize: 2 ** 18 }), tar as never, () => {});
  for await (const entry of tar) {
    const { name: path, type, mode } = entry.header;
    const kind = type === 'directory' ? 'folder' : type === 'file' ? 'file' : 'other';
    yield { path, kind, mode, content: () => entry as AsyncIterable<Buffer> };
    // The next entry comes only after this one's content, wanted or not.
    entry.resume();
  }
}

async function* zipEntries(file: string): AsyncIterable<Entry> {
  for (const entry of zipDirectory(await readFile(file), checkCount)) {
    const { name: path, mode } = entry;
    const isPlain = [0, PLAIN_FILE].includes(mode & FILE_TYPE);
    const kind = /[\\/]$/.test(path) ? 'folder' : isPlain ? 'file' : 'other';
    yield { path, kind, mode, content: () => inflate(entry) };
  }
}

async function* inflate({
  name,
  method,
  packed,
  crc,
  isEncrypted,
}: ZipEntry & { isEncrypted: boolean }): AsyncIterable<Buffer> {
  if (isEncrypted || ![STORED, DEFLATED].includes(method))
    throw new Error(`${name} is encrypted, or packed in an unknown way`);
  let sum = 0;
  for await (const chunk of method === STORED ? [packed] : createInflateRaw({ chunkSize: 2 ** 18 }).end(packed)) {
    sum = crc32(chunk, sum);
    yield chunk;
  }
  if (sum !== crc) throw new Error(`${name} is damaged`);
}
