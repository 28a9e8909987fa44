import { open } from 'node:fs/promises';

const CHUNK_BYTES = 128 * 1024;
const KEPT_BYTES = 2048;

/** The start of each line, after the first, that begins with one of `prefixes`, in order for each prefix. Nothing is parsed, so size costs little. */
export async function* skim(path: string, ...prefixes: string[]): AsyncGenerator<string> {
  const markers = prefixes.map((prefix) => Buffer.from(`\n${prefix}`));
  // Each read overlaps the next, so that a line which starts in this chunk is whole enough.
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES + KEPT_BYTES);
  const file = await open(path);
  try {
    for (let position = 0; ; position += CHUNK_BYTES) {
      const bytes = buffer.subarray(0, (await file.read({ buffer, position })).bytesRead);
      for (const marker of markers)
        for (let at = bytes.indexOf(marker); at >= 0 && at < CHUNK_BYTES; at = bytes.indexOf(marker, at + 1))
          yield bytes.toString('utf8', at + 1, at + KEPT_BYTES);
      if (bytes.length <= CHUNK_BYTES) return;
    }
  } finally {
    await file.close();
  }
}
