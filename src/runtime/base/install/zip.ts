import AdmZip from 'adm-zip';

export const STORED = 0;
export const DEFLATED = 8;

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

/**
 * Reads a zip's central directory. adm-zip refuses duplicate names, and the overlapping entries of a zip bomb.
 * `checkCount` sees the number of entries before any is read, and throws to refuse.
 */
export function zipDirectory(
  file: Buffer,
  checkCount: (count: number) => void,
): (ZipEntry & { mode: number; isEncrypted: boolean })[] {
  const zip = orDamaged('it is not a zip package, or it is cut short', () => new AdmZip(file));
  checkCount(zip.getEntryCount());
  return orDamaged('its zip directory is damaged', () => zip.getEntries()).map((entry) => {
    const { entryName: name, header } = entry;
    const { method, timeval: modified, crc, size, attr, encrypted: isEncrypted } = header;
    const packed = orDamaged(`${name} is damaged`, () => entry.getCompressedData());
    return { name, method, modified, crc, size, packed, mode: attr >>> 16, isEncrypted };
  });
}

function orDamaged<T>(clause: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new DamagedZip(clause, { cause });
  }
}
