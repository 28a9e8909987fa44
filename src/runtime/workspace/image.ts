import { readFileSync, statSync } from 'node:fs';
import { imageSize } from 'image-size';
import { A3sError, attempt } from '../base/errors.ts';
import { text } from '../base/validate.ts';
import type { ImagePart } from '../protocol/messages.ts';

const MAX_BYTES = 20 * 1024 * 1024;
const MAX_SIDE = 8000;
const SIGNATURES = { png: /^\x89PNG\r\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/** The media type that a file's first bytes show; its name proves nothing. */
export function imageType(start: Buffer): string | undefined {
  const head = start.toString('latin1', 0, 12);
  const [format] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(head)) ?? [];
  return format && `image/${format}`;
}

/** Reads an image, refusing any that a provider would. With its bytes `given`, `path` only names it. */
export function readImage(path: string, given?: Buffer): ImagePart {
  text(path, 'The path');
  const refusal = (problem: string, next?: string) => new A3sError('INVALID_ARGUMENT', `${path} ${problem}.`, next);
  const stats = given ? undefined : statSync(path, { throwIfNoEntry: false });
  if (!given && !stats?.isFile()) throw refusal('is not a file');
  if ((stats?.size ?? given?.length ?? 0) > MAX_BYTES) throw refusal('is larger than 20 MiB', 'Use a smaller copy.');
  const bytes = given ?? readFileSync(path);
  const mediaType = imageType(bytes);
  if (!mediaType) throw refusal('is not a PNG, JPEG, GIF or WebP image');

  const size = attempt(() => imageSize(bytes));
  if (!size) throw refusal('is a damaged image');
  if (Math.max(size.width, size.height) > MAX_SIDE) {
    throw refusal(`is ${size.width}x${size.height} px, and models take at most ${MAX_SIDE}`, 'Use a scaled-down copy.');
  }
  return { type: 'image', mediaType, data: bytes.toString('base64') };
}
