import type { Config, Prompt, Session } from '../../runtime/index.ts';
import { type Draft, fullText, imagesIn } from './draft.ts';
import { mentionsIn } from './mentions.ts';

/** What a draft asks for. Only typed text counts: nothing inside a collapsed paste runs a command or attaches a file. */

interface PromptHost {
  session: Session;
  config: Config;
  note(text: string, tone: 'warning'): void;
}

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

export function promptOf(draft: Draft, host: PromptHost): Prompt {
  const { files, warnings } = mentionsIn(draft.text, host.session.workspace, host.config.home.user);
  for (const warning of warnings) host.note(warning, 'warning');
  return { text: fullText(draft), images: imagesIn(draft), files };
}
