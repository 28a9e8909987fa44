import { cut } from '../base/strings.ts';

export const MAX_TITLE_LENGTH = 80;

const COURTESY =
  /^(?:(?:hi|hey|hello|ok|okay|please|(?:can|could|would) you|i(?: would|'d) like you to|i (?:want|need) you to)[,!]? +)+(?=\S)/i;
/** A shorter one, such as "It broke.", says too little. */
const FIRST_SENTENCE = /^.{20,}?(?=[.?!] )|^.{8,}?(?=[。？！])/u;

const MAX_OPENING_LENGTH = 300;
/** What follows is usually piped or pasted. A greeting, or a line that ends in a colon, only leads up to the request. */
const FIRST_PARAGRAPH = /^.{7,}?[^\s:：,](?=[ \t\r]*\n\s*\n)/su;

/** The start of a prompt, on one line. */
export function openingOf(prompt: string): string {
  const start = cut(prompt.trimStart(), MAX_OPENING_LENGTH);
  return (FIRST_PARAGRAPH.exec(start)?.[0] ?? start).replace(/\s+/g, ' ').trim();
}

/** What a session is called until the user names it: the gist of its first prompt, found without a model. */
export function titleFrom(prompt: string): string {
  const request = openingOf(prompt).replace(COURTESY, '');
  const sentence = FIRST_SENTENCE.exec(request)?.[0] ?? request;
  if (sentence.length <= MAX_TITLE_LENGTH) return sentence;
  return `${cut(sentence, MAX_TITLE_LENGTH - 1).replace(/ \S{0,20}$/, '')}…`;
}
