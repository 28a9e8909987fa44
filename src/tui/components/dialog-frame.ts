import { expandTabs, padEnd, truncate, widthOf, wrap } from '../../text/measure.ts';
import { oneLine, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Choice, Dialog } from '../dialogs/dialog.ts';
import { type Draft, fullText } from '../prompt/draft.ts';
import { layOut } from '../prompt/layout.ts';
import { windowStart } from '../ranges.ts';
import { type Frame, stack } from '../screen/frame.ts';

const MAX_LIST_ROWS = 12;
const MIN_LIST_ROWS = 4;

/** What the mark leaves for the text. */
export const promptWidth = (width: number): number => width - 2;

export function draftFrame(draft: Draft, width: number, height: number, mark = style.accent('›')): Frame {
  const { rows, x, y } = layOut(draft, promptWidth(width), Math.max(1, height));
  return { rows: rows.map((row, n) => `${n === 0 ? mark : ' '} ${row}`), cursor: { x: x + 2, y } };
}

export function dialogFrame(dialog: Dialog, width: number, height: number): Frame {
  const { title, shown, selected, draft, search, groups, options } = dialog;
  const listRows = Math.max(1, Math.min(shown.length, MIN_LIST_ROWS, height - 1));
  let available = height - listRows;
  /** The list and a row of the title come first; the rest is shown as far as it fits. */
  const claim = (rows: string[]) => {
    const kept = rows.slice(0, Math.max(0, available));
    available -= kept.length;
    return kept;
  };
  const heading = claim(wrap(expandTabs(visible(title)), width).map((row) => style.strong(row)));
  const footer = () =>
    claim(options.footer ? wrap(visible(options.footer), width - 2).map((row) => `  ${style.quiet(row)}`) : []);
  if (draft) {
    const { caption } = dialog;
    const above = claim(caption ? [style.quiet(truncate(`  ${oneLine(caption)}`, width))] : []);
    const below = footer();
    return stack(
      heading,
      above,
      draftFrame(options.secret ? masked(draft) : draft, width, available + listRows),
      below,
    );
  }

  const current = shown[selected];
  const searchLine = search && claim(['']).length > 0 ? searchFrame(search, width, selected, shown.length) : [];
  const tabs = claim(groups.length > 1 ? [groupTabs(groups, current?.group, width)] : []);
  const below = footer();
  const preview = claim(current && options.preview ? ['', ...options.preview(current, width)] : []);
  const label = ({ label, shortcut }: Choice, n: number) =>
    search ? label : `${n + 1}. ${label}${shortcut ? ` (${shortcut})` : ''}`;
  const whole =
    options.unasked && !shown.some(({ detail }) => detail) ? wrappedList(shown.map(label), selected, width) : undefined;
  const list =
    whole && whole.length <= available + listRows
      ? whole
      : listOf(shown, selected, width, Math.min(MAX_LIST_ROWS, available + listRows), label);
  return stack(heading, searchLine, tabs, list.length > 0 ? list : [style.quiet('  Nothing matches.')], preview, below);
}

/** The end of an answer may say what it allows, so it is not cut where there is space to wrap it. */
function wrappedList(labels: string[], selected: number, width: number): string[] {
  return labels.flatMap((label, n) => {
    const text = oneLine(label);
    const rows = widthOf(text) <= width - 2 ? [text] : wrap(text, width - 5);
    return rows
      .map((row, y) => (y > 0 ? '     ' : n === selected ? '› ' : '  ') + row)
      .map((row) => (n === selected ? style.accent(row) : row));
  });
}

/** The part of a list around the selected item, with the details in a column of their own. */
export function listOf<T extends { label: string; detail?: string }>(
  items: T[],
  selected: number,
  width: number,
  height: number,
  labelOf: (item: T, index: number) => string = ({ label }) => label,
): string[] {
  const top = windowStart(selected, items.length, height);
  const inView = items.slice(top, top + height);
  const labels = inView.map((item, n) => truncate(oneLine(labelOf(item, top + n).slice(0, 4 * width)), width - 2));
  const details = inView.map(({ detail = '' }) => oneLine(detail.slice(0, 4 * width)));
  const widest = (texts: string[]) => Math.max(0, ...texts.map((text) => widthOf(text)));
  // Details get what the labels leave, but at least a third of the row if they need it.
  const column = Math.min(widest(labels), width - 4 - Math.min(widest(details), Math.floor(width / 3)));
  return labels.map((whole, n) => {
    const label = details[n] ? padEnd(truncate(whole, column), column) : whole;
    const detail = details[n] ? `  ${style.quiet(truncate(details[n], width - column - 4))}` : '';
    return (top + n === selected ? style.accent(`› ${label}`) : `  ${label}`) + detail;
  });
}

function searchFrame(search: Draft, width: number, selected: number, count: number): Frame {
  const place = count > 0 ? `${selected + 1}/${count}` : '';
  const { rows, cursor } = draftFrame(search, width - place.length - 1, 1, style.quiet('/'));
  const hint = search.text ? '' : style.quiet(truncate('type to search', width - place.length - 3));
  return { rows: [`${padEnd(rows[0] + hint, width - place.length - 1)}${style.quiet(place)}`], cursor };
}

function groupTabs(groups: string[], current: string | undefined, width: number): string {
  const from = widthOf(groups.join('  ')) + 7 > width ? groups.indexOf(current ?? '') : 0;
  const names = groups.slice(from).map((name) => (name === current ? style.strong : style.quiet)(oneLine(name)));
  return wrap(`  ${style.quiet('←→')} ${names.join('  ')}`, width, false)[0] ?? '';
}

function masked(draft: Draft): Draft {
  const text = '•'.repeat(fullText(draft).length);
  return { ...draft, text, cursor: text.length - (draft.text.length - draft.cursor) };
}
