import { useInput, useWindowSize } from 'ink';
import { type ReactElement, useReducer } from 'react';
import type { Dialog } from '../dialog.ts';
import { keystrokes } from '../prompt/keys.ts';
import { dialogFrame } from './frame.ts';
import { Rows } from './Rows.tsx';

/** A dialog on its own, for what must be asked before there is a chat. */
export function Choose({ dialog }: { dialog: Dialog }): ReactElement {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const { columns, rows } = useWindowSize();
  useInput((input, key) => {
    for (const stroke of keystrokes(input, key)) dialog.press(stroke.name === 'ctrl+c' ? { name: 'escape' } : stroke);
    redraw();
  });
  return <Rows {...dialogFrame(dialog, columns, rows - 1)} />;
}
