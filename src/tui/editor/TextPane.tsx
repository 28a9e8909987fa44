import type { ReactElement } from 'react';
import { style } from '../../text/style.ts';
import { Cursor } from '../components/Cursor.tsx';
import { Rows } from '../components/Rows.tsx';
import type { Token } from '../markdown/highlight-worker.ts';
import { paint } from '../markdown/highlighter.ts';
import type { Size } from '../screen/frame.ts';
import type { Document } from './document.ts';
import { compare } from './text/buffer.ts';
import type { Search } from './text/search.ts';
import { MARKS } from './view/icons.ts';
import { cellsBefore, type Row } from './view/viewport.ts';

/** The cells before the gutter's rule. */
export const gutterWidth = ({ buffer }: Document): number => Math.max(3, `${buffer.lines.length}`.length) + 2;

interface Props extends Size {
  document: Document;
  search: Search | undefined;
  hasFocus: boolean;
}

/** Only the rows in view are laid out. */
export function TextPane({ document, columns, rows: height, search, hasFocus }: Props): ReactElement {
  const { buffer, viewport, colours, vim, problemLine } = document;
  const { selection } = vim;
  const gutter = gutterWidth(document);
  // The last cell is for a cursor that is past the end of its row.
  const rows = viewport.rows(Math.max(2, columns - gutter - 3), height);
  colours.want(rows[0]?.line ?? 0, rows.at(-1)?.line ?? 0);

  const margin = ({ line, offset }: Row): string => {
    if (offset > 0) return style.quiet(MARKS.wrapped.padStart(gutter + 1));
    const number = `${line + 1} `.padStart(gutter - 1);
    const rule = style.quiet(MARKS.upright);
    if (line === problemLine) return style.bad(style.strong(MARKS.problem + number)) + rule;
    return ` ${line === buffer.cursor.line ? number : style.quiet(number)}${rule}`;
  };
  const drawn = rows.map((row) => {
    const isSelected = selection !== undefined && row.line >= selection.from.line && row.line <= selection.to.line;
    const hits = isSelected ? [] : (search?.hits(buffer.textAt(row.line), row.offset, row.end) ?? []);
    const text = paintRow(row, isSelected ? [] : colours.of(row.line), hits);
    return `${margin(row)} ${isSelected ? style.marked(text || ' ') : text}`;
  });
  while (drawn.length < height) drawn.push(style.quiet(MARKS.upright.padStart(gutter + 1)));

  const y = rows.findLastIndex((row) => compare(row, buffer.cursor) <= 0);
  if (!hasFocus || !rows[y]) return <Rows rows={drawn} />;
  return (
    <Cursor x={gutter + 2 + cellsBefore(rows[y], buffer.cursor.offset)} y={y}>
      <Rows rows={drawn} />
    </Cursor>
  );
}

function paintRow({ glyphs, base }: Row, colours: Token[1][], hits: [number, number][]): string {
  const runs: { text: string; colour: Token[1]; look?: (text: string) => string }[] = [];
  for (const { offset, shown, isEscape } of glyphs) {
    const at = base + offset;
    const isHit = hits.some(([from, to]) => from <= at && at < to);
    const look = isHit ? style.marked : isEscape ? style.caution : undefined;
    const colour = look ? undefined : colours[at];
    const last = runs.at(-1);
    if (last && last.colour === colour && last.look === look) last.text += shown;
    else runs.push({ text: shown, colour, look });
  }
  return runs.map(({ text, colour, look }) => look?.(text) ?? paint([text, colour])).join('');
}
