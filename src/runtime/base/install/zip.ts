export const SIGNATURES = { local: 0x04034b50, central: 0x02014b50, end: 0x06054b50, end64: 0x07064b50 };
export const [STORED, DEFLATED] = [0, 8];
const SEE_ZIP64 = 0xffffffff;

/** An entry as the zip holds it, still compressed. */
export interface ZipEntry {
  name: string;
  method: number;
  modified: number;
  crc: number;
  size: number;
  packed: Buffer;
}

/** Its message is a clause, such as "its zip directory is damaged". */
export class DamagedZip extends Error {}

/** Reads a zip's central directory, Zip64 too. `admit` sees the number of entries first, and throws to refuse. */
export function zipDirectory(
  file: Buffer,
  admit: (count: number) => void,
): (ZipEntry & { mode: number; isEncrypted: boolean })[] {
  const end = file.lastIndexOf('PK\x05\x06', undefined, 'latin1');
  if (end < 0) throw new DamagedZip('it is not a zip package, or it is cut short');
  const wide = (at: number): number => Number(file.readBigUInt64LE(at));
  try {
    const end64 = end >= 20 && file.readUInt32LE(end - 20) === SIGNATURES.end64 ? wide(end - 12) : undefined;
    const count = end64 ? wide(end64 + 32) : file.readUInt16LE(end + 10);
    admit(count);
    let at = end64 ? wide(end64 + 48) : file.readUInt32LE(end + 16);
    let packedBytes = 0;
    return Array.from({ length: count }, () => {
      if (file.readUInt32LE(at) !== SIGNATURES.central) throw new DamagedZip('its zip directory is damaged');
      const extra = at + 46 + file.readUInt16LE(at + 28);
      const name = file.toString('utf8', at + 46, extra);
      let field = extra;
      const comment = extra + file.readUInt16LE(at + 30);
      while (field + 4 <= comment && file.readUInt16LE(field) !== 1) field += 4 + file.readUInt16LE(field + 2);
      const number = (offset: number): number => {
        const value = file.readUInt32LE(at + offset);
        if (value !== SEE_ZIP64) return value;
        field += 8;
        return wide(field - 4);
      };
      const [size, length, local] = [number(24), number(20), number(42)];
      packedBytes += length;
      if (file.readUInt32LE(local) !== SIGNATURES.local || packedBytes > file.length)
        throw new DamagedZip(`${name} is damaged`);
      const start = local + 30 + file.readUInt16LE(local + 26) + file.readUInt16LE(local + 28);
      const entry = {
        name,
        size,
        method: file.readUInt16LE(at + 10),
        modified: file.readUInt32LE(at + 12),
        crc: file.readUInt32LE(at + 16),
        packed: file.subarray(start, start + length),
        mode: file.readUInt16LE(at + 40),
        isEncrypted: Boolean(file.readUInt16LE(at + 8) & 1),
      };
      at = comment + file.readUInt16LE(at + 32);
      return entry;
    });
  } catch (error) {
    throw error instanceof RangeError ? new DamagedZip('its zip directory points outside the file') : error;
  }
}
