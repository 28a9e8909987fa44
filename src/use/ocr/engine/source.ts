import { readFile, stat } from 'node:fs/promises';
import { A3sError } from '../../../runtime/base/errors.ts';
import { digestOf } from '../../../runtime/base/fs/bytes.ts';
import { plural } from '../../../runtime/base/strings.ts';
import { UseError } from '../../errors.ts';

const MAX_BYTES = 32 * 1024 * 1024;
const MAX_PAGES = 20;

export const PDF = 'application/pdf';

const READABLE = {
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'image/gif': /^GIF8[79]a/,
  'image/tiff': /^(II[*+]\0|MM\0[*+])/,
  // Readers accept other bytes before the header, such as a BOM.
  [PDF]: /^(?!PK).*%PDF-\d/s,
};

const OTHERS = {
  'a BMP image': /^BM.{4}\0{4}/s,
  'an AVIF image': /^.{4}ftypavi[fs]/s,
  'a HEIC image': /^.{4}ftyp(he[iv].|m[is]f1)/s,
  'a JPEG 2000 image': /^(.{4}jP {2}|\xff\x4f\xff\x51)/s,
  'a JPEG XL image': /^(.{4}JXL |\xff\n)/s,
  'a Photoshop file': /^8BPS/,
  'a Netpbm image': /^P[1-7]\s+[\d#W]/,
  'an icon': /^\0\0[^\0]\0[^\0]\0/,
  'a DjVu document': /^AT&TFORM/,
  'an SVG drawing': /^[^<]{0,9}(<[?!][^>]*>\s*)*<svg/,
  'a zip archive or Office document': /^PK[^\0]{2}.\0/s,
};

export interface Source {
  path: string;
  mediaType: string;
  sha256: string;
  bytes: Buffer;
}

export const unreadable = (path: string, problem: string, next: string): UseError =>
  new UseError('use.ocr.source_unreadable', `${path} ${problem}.`, next);

export const tooLarge = (path: string, problem: string, next = 'Use a smaller copy, or split it.'): UseError =>
  new UseError('use.ocr.source_too_large', `${path} ${problem}.`, next);

/** Reads an image or a PDF. Its first bytes say what it is; its name proves nothing. */
export async function readSource(path: string): Promise<Source> {
  const refuse = ({ code }: NodeJS.ErrnoException): never => {
    throw unreadable(path, code === 'ENOENT' ? 'does not exist' : `cannot be read (${code})`, 'Check the path.');
  };
  const stats = await stat(path).catch(refuse);
  if (!stats.isFile()) throw unreadable(path, 'is not a file', 'Name one image or PDF.');
  if (stats.size > MAX_BYTES) throw tooLarge(path, 'is larger than 32 MiB');
  const bytes = await readFile(path).catch(refuse);
  const head = bytes.toString('latin1', 0, 1024);
  const match = (signatures: Record<string, RegExp>) =>
    Object.entries(signatures).find(([, each]) => each.test(head))?.[0];
  const mediaType = match(READABLE);
  if (mediaType) return { path, mediaType, sha256: digestOf(bytes), bytes };
  const other = match(OTHERS);
  const problem = other ? `is ${other}, which OCR does not read` : bytes.length > 0 ? 'is not an image' : 'is empty';
  throw unreadable(path, problem, 'Give it as PDF, PNG, JPEG, TIFF, WebP or GIF.');
}

/** The pages that a list such as `1,3-5,9-` names, in order. A range may run past the last page. */
export function choosePages(path: string, count: number, wanted = '1-'): number[] {
  const ranges = wanted.split(',').map((range) => {
    const [, first, dash, last] = /^\s*([1-9]\d*)\s*(?:(-)\s*(\d*))?\s*$/.exec(range) ?? [];
    const [from, to] = [Number(first), dash ? Number(last || Infinity) : Number(first)];
    if (!(from <= to))
      throw new A3sError('INVALID_ARGUMENT', `${JSON.stringify(wanted)} is not a list of pages.`, 'Write it as 1,3-5.');
    if (from > count) throw new A3sError('INVALID_ARGUMENT', `${path} has ${plural(count, 'page')}.`);
    return { from, to };
  });
  const pages = Array.from({ length: count }, (_, index) => index + 1).filter((page) =>
    ranges.some(({ from, to }) => page >= from && page <= to),
  );
  if (pages.length <= MAX_PAGES) return pages;
  throw tooLarge(
    path,
    `has ${count} pages, and ${MAX_PAGES} are read at a time`,
    `Ask for pages 1-${MAX_PAGES} first.`,
  );
}
