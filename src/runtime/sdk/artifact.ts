import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import type { ToolContext } from '../agent/tool.ts';
import { statOrNothing } from '../base/fs/paths.ts';
import type { Integer } from '../base/integer.ts';
import { is, whole } from '../base/validate.ts';
import { OUTPUT_SCHEME } from '../protocol/projection.ts';

const PAGE_BYTES = 4 * 1024 * 1024;

/** The whole of a tool's output that the model was shown only part of. */
export interface Artifact {
  uri: string;
  content: string;
  totalBytes: Integer;
  /** Where the next page starts, if there is more. */
  nextOffset?: Integer;
}

const checkUri = is(
  `a content_ref such as ${OUTPUT_SCHEME}1a2b.txt`,
  (uri) =>
    typeof uri === 'string' &&
    (uri.startsWith('inline:') ||
      (uri.startsWith(OUTPUT_SCHEME) && /^\w[\w.-]*$/.test(uri.slice(OUTPUT_SCHEME.length)))),
);

export async function readArtifact(
  { boundary, secrets }: ToolContext,
  uri: string,
  offset: number,
): Promise<Artifact | null> {
  checkUri(uri, 'The uri');
  whole(offset, 'offset');
  const path = join(boundary.outputFolder, uri.slice(OUTPUT_SCHEME.length));
  const stat = uri.startsWith(OUTPUT_SCHEME) ? statOrNothing(path) : undefined;
  if (!stat?.isFile()) return null;
  const totalBytes = Number(stat.size);
  const file = await open(path);
  const { buffer, bytesRead } = await file
    .read({ buffer: Buffer.alloc(Math.min(PAGE_BYTES, totalBytes)), position: offset })
    .finally(() => file.close());
  const page = buffer.subarray(0, bytesRead);
  if (offset + bytesRead >= totalBytes) return { uri, content: secrets.redact(page.toString()), totalBytes };
  // A page ends with a line where it can, so that no key is cut in two and missed.
  const content = new StringDecoder().write(page.subarray(0, page.lastIndexOf('\n') + 1 || bytesRead));
  return { uri, content: secrets.redact(content), totalBytes, nextOffset: offset + Buffer.byteLength(content) };
}
