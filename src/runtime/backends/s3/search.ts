import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative } from 'node:path';
import ignore from 'ignore';
import { A3sError } from '../../base/errors.ts';
import { globMatcher } from '../../base/fs/glob.ts';
import { slashed } from '../../base/platform.ts';
import { plural } from '../../base/strings.ts';
import { ripgrep } from '../../tools/ripgrep.ts';
import type { Found, Search } from '../../workspace/workspace.ts';
import type { Disk } from '../local/workspace.ts';
import { inParallel } from './bucket.ts';
import type { BucketEntry, BucketWorkspace } from './workspace.ts';

const BATCH_FILES = 256;
const BATCH_BYTES = 32 * 1024 * 1024;

/** What `ripgrep` gives for a folder. Contents are searched by ripgrep itself, so patterns mean the same everywhere. */
export async function searchBucket(
  search: Search,
  bucket: BucketWorkspace,
  disk: Disk,
  signal: AbortSignal,
): Promise<Found> {
  const { args, max } = search;
  const files = await candidates(search, bucket, disk, signal);
  bucket.found.clear();
  for (const file of files) bucket.found.set(file.path, file);
  if (args.includes('--files'))
    return { rows: files.slice(0, max).map(({ name }) => [name, '']), more: files.length > max };

  const { maxReadBytes, maxSearchItems } = bucket.limits;
  const waiting = files.filter(({ size }) => size <= maxReadBytes);
  const tooLarge = files.length - waiting.length;
  if (waiting.length > maxSearchItems) {
    const message = `That would fetch ${waiting.length} objects, and one search may fetch ${maxSearchItems}.`;
    throw new A3sError('TOOL_FAILED', message, 'Narrow it with path or include.');
  }
  const rows: Found['rows'] = [];
  let more = false;
  while (waiting.length > 0 && !more) {
    const found = await searchBatch(takeBatch(waiting), { ...search, max: max - rows.length }, bucket, disk, signal);
    rows.push(...found.rows);
    more = found.more;
  }
  return {
    rows,
    more,
    note: tooLarge ? `[${plural(tooLarge, 'file')} over ${maxReadBytes} bytes went unsearched.]` : undefined,
  };
}

async function candidates({ target, include }: Search, bucket: BucketWorkspace, { root }: Disk, signal: AbortSignal) {
  const ignored = ignore({ ignorecase: false })
    .add(await bucket.textAt(join(root, '.gitignore'), signal))
    .add('.git');
  // What was asked for by name is searched, as on a disk.
  const isAsked = target.path !== root && ignored.ignores(`${target.name}/`);
  const matches = include ? globMatcher(include) : () => true;
  const files: BucketEntry[] = [];
  let exists = target.path === root;
  for await (const file of bucket.entries(target.path, true, signal)) {
    exists = true;
    const isWanted = [file.name, slashed(relative(target.path, file.path))].some((each) => matches(each));
    if (isWanted && (isAsked || !ignored.ignores(file.name))) files.push(file);
  }
  if (exists) return files.sort((a, b) => (a.name < b.name ? -1 : 1));
  const object = await bucket.fetch(target.path, signal);
  if (!object) throw new A3sError('TOOL_FAILED', `${target.name} does not exist.`);
  return matches(target.name) ? [{ ...target, size: object.size, mtime: 0, isFolder: false }] : [];
}

function takeBatch(files: BucketEntry[]): BucketEntry[] {
  let count = 0;
  let bytes = 0;
  while (count < Math.min(files.length, BATCH_FILES) && bytes < BATCH_BYTES) bytes += files[count++]?.size ?? 0;
  return files.splice(0, count);
}

/** The copies are numbered, so that no key decides where one is written, and last only for this search. */
async function searchBatch(
  files: BucketEntry[],
  { args, max }: Search,
  bucket: BucketWorkspace,
  disk: Disk,
  signal: AbortSignal,
) {
  const contents = await inParallel(files, ({ path }) => bucket.read(path, signal));
  const root = mkdtempSync(join(tmpdir(), 'a3s-search-'));
  try {
    for (const [n, bytes] of contents.entries())
      writeFileSync(join(root, `${n}`.padStart(3, '0')), bytes ?? '', { mode: 0o600 });
    const local = { root, secrets: disk.secrets, files: { withholds: () => false } };
    const search = { args: [...args, '--no-ignore'], target: { path: root, name: '.' }, max };
    const { rows, more } = await ripgrep(search, local, signal);
    return {
      rows: rows.map(([copy, rest]): Found['rows'][0] => [`${files[Number(basename(copy))]?.name}`, rest]),
      more,
    };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
