import { plural } from '../../runtime/base/strings.ts';
import type { NamedTotal, UsageTotal } from '../../runtime/index.ts';
import { padEnd, truncate, widthOf } from '../../text/measure.ts';
import { dollars } from '../../text/numbers.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';

const MAX_LISTED = 5;
const MAX_NAME_WIDTH = 44;
const HEADINGS = ['in', 'cached', 'out', 'cost'];
const WIDTHS = [7, 7, 7, 10];

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

const figuresOf = ({ usage, cost, isPartlyPriced }: UsageTotal): string[] => [
  compact.format(usage.prompt_tokens),
  `${Math.round((100 * usage.cache_read_tokens) / (usage.prompt_tokens || 1))}%`,
  compact.format(usage.completion_tokens),
  cost === undefined && isPartlyPriced ? '?' : dollars(cost ?? 0) + (isPartlyPriced ? '+' : ''),
];

export async function showUsage(chat: Chat): Promise<void> {
  const { periods, models, sessions, unreadable } = await chat.session.usageReport();
  const times = [
    { name: 'today', ...periods.today },
    { name: '7 days', ...periods.week },
    { name: '30 days', ...periods.month },
  ];
  const sections: [string, NamedTotal[]][] = [
    ['This folder', times],
    ['By model', models],
    [
      `By session${sessions.length > MAX_LISTED ? `, ${MAX_LISTED} of ${sessions.length}` : ''}`,
      sessions.slice(0, MAX_LISTED),
    ],
  ];
  const room = chat.surface.screen().columns - WIDTHS.reduce((sum, width) => sum + width);
  const longest = Math.max(
    ...sections.flatMap(([title, totals]) => [title.length, ...totals.map(({ name }) => widthOf(name) + 2)]),
  );
  const width = Math.max(8, Math.min(room, longest, MAX_NAME_WIDTH));
  const row = (name: string, cells: string[]) =>
    padEnd(truncate(oneLine(name), width), width) + cells.map((cell, n) => cell.padStart(WIDTHS[n] ?? 0)).join('');

  if (sessions.length === 0) chat.note('No session of this folder has called a model in the last 30 days.');
  else {
    const rows = sections.flatMap(([title, totals], n) => [
      style.strong(n === 0 ? row(title, HEADINGS) : title),
      ...totals.map((total) => row(`  ${total.name || '(no prompt)'}`, figuresOf(total))),
    ]);
    chat.print({ kind: 'rows', rows });
  }
  if (periods.month.isPartlyPriced)
    chat.note("? and + mark calls without a known price. Set the model's `cost` in the config.");
  if (unreadable > 0) chat.note(`This leaves out ${plural(unreadable, 'damaged session')}.`, 'warning');
}
