import { expandTabs, truncate, wrap } from '../../text/measure.ts';
import { plain } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import type { Keyboard } from '../keyboard.ts';
import { pasteAt } from '../prompt/draft.ts';
import type { Menu } from '../prompt/menu.ts';
import { shellCommandIn } from '../prompt/parse-draft.ts';
import type { Scene } from '../screen/display.ts';
import { type Size, stack } from '../screen/frame.ts';
import { usesScreenReader } from '../screen/terminal-integration.ts';
import { liveToolRows } from '../transcript/cards.ts';
import { progressOf } from '../transcript/view.ts';
import { dialogFrame, draftFrame, listOf } from './dialog-frame.ts';
import { filesPanel, planPanel, queuePanel, tasksPanel } from './panels.ts';
import { statusLine } from './status-line.ts';

/** The end of the chat: what is under way, the panels, the prompt or a dialog, and the status line or a menu. */

const MAX_LIVE_ROWS = 12;
const MAX_PROMPT_ROWS = 10;
const MAX_MENU_ROWS = 8;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const SPINNER_MS = 200;

export function chatScene(
  chat: Chat,
  { menu, aboutToQuit, isWritingPastDialog }: Keyboard,
  { columns, rows }: Size,
): Scene {
  // What the user is asked to approve must not wait behind code that is being coloured.
  const finished = chat.scrollback.take(chat.isAsking);
  const height = Math.max(1, rows - 1);
  const { dialog, draft } = chat;
  const mark = shellCommandIn(draft) ? style.caution('›') : undefined;
  const unfinished = isWritingPastDialog && height > 8 ? draftFrame(draft, columns, 1, mark) : [];
  const input = dialog
    ? stack(dialogFrame(dialog, columns, height > 8 ? height - 3 : height - 1), height > 12 ? [''] : [], unfinished)
    : draftFrame(draft, columns, Math.min(MAX_PROMPT_ROWS, height >> 1), mark);
  const listed = dialog ? [] : menuRows(menu, columns, Math.min(MAX_MENU_ROWS, height - input.rows.length));
  const status = aboutToQuit
    ? style.caution(truncate('Press Ctrl+C again to quit.', columns))
    : statusLine(
        chat,
        columns,
        isWritingPastDialog ? 'still typing; ↑ ↓ to answer' : dialog ? undefined : hintFor(chat),
      );
  const frame = stack(input, listed.length > 0 ? listed : height > 1 ? [status] : []);
  const available = height - frame.rows.length;
  const within = (above: string[]) => (available > 0 ? above.slice(-available) : []);
  const panels = dialog ? [] : panelRows(chat, columns);

  // A screen reader would read each change aloud, so it gets finished lines, and nothing that ticks.
  const work = !usesScreenReader() ? workRows(chat, columns) : chat.isBusy && !dialog ? ['Working. Esc stops.'] : [];
  const above = within([...work, ...(panels.length > 0 ? ['', ...panels] : []), '']);
  // A list that takes text is painted as a prompt: Ink loses count of rows below the cursor if the window drops them.
  return { kind: frame.cursor ? 'prompt' : 'dialog', finished, frame: stack(above, frame) };
}

function menuRows(menu: Menu, width: number, height: number): string[] {
  const { items, selected, kind } = menu;
  if (items.length > 0 || kind !== '@') return listOf(items, selected, width - 2, height).map((row) => `  ${row}`);
  return [style.quiet(menu.isSearching ? '  Looking…' : '  No file matches.')];
}

function panelRows({ view, changes, turns, isBusy, panels }: Chat, width: number): string[] {
  const others = [...panels.values()].flatMap((rows) => rows(width));
  return [
    ...others,
    ...planPanel(view.plan, isBusy, width),
    ...tasksPanel(view.tasks, width),
    ...filesPanel(changes, width),
    ...queuePanel(turns, width),
  ];
}

function hintFor({ draft, isBusy, turns }: Chat): string | undefined {
  const shell = shellCommandIn(draft);
  if (shell) return `no sandbox; ${shell.share ? 'the model sees it, unless !!' : 'hidden from the model'}`;
  if (pasteAt(draft)) return 'Tab opens the paste';
  if (isBusy && draft.text) return draft.text.startsWith('/') ? undefined : 'Enter queues, Ctrl+S steers';
  return turns.queue.length > 0 ? '↑ or /queue edits the queue' : undefined;
}

function workRows({ view, scrollback, turns: { busySince }, dialog }: Chat, width: number): string[] {
  const tail = scrollback
    .tail(MAX_LIVE_ROWS)
    .flatMap((row) => wrap(expandTabs(row), width, false))
    .slice(-MAX_LIVE_ROWS);
  if (busySince === undefined || dialog) return tail;
  const thought =
    view.reasoning &&
    plain(view.reasoning)
      .trim()
      .split('\n')
      .at(-1)
      ?.slice(-2 * width);
  const thoughtRows = thought ? wrap(expandTabs(thought), width).slice(-2) : [];
  const elapsed = Date.now() - busySince;
  const spinner = SPINNER[Math.floor(elapsed / SPINNER_MS) % SPINNER.length];
  return [
    ...tail,
    '',
    ...view.tools.slice(0, 4).flatMap((tool) => liveToolRows(tool, width)),
    ...thoughtRows.map((row) => style.quiet(style.emphasis(row))),
    style.quiet(truncate(`${spinner} ${progressOf(view, elapsed)} · Esc stops`, width)),
  ];
}
