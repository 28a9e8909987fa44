import { createReadStream } from 'node:fs';
import { attempt } from '../../runtime/base/errors.ts';
import type { Environment } from '../../runtime/base/home.ts';
import { isObject, objectOf } from '../../runtime/base/validate.ts';
import type { Part } from '../../runtime/index.ts';
import { textPart } from '../../runtime/protocol/index.ts';

/** What a3s takes from another agent's session. Its system prompt, reminders and reasoning are left behind. */

export type Row = Record<string, unknown>;

export interface Call {
  name: string;
  args: Row;
  result?: { content: Part[]; isError?: boolean };
}

export type Step = { at?: unknown } & (
  | { kind: 'prompt'; content: Part[] }
  | { kind: 'reply'; text: string; calls: Call[] }
  /** It stands for all before it, but for the last `keep` steps. */
  | { kind: 'summary'; text: string; keep: number }
);

export interface TranscriptFormat {
  agent: string;
  /** The sessions that were started in a folder. */
  locate(workspace: string, env: Environment): Promise<{ sessionId: string; path: string }[]>;
  /** What the user sent, if the row is a prompt. */
  promptIn(row: Row): Part[] | undefined;
  read(rows: AsyncIterable<Row>): Promise<Step[]>;
}

/** Neither format is documented, so no field is taken to have its usual type. */
export const asRows = (value: unknown): Row[] => (Array.isArray(value) ? value.filter(isObject) : []);
export const asText = (value: unknown): string => (typeof value === 'string' ? value.toWellFormed() : '');

/** Content is a string or a list of blocks. Images are inline, as Anthropic's or as OpenAI's API takes them. */
export function partsOf(content: unknown): Part[] {
  return (typeof content === 'string' ? [{ text: content }] : asRows(content)).flatMap((block: Row): Part[] => {
    if (asText(block.text).trim()) return [textPart(asText(block.text))];
    const source = objectOf(block.source);
    const [, mediaType = asText(source.media_type), data = asText(source.data)] =
      /^data:([^;,]+);base64,(.+)/s.exec(asText(block.image_url)) ?? [];
    return mediaType.startsWith('image/') && data ? [{ type: 'image', mediaType, data }] : [];
  });
}

/** `undefined` if the agent wrote all of it in the user's name. */
export function userParts(content: unknown, injected: RegExp): Part[] | undefined {
  const parts = partsOf(content).filter((part) => part.type !== 'text' || !injected.test(part.text));
  return parts.length > 0 ? parts : undefined;
}

/** A line that is no JSON object is skipped: the other agent may be writing it just now. */
export async function* readRows(path: string): AsyncGenerator<Row> {
  const parse = (line: string) => asRows([attempt(() => JSON.parse(line.trimStart()))]);
  let unfinished = '';
  // Not readline, which also ends a line at U+2028, and JSON allows that in a string.
  for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines.flatMap(parse);
  }
  yield* parse(unfinished);
}
