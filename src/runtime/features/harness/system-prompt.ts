import { CONDUCT, IDENTITY } from '../../agent/context/prompt.ts';
import { type HarnessOptions, partsOf } from './recipe.ts';

const titled = (title: string, text?: string): string | undefined => text?.trim() && `${title}:\n${text}`;

const paragraphs = (...texts: (string | undefined)[]): string => texts.filter((text) => text?.trim()).join('\n\n');

/** It follows from the options alone, so it is the same for every request of a session. */
export function systemPromptOf(options: HarnessOptions): string {
  const { role, guidelines, responseStyle, outputLanguage, extra, harness } = options;
  const slots = [
    titled('Guidelines', guidelines),
    titled('Response style, in place of the above', responseStyle),
    outputLanguage?.trim() && `Always answer in ${outputLanguage}, whatever language the user writes in.`,
    extra,
  ];
  const parts = partsOf(options);
  const own = paragraphs(role?.trim() || IDENTITY, CONDUCT, ...slots, ...[harness?.system ?? []].flat());
  const pieces = parts.map((part) => (typeof part !== 'string' ? part.system : part === 'system' ? own : undefined));
  return paragraphs(...(parts.includes('system') ? [] : [role, ...slots]), ...pieces);
}

export const subagentPromptOf = ({ guidelines }: HarnessOptions, ...own: string[]): string =>
  paragraphs(IDENTITY, CONDUCT, titled('Guidelines', guidelines), ...own);
