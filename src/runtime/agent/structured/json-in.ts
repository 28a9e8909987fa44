import { tryParseJson } from '../../base/json.ts';

/** Some servers leave a model's reasoning in its reply, with or without the opening tag. */
const REASONING = /^\s*<(think|thinking)>.*?(?:<\/\1>|$)|^.*?\n<\/think>[ \t]*\r?\n/s;

/** The JSON values in a model's reply, the likeliest answer first. */
export function jsonIn(given: string): unknown[] {
  const reply = given.replace(REASONING, '');
  const fenced = [...reply.matchAll(/^```\w*\r?\n(.*?)^```/gms)].at(-1)?.[1] ?? '';
  // In prose, "[1]" is a citation mark and no answer.
  const spans = bracketed(reply)
    .filter((span) => span.includes('"'))
    .sort((a, b) => b.length - a.length);
  const widest = reply.slice(reply.search(/[[{]/), Math.max(reply.lastIndexOf('}'), reply.lastIndexOf(']')) + 1);
  return [...new Set([reply, fenced, widest, ...spans])].map(tryParseJson).filter((value) => value !== undefined);
}

/** Only outermost spans, so that a piece of an answer that was cut short is never taken for the whole. */
function bracketed(text: string): string[] {
  const spans: string[] = [];
  let depth = 0;
  let start = 0;
  let isInString = false;
  for (const { 0: mark, index } of text.matchAll(/\\.|["[\]{}]/gs)) {
    if (mark === '"') isInString = depth > 0 && !isInString;
    else if (isInString) continue;
    else if ('[{'.includes(mark) && depth++ === 0) start = index;
    else if (']}'.includes(mark) && depth > 0 && --depth === 0) spans.push(text.slice(start, index + 1));
  }
  return spans;
}
