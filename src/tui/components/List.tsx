import type { ReactElement } from 'react';
import { padEnd, truncate, widthOf } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { windowStart } from '../screen/ranges.ts';
import { Rows } from './Rows.tsx';

interface Props<T> {
  items: T[];
  selected: number;
  width: number;
  height: number;
  labelOf?(item: T, index: number): string;
}

/** The part of a list around the selected item, with the details in a column of their own. */
export function List<T extends { label: string; detail?: string }>({
  items,
  selected,
  width,
  height,
  labelOf = ({ label }) => label,
}: Props<T>): ReactElement {
  const top = windowStart(selected, items.length, height);
  const inView = items.slice(top, top + height);
  const labels = inView.map((item, n) => truncate(oneLine(labelOf(item, top + n).slice(0, 4 * width)), width - 2));
  const details = inView.map(({ detail = '' }) => oneLine(detail.slice(0, 4 * width)));
  const widest = (texts: string[]) => Math.max(0, ...texts.map((text) => widthOf(text)));
  // Details get what the labels leave, but at least a third of the row if they need it.
  const column = Math.min(widest(labels), width - 4 - Math.min(widest(details), Math.floor(width / 3)));
  const rows = labels.map((whole, n) => {
    const label = details[n] ? padEnd(truncate(whole, column), column) : whole;
    const detail = details[n] ? `  ${style.quiet(truncate(details[n], width - column - 4))}` : '';
    return (top + n === selected ? style.accent(`› ${label}`) : `  ${label}`) + detail;
  });
  return <Rows rows={rows} />;
}
