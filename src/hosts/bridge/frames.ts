import { isUtf8 } from 'node:buffer';
import type { Readable } from 'node:stream';
import { reportIfInternal } from '../../runtime/base/diagnostics/index.ts';
import { isObject } from '../../runtime/base/validate.ts';
import { snakeCase } from '../../runtime/config/index.ts';
import { A3sError, type ErrorCode } from '../../runtime/index.ts';

export const PROTOCOL_VERSION = 2;
export const MAX_FRAME_BYTES = 32 * 1024 * 1024;
const NEWLINE = 0x0a;

/** The last four are raised by clients, about the bridge. */
export type BridgeCode =
  | 'INVALID_REQUEST'
  | 'NOT_FOUND'
  | 'UNSUPPORTED_OPERATION'
  | 'FEATURE_DISABLED'
  | 'FRAME_TOO_LARGE'
  | 'PROTOCOL_MISMATCH'
  | 'SLOW_CONSUMER'
  | 'DEADLINE_EXCEEDED'
  | 'PROTOCOL_ERROR'
  | 'BRIDGE_NOT_FOUND'
  | 'BRIDGE_CLOSED';

export type WireCode = ErrorCode | BridgeCode;

export const failure = (code: WireCode, message: string, suggestion?: string): A3sError =>
  new A3sError(code as ErrorCode, message, suggestion);

export type Json = Record<string, unknown>;

export interface Request {
  id: number;
  operation: string;
  params: Json;
  /** How many bytes of a stream the client will hold unread. Without it, only the pipe holds a stream back. */
  window?: number;
}

const tooLarge = (what: string) =>
  failure('FRAME_TOO_LARGE', `${what} is larger than 32 MiB.`, 'Ask for less at once, or pass the data in a file.');

/** Calls `onLine` for each line, and settles at the end of input. It never holds more than one frame. */
export async function readLines(input: Readable, onLine: (line: Buffer) => void | Promise<void>): Promise<void> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of input as AsyncIterable<Buffer>) {
    for (let start = 0; start < chunk.length; ) {
      const found = chunk.indexOf(NEWLINE, start);
      const end = found < 0 ? chunk.length : found;
      parts.push(chunk.subarray(start, end));
      size += end - start;
      if (size > MAX_FRAME_BYTES) throw tooLarge('A frame');
      start = end + 1;
      if (found < 0) break;
      const wait = onLine(Buffer.concat(parts, size));
      parts = [];
      size = 0;
      if (wait) await wait;
    }
  }
  if (size > 0) await onLine(Buffer.concat(parts, size));
}

/** Gives `undefined` for a blank line. What it throws is fatal, since no answer could be matched to its request. */
export function parseRequest(line: Buffer): Request | undefined {
  const malformed = (why: string) =>
    failure('INVALID_REQUEST', `A frame is malformed: ${why}.`, 'Send one JSON object per line, in UTF-8.');
  let frame: unknown;
  if (!isUtf8(line)) throw malformed('it is not UTF-8');
  // This drops a BOM too.
  const text = line.toString().trim();
  if (!text) return undefined;
  try {
    frame = JSON.parse(text);
  } catch {
    // The parser's own words quote the line, which may hold a key.
    throw malformed('it is not JSON');
  }
  if (!isObject(frame)) throw malformed('it is not an object');
  const { protocol_version, id, operation, window } = frame;
  const params = frame.params ?? {};
  if (protocol_version !== PROTOCOL_VERSION) {
    const message = `This bridge speaks protocol_version ${PROTOCOL_VERSION}, which a frame does not have.`;
    throw failure('PROTOCOL_MISMATCH', message, 'Use the client from the same version of a3s.');
  }
  if (!Number.isSafeInteger(id)) throw malformed('its id is not an integer');
  if (typeof operation !== 'string') throw malformed('it names no operation');
  if (!isObject(params)) throw malformed('its params are not an object');
  if (window !== undefined && !(typeof window === 'number' && window > 0)) throw malformed('its window is no size');
  return { id: id as number, operation, params, window };
}

export function lineOf(frame: Json): string {
  const line = `${JSON.stringify({ protocol_version: PROTOCOL_VERSION, ...frame })}\n`;
  if (line.length > MAX_FRAME_BYTES / 3 && Buffer.byteLength(line) > MAX_FRAME_BYTES + 1)
    throw tooLarge(`The ${frame.kind}`);
  return line;
}

/** The runtime names a wrong option as Node spells it. */
const withWireNames = (message: string): string =>
  message.replace(/^options\.\S+(?= must be )/, (path) => path.replace(/\.[a-z]+([A-Z][a-z]+)+/g, snakeCase));

export function failureLine(id: number, thrown: unknown): string {
  const { code, message, suggestion } = reportIfInternal(thrown, 'the bridge');
  // A message can quote its request, which may itself fill a frame.
  const shown = withWireNames(message.slice(0, 65_536));
  return lineOf({ kind: 'response', id, ok: false, error: { code, message: shown, suggestion } });
}
