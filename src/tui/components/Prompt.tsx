import { memo, type ReactElement } from 'react';
import { type DraftView, draftRows } from '../prompt/layout.ts';
import { Cursor } from './Cursor.tsx';
import { Rows } from './Rows.tsx';

/** Text that is being typed, with the cursor in it. */
export const Prompt = memo((view: DraftView): ReactElement => {
  const { rows, x, y } = draftRows(view);
  return (
    <Cursor x={x} y={y}>
      <Rows rows={rows} />
    </Cursor>
  );
});
