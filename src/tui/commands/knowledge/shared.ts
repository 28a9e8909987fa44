import { truncate } from '../../../text/measure.ts';
import { oneLine } from '../../../text/sanitize.ts';
import { style } from '../../../text/style.ts';
import type { Chat } from '../../chat.ts';
import { verbAndRest } from '../../prompt/argument.ts';
import { screenSize } from '../../screen/frame.ts';

const PROBLEMS_SHOWN = 10;

export function actionOf(argument: string): [action: string, rest: string] {
  const [action, rest] = verbAndRest(argument);
  return [action.toLowerCase(), rest];
}

/** Stored text on one row. */
export const row = (text: string, indent = 0, columns = screenSize().columns): string =>
  ' '.repeat(indent) + truncate(oneLine(text), Math.max(1, columns - indent));

/** The local date, as 2027-01-31. */
export function dayOf(time: number | string): string {
  const date = new Date(time);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => `${part}`.padStart(2, '0')).join('-');
}

export function noteProblems(chat: Chat, problems: string[]): void {
  for (const problem of problems.slice(0, PROBLEMS_SHOWN)) chat.note(problem, 'warning');
  if (problems.length > PROBLEMS_SHOWN) chat.note(`So were ${problems.length - PROBLEMS_SHOWN} more.`, 'warning');
}

/** Says what is being waited for, above the prompt, while the keys keep working. */
export async function waitFor<T>(chat: Chat, what: string, work: Promise<T>): Promise<T> {
  chat.panels.set(what, (width) => [style.quiet(truncate(`${what}…`, width))]);
  chat.redraw();
  return work.finally(() => chat.panels.delete(what));
}
