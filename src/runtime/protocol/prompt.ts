import { A3sError } from '../base/errors.ts';
import { choice, fields, listOf, spelled, text, words } from '../base/validate.ts';
import { textPart } from './content.ts';
import type { ImagePart, Part } from './messages.ts';

export const MAX_IMAGES = 20;
export const MAX_PROMPT_BYTES = 16 * 1024 * 1024;

/** `files` are paths, each read or listed for the model under the session's rules. `a.py:62-70` gives those lines. */
export type Prompt = string | { text: string; images?: ImagePart[]; files?: string[] };

export interface Input {
  content: Part[];
  files?: string[];
}

const IMAGE = { type: choice(['image']), mediaType: spelled('a type such as image/png', /^image\//), data: words };
const checkPrompt = fields({ text, images: listOf(fields(IMAGE, Object.keys(IMAGE))), files: listOf(text) });

export function inputOf(prompt: Prompt): Input {
  if (typeof prompt !== 'string') checkPrompt(prompt, 'prompt');
  const { text, images = [], files } = typeof prompt === 'string' ? { text: prompt } : prompt;
  if (!text?.trim()) throw new A3sError('INVALID_ARGUMENT', 'The prompt is empty.');
  if (Buffer.byteLength(text) <= MAX_PROMPT_BYTES) return { content: [textPart(text), ...images], files };
  throw new A3sError(
    'INVALID_ARGUMENT',
    'The prompt is larger than 16 MiB.',
    'Put it in a file for the agent to read.',
  );
}
