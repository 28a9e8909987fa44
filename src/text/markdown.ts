import { oneLine, plain } from './sanitize.ts';

/** Text set in Markdown so that it stays text. */

/** More backticks than any run of them in `text`, so that nothing in it can end its container. */
const ticksFor = (text: string, least: number): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));

export function code(raw: string): string {
  const text = oneLine(raw);
  const ticks = ticksFor(text, 1);
  const space = text.includes('`') ? ' ' : '';
  return ticks + space + text + space + ticks;
}

export function fenced(raw: string, language = ''): string {
  const text = plain(raw).trimEnd();
  const ticks = ticksFor(text, 3);
  return text && `${ticks}${language}\n${text}\n${ticks}`;
}
