import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Entry } from './archive.ts';

const BLOCK = 512;
const MAX_HEADER_BYTES = 2 ** 20;
const KINDS: Record<string, Entry['kind']> = { '': 'file', 0: 'file', 5: 'folder' };

/** Reads a tar.gz as a stream: ustar, with the long names of pax and GNU. */
export async function* tarEntries(file: string): AsyncIterable<Entry> {
  const stream = pipeline(createReadStream(file), createGunzip({ chunkSize: 2 ** 18 }), () => {});
  const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  let position = 0;
  async function* upTo(end: number) {
    while (position < end) {
      if (held.length === 0) held = (await chunks.next()).value;
      if (!held) throw new Error('it ends too soon');
      const piece = held.subarray(0, end - position);
      held = held.subarray(piece.length);
      position += piece.length;
      yield piece;
    }
  }
  const read = async (length: number) => {
    if (length > MAX_HEADER_BYTES) throw new Error('a header is too long');
    const pieces: Buffer[] = [];
    for await (const piece of upTo(position + length)) pieces.push(piece);
    return Buffer.concat(pieces);
  };

  try {
    let longName: string | undefined;
    for (let header = await read(BLOCK); header.some(Boolean); header = await read(BLOCK)) {
      const field = (at: number, length: number) => textOf(header.subarray(at, at + length));
      const octal = (at: number, length: number) => Number.parseInt(field(at, length), 8);
      const sum = header.reduce((total, byte, at) => total + (at >= 148 && at < 156 ? 32 : byte), 0);
      const [size, type] = [octal(124, 12), field(156, 1)];
      if (sum !== octal(148, 8) || !(size >= 0)) throw new Error('a header is damaged');
      const start = position;
      if (type === 'L') longName = textOf(await read(size));
      else if (type === 'x') longName = /^\d+ path=(.*)$/m.exec(textOf(await read(size)))?.[1];
      else if (type !== 'g' && type !== 'K') {
        const prefix = field(257, 6) === 'ustar' ? field(345, 155) : '';
        const path = longName ?? (prefix ? `${prefix}/${field(0, 100)}` : field(0, 100));
        longName = undefined;
        yield { path, kind: KINDS[type] ?? 'other', mode: octal(100, 8), content: () => upTo(start + size) };
      }
      for await (const _ of upTo(start + Math.ceil(size / BLOCK) * BLOCK));
    }
    // Gzip checks its sum only at the very end.
    while (!(await chunks.next()).done);
  } finally {
    stream.destroy();
  }
}

const textOf = (bytes: Buffer): string => bytes.toString().split('\0', 1)[0] ?? '';
