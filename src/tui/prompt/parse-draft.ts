import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Config, Prompt, Session } from '../../runtime/index.ts';
import { type Draft, fullText, imagesIn } from './draft.ts';

/** What a draft asks for. Only typed text counts: nothing inside a collapsed paste runs a command or attaches a file. */

const MENTION = /(?<![\w@/.-])@(?:"([^"\n]+)"|(\S+))/g;
const MAX_NAME_LENGTH = 1024;

export const mentionOf = (path: string): string => (/\s/.test(path) ? `@"${path}"` : `@${path}`);

/** `!` runs a command, and `!!` keeps it from the model. `![` starts a Markdown image. */
export function shellCommandIn(draft: Draft): { command: string; share: boolean } | undefined {
  const marks = /^!!?(?=\s*[^\s!])/.exec(draft.text)?.[0];
  if (!marks || /^!\[(?!Pasted)/.test(draft.text)) return undefined;
  return { command: fullText(draft).slice(marks.length).trim(), share: marks === '!' };
}

/** `?` starts research, in either width. */
export function researchQueryIn(draft: Draft): string | undefined {
  return /^[?？]\s*[^\s?？]/.test(draft.text) ? fullText(draft).slice(1).trim() : undefined;
}

export function promptOf(draft: Draft, { session, config }: { session: Session; config: Config }): Prompt {
  const exists = (name: string) => existsSync(resolve(session.workspace, name.replace(/^~\//, `${config.home.user}/`)));
  const files = [...draft.text.matchAll(MENTION)].flatMap(([, quoted, bare = '']) => {
    // Punctuation may follow a name with no space between, and in Chinese so may the rest of the sentence.
    const stops = [...bare.slice(0, MAX_NAME_LENGTH).matchAll(/[,.;:!?)'"]+$|[^ -~]/gu)].map(({ index }) => index);
    const names = quoted ? [quoted] : [bare, ...stops.reverse().map((end) => bare.slice(0, end))];
    return names.find((name) => name && exists(name)) ?? [];
  });
  return { text: fullText(draft), images: imagesIn(draft), files: [...new Set(files)] };
}
