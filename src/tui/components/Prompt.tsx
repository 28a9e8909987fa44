import type { ReactElement } from 'react';
import { style } from '../../text/style.ts';
import type { Draft } from '../prompt/draft.ts';
import { layOut, promptWidth } from '../prompt/layout.ts';
import { Cursor } from './Cursor.tsx';
import { Rows } from './Rows.tsx';

interface Props {
  draft: Draft;
  width: number;
  /** A longer draft scrolls. */
  maxHeight?: number;
  mark?: string;
  /** Shown while the draft is empty. */
  placeholder?: string;
}

/** Text that is being typed, with the cursor in it. */
export function Prompt({
  draft,
  width,
  maxHeight = 1,
  mark = style.accent('›'),
  placeholder = '',
}: Props): ReactElement {
  const { rows, x, y } = layOut(draft, promptWidth(width), Math.max(1, maxHeight));
  const shown = draft.text ? rows : [style.quiet(placeholder)];
  return (
    <Cursor x={x + 2} y={y}>
      <Rows rows={shown.map((row, n) => `${n === 0 ? mark : ' '} ${row}`)} />
    </Cursor>
  );
}
