import { sep } from 'node:path';
import chalk from 'chalk';
import { truncate, widthOf } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { draftRows } from '../prompt/layout.ts';
import type { Size } from '../screen/frame.ts';
import type { PlainFrame } from '../screen/prepaint.ts';
import { usesScreenReader } from '../screen/terminal-integration.ts';
import { statusLine } from './status.ts';

/** What is round the prompt, for Ink and for the pre-paint alike. */

const MIN_FRAMED_HEIGHT = 12;
/** The whole frame is sent again with each line of a reply, and the rules would be most of a long one's output. */
const LONG_REPLY_CHARACTERS = 400;

const isInLongReply = ({ isBusy, view: { written, tools, reasoning } }: Chat): boolean =>
  isBusy && written.characters > LONG_REPLY_CHARACTERS && tools.length === 0 && !reasoning;

export function placeOf({ session: { workspace }, config: { home }, changes: { branch } }: Chat): string {
  const folder = `${workspace}${sep}`.startsWith(home.user + sep) ? `~${workspace.slice(home.user.length)}` : workspace;
  return oneLine(branch ? `${folder} (${branch})` : folder);
}

/** The rows above and below the prompt. It has no sides, so that a draft is copied as it was typed. */
export function promptFrame(chat: Chat, width: number, height: number): { above: string[]; below: string[] } {
  if (height < MIN_FRAMED_HEIGHT || usesScreenReader()) return { above: [''], below: [] };
  if (isInLongReply(chat)) return { above: ['', ''], below: [''] };
  const place = ` ${placeOf(chat)} ──`;
  const label = widthOf(place) + 4 > width ? '' : place;
  const rule = (end: string) => style.quiet('─'.repeat(width - widthOf(end)) + end);
  return { above: ['', rule(label)], below: [rule('')] };
}

/** Where it cannot be dim, it would pass for typed text. */
export function placeholderOf(chat: Chat, width: number): string {
  if (chalk.level === 0 || usesScreenReader() || isInLongReply(chat)) return '';
  return truncate(
    chat.isBusy ? 'Type what comes next' : 'Ask anything · / commands · @ files · ! shell · ? keys',
    width - 3,
  );
}

/** The chat as it is until Ink has loaded, with one row of the draft. */
export function plainFrame(chat: Chat, { columns, rows }: Size): PlainFrame {
  const { above, below } = promptFrame(chat, columns, rows - 1);
  const prompt = draftRows({ draft: chat.draft, width: columns, placeholder: placeholderOf(chat, columns) });
  return {
    finished: chat.scrollback.take(),
    rows: [...above, ...prompt.rows.map((row) => row.trimEnd()), ...below, statusLine(chat, columns)],
    cursor: { x: prompt.x, y: above.length },
  };
}
