import { createReadStream, existsSync, fstatSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { attempt } from '../runtime/base/errors.ts';
import { A3sError, loadImage, type Prompt } from '../runtime/index.ts';
import { MAX_IMAGES, MAX_PROMPT_BYTES } from '../runtime/protocol/index.ts';
import { decodeText } from '../runtime/workspace/edit/encoding.ts';
import type { Report } from './report.ts';

/** CI runners and parent programs often leave stdin open and never write to it. A shell's pipe gets longer. */
const PIPE_WAIT_MS = 3000;
const SOCKET_WAIT_MS = 250;

export interface PromptFlags {
  promptFile?: string;
  stdin?: boolean;
  image?: string[];
}

const invalid = (message: string, suggestion?: string) => new A3sError('INVALID_ARGUMENT', message, suggestion);

/** The prompt of `exec`: the argument or file, followed by whatever is piped in. */
export async function readPrompt(argument: string | undefined, flags: PromptFlags, report: Report): Promise<Prompt> {
  const { promptFile } = flags;
  if (argument !== undefined && promptFile) throw invalid('Give a prompt or --prompt-file, not both.');
  const paths = (flags.image ?? []).flatMap((value) => (existsSync(value) ? value : value.split(',')));
  if (paths.length > MAX_IMAGES) throw invalid(`At most ${MAX_IMAGES} images can be attached.`);
  const images = await Promise.all(paths.map((path) => loadImage(path)));

  const fromStdin = [argument, promptFile].includes('-');
  const given = fromStdin
    ? undefined
    : promptFile
      ? await readText(createReadStream(promptFile), promptFile)
      : argument;
  // On Windows a console or an inherited handle may not answer.
  const stdin = attempt(() => fstatSync(0));
  const required = fromStdin || flags.stdin || (given === undefined && !process.stdin.isTTY);
  const waitMs = stdin?.isFIFO() ? PIPE_WAIT_MS : SOCKET_WAIT_MS;
  const piped =
    required || stdin?.isFile() || ((stdin?.isFIFO() || stdin?.isSocket()) && (await isReadableWithin(waitMs)));
  if (!piped && stdin?.isFIFO())
    report.warn('Nothing came on stdin in 3 s, so it is ignored. Pass --stdin to wait for it.');

  const text = [given, piped && (await readText(process.stdin, 'Standard input'))].filter(Boolean).join('\n\n');
  if (!text.trim()) throw invalid('The prompt is empty.', 'Give it as an argument, with --prompt-file, or on stdin.');
  return { text, images };
}

/** The value of `--output-schema`: a JSON Schema, or the name of a file that holds one. */
export async function readSchema(given: string): Promise<Record<string, unknown>> {
  const text = given.trimStart().startsWith('{')
    ? given
    : await readText(createReadStream(given), `The schema ${given}`);
  try {
    const schema = JSON.parse(text);
    if (schema?.constructor === Object) return schema;
    throw new Error('It is not an object.');
  } catch (error) {
    throw invalid(`--output-schema is not a JSON Schema: ${(error as Error).message}`, 'One is {"type": "object"}.');
  }
}

function isReadableWithin(milliseconds: number): Promise<boolean> {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds, false);
    process.stdin.once('readable', () => resolve(true));
  });
}

export async function readText(stream: Readable, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > MAX_PROMPT_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw invalid(`${name} cannot be read: ${(error as Error).message}`);
  }
  if (size > MAX_PROMPT_BYTES)
    throw invalid(`${name} is larger than 16 MiB.`, 'Name the file in a short prompt instead.');
  const decoded = await decodeText(Buffer.concat(chunks));
  if (!decoded) throw invalid(`${name} is not text.`, 'Attach an image with --image.');
  return decoded.text.replaceAll('\r\n', '\n').trimEnd();
}
