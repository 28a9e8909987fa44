import { Box, type DOMElement, measureElement, useCursor } from 'ink';
import { type ReactElement, type ReactNode, use, useLayoutEffect, useRef, useState } from 'react';
import { DrawnContext } from '../screen/App.tsx';
import type { Point } from '../screen/frame.ts';

/** Puts the terminal's real cursor, which input methods follow, at a cell of its children. */
export function Cursor({ x, y, children }: Point & { children: ReactNode }): ReactElement {
  const box = useRef<DOMElement>(null);
  const drawn = use(DrawnContext);
  // Only a move of the box costs a second commit. Typing within it does not.
  const [origin, setOrigin] = useState<Point>();
  const cursor = origin && { x: origin.x + x, y: Math.max(0, origin.y + y) };
  useCursor().setCursorPosition(cursor);
  useLayoutEffect(() => {
    const now = box.current && measureElement(box.current);
    if (now && (now.x !== origin?.x || now.y !== origin.y)) setOrigin(now);
    drawn.cursor = cursor;
    return () => {
      drawn.cursor = undefined;
    };
  });
  return (
    <Box ref={box} flexDirection="column">
      {children}
    </Box>
  );
}
