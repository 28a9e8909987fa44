import { Box, type DOMElement, measureElement, useCursor } from 'ink';
import { type ReactElement, type ReactNode, use, useLayoutEffect, useState } from 'react';
import { DrawnContext } from '../screen/App.tsx';
import type { Point } from '../screen/frame.ts';

/** Puts the terminal's real cursor, which input methods follow, at a cell of its children. */
export function Cursor({ x, y, children }: Point & { children: ReactNode }): ReactElement {
  const [box, setBox] = useState<DOMElement | null>(null);
  const drawn = use(DrawnContext);
  // Ink reads these after the layout, so a move of the box needs no second commit.
  const cursor = box
    ? {
        get x() {
          return measureElement(box).x + x;
        },
        get y() {
          return Math.max(0, measureElement(box).y + y);
        },
      }
    : undefined;
  useCursor().setCursorPosition(cursor);
  useLayoutEffect(() => {
    drawn.cursor = cursor;
    return () => {
      drawn.cursor = undefined;
    };
  });
  return (
    <Box ref={setBox} flexDirection="column">
      {children}
    </Box>
  );
}
