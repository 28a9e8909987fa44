// An entry stays compressed until read, and is copied byte for byte. No zip library writes such entries into a new file.
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import { DamagedZip, DEFLATED, STORED, type ZipEntry, zipDirectory } from '../../../runtime/base/install/zip.ts';
import { corrupt, tooLarge } from '../core/errors.ts';

const MAX_ENTRIES = 20_000;
const MAX_PART_BYTES = 256 * 2 ** 20;
const MAX_UNPACKED_BYTES = 2 ** 30;
const LOCAL = 0x04034b50;
const CENTRAL = 0x02014b50;
const END = 0x06054b50;
const UTF8_NAME = 0x800;
const START_OF_1980 = 0x00210000;

export type Entry = ZipEntry;

export function readZip(file: Buffer): Entry[] {
  try {
    const entries = zipDirectory(file, (count) => {
      if (count > MAX_ENTRIES) throw tooLarge(`it has ${count} parts, and the limit is ${MAX_ENTRIES}`);
    });
    let unpacked = 0;
    for (const { name, size } of entries) {
      unpacked += size;
      if (size > MAX_PART_BYTES) throw tooLarge(`${name} unpacks to more than 256 MiB`);
      if (unpacked > MAX_UNPACKED_BYTES) throw tooLarge('it unpacks to more than 1 GiB');
    }
    return entries;
  } catch (error) {
    throw error instanceof DamagedZip ? corrupt(error.message) : error;
  }
}

export function unpack({ name, method, packed, size, crc }: Entry): Buffer {
  try {
    // The limit stops a bomb that lies about its size.
    const chunkSize = Math.max(size + 1, 1024);
    const bytes = method === STORED ? packed : inflateRawSync(packed, { maxOutputLength: size + 1, chunkSize });
    if (bytes.length === size && crc32(bytes) === crc) return bytes;
  } catch {
    // Reported below, as a wrong checksum is.
  }
  throw corrupt(`${name} does not match its recorded size and checksum`);
}

export function pack(name: string, bytes: Buffer): Entry {
  if (bytes.length > MAX_PART_BYTES) throw tooLarge(`${name} would grow past 256 MiB`);
  const packed = deflateRawSync(bytes, { level: bytes.length > 2 ** 22 ? 2 : 6, chunkSize: 2 ** 18 });
  return { name, method: DEFLATED, modified: START_OF_1980, crc: crc32(bytes), size: bytes.length, packed };
}

export function writeZip(entries: Entry[]): Buffer {
  const body: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const { method, modified, crc, size, packed, ...entry } of entries) {
    const name = Buffer.from(entry.name);
    const facts = [shorts(20, UTF8_NAME, method), longs(modified, crc, packed.length, size), shorts(name.length, 0)];
    body.push(longs(LOCAL), ...facts, name, packed);
    directory.push(longs(CENTRAL), shorts(20), ...facts, shorts(0, 0, 0), longs(0, offset), name);
    offset += 30 + name.length + packed.length;
  }
  const listing = Buffer.concat(directory);
  const end = [longs(END, 0), shorts(entries.length, entries.length), longs(listing.length, offset), shorts(0)];
  return Buffer.concat([...body, listing, ...end]);
}

const littleEndian =
  (width: number) =>
  (...values: number[]): Buffer => {
    const bytes = Buffer.alloc(width * values.length);
    for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * width, width);
    return bytes;
  };
const shorts = littleEndian(2);
const longs = littleEndian(4);
