import { cut } from '../base/strings.ts';

export const MAX_TITLE_LENGTH = 80;

const COURTESY =
  /^(?:(?:hi|hey|hello|ok|okay|please|(?:can|could|would) you|i(?: would|'d) like you to|i (?:want|need) you to)[,!]? +)+(?=\S)/i;
/** A shorter one, such as "It broke.", says too little. */
const FIRST_SENTENCE = /^.{20,}?(?=[.?!] )|^.{8,}?(?=[。？！])/u;

/** What a session is called until the user names it: the gist of its first prompt, found without a model. */
export function titleFrom(prompt: string): string {
  const request = cut(prompt.trimStart(), 4 * MAX_TITLE_LENGTH)
    .replace(/\s+/g, ' ')
    .trim()
    .replace(COURTESY, '');
  const sentence = FIRST_SENTENCE.exec(request)?.[0] ?? request;
  if (sentence.length <= MAX_TITLE_LENGTH) return sentence;
  return `${cut(sentence, MAX_TITLE_LENGTH - 1).replace(/ \S{0,20}$/, '')}…`;
}
