import { isUtf8 } from 'node:buffer';
import { type Dirent, readdirSync } from 'node:fs';

/**
 * On Linux a file's name is any bytes. One that is not UTF-8 is held as Python's surrogateescape holds it:
 * each byte from 0x80 up as a lone surrogate from U+DC80 up, which no text has, and which JSON keeps.
 */

const ESCAPED = /([\udc80-\udcff])/u;

export const hasRawBytes = (path: string): boolean => process.platform !== 'win32' && ESCAPED.test(path);

export const decodeName = (name: Buffer): string =>
  isUtf8(name)
    ? name.toString()
    : String.fromCharCode(...[...name].map((byte) => (byte < 0x80 ? byte : 0xdc00 + byte)));

export const encodeEscaped = (text: string): Buffer =>
  Buffer.concat(
    text.split(ESCAPED).map((part, n) => (n % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))),
  );

/** A path as `fs` must be given it. */
export const onDisk = (path: string): string | Buffer => (hasRawBytes(path) ? encodeEscaped(path) : path);

export function decodePath(path: Buffer): string {
  if (isUtf8(path)) return path.toString();
  const names = path.toString('latin1').split('/');
  return names.map((name) => decodeName(Buffer.from(name, 'latin1'))).join('/');
}

/** A folder's entries, with names that lose no byte. Gives `undefined` if it cannot be listed. */
export function listExactly(folder: string): Pick<Dirent, 'name' | 'isDirectory'>[] | undefined {
  try {
    const entries = readdirSync(onDisk(folder), { withFileTypes: true });
    if (!entries.some(({ name }) => name.includes('\ufffd'))) return entries;
    const raw = readdirSync(onDisk(folder), { withFileTypes: true, encoding: 'buffer' });
    return raw.map((entry) => ({ name: decodeName(entry.name), isDirectory: () => entry.isDirectory() }));
  } catch {
    return undefined;
  }
}
