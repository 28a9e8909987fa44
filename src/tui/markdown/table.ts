import { Lexer, type Tokens } from 'marked';
import { widthOf, wrap } from '../../text/measure.ts';
import { style } from '../../text/style.ts';
import { renderInline, renderWrapped } from './inline.ts';

const GAP = '  ';
const MIN_COLUMN = 6;

/** Gives `undefined` if the lines turn out not to be a table. */
export function renderTable(lines: string[], width: number): string[] | undefined {
  const [token, ...rest] = Lexer.lex(lines.map((line) => line.trim()).join('\n'));
  if (token?.type !== 'table' || rest.length > 0) return undefined;
  const { header, rows, align } = token as Tokens.Table;
  const cells = [header, ...rows].map((row, n) =>
    row.map(({ text }) => (n === 0 ? style.strong(renderInline(text)) : renderInline(text))),
  );
  const widths = narrow(
    header.map((_, column) => cells.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? '')), 1)),
    width - GAP.length * (header.length - 1),
  );
  if (!widths) {
    const record = (row: Tokens.TableCell[]) =>
      row.flatMap(({ text }, n) => renderWrapped(`**${header[n]?.text}**: ${text}`, width));
    return rows.flatMap((row, n) => [...(n ? [''] : []), ...record(row)]);
  }

  const drawRow = (row: string[]) => {
    const columns = widths.map((available, n) => wrap(row[n] ?? '', available));
    return Array.from({ length: Math.max(...columns.map(({ length }) => length)) }, (_, line) =>
      columns
        .map((column, n) => pad(column[line] ?? '', widths[n] ?? 0, align[n]))
        .join(GAP)
        .trimEnd(),
    );
  };
  const [head = [], ...body] = cells.map(drawRow);
  return [...head, style.quiet(widths.map((available) => '─'.repeat(available)).join(GAP)), ...body.flat()];
}

/** Narrows the widest columns until all fit, or gives `undefined` if they would become unreadable. */
function narrow(natural: number[], available: number): number[] | undefined {
  for (let cap = available; cap >= MIN_COLUMN; cap--) {
    const widths = natural.map((width) => Math.min(width, cap));
    if (widths.reduce((sum, width) => sum + width) <= available) return widths;
  }
  return undefined;
}

function pad(text: string, width: number, align: string | null | undefined): string {
  const spare = Math.max(0, width - widthOf(text));
  const before = align === 'right' ? spare : align === 'center' ? spare >> 1 : 0;
  return ' '.repeat(before) + text + ' '.repeat(spare - before);
}
