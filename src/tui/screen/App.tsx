import { Box, type DOMElement, useInput, usePaste } from 'ink';
import { createContext, type ReactElement, useLayoutEffect, useRef } from 'react';
import type { Point, Scene } from './frame.ts';
import { type Keystroke, keystrokes } from './keys.ts';

/** What the app has on the screen, as of its last commit. */
export interface Drawn {
  frame?: DOMElement | null;
  cursor?: Point;
}

export const DrawnContext = createContext<Drawn>({});

interface Props extends Pick<Scene, 'content' | 'isPage'> {
  rows: number;
  drawn: Drawn;
  onKeys(keys: Keystroke[]): void;
}

/** The root of every screen. Unless it is a page, the frame stays shorter than the window, or Ink would clear that. */
export function App({ content, isPage, rows, drawn, onKeys }: Props): ReactElement {
  useInput((input, key) => onKeys(keystrokes(input, key)));
  usePaste((text) => onKeys([{ name: 'text', text, pasted: true }]));
  const frame = useRef<DOMElement>(null);
  // An effect also makes each render a commit, after which Ink draws a frame that was erased again.
  useLayoutEffect(() => void Object.assign(drawn, { frame: frame.current }));
  return (
    <DrawnContext value={drawn}>
      <Box
        ref={frame}
        flexDirection="column"
        justifyContent={isPage ? 'flex-start' : 'flex-end'}
        maxHeight={isPage ? rows : Math.max(1, rows - 1)}
        overflowY="hidden"
      >
        <Box flexDirection="column" flexShrink={0}>
          {content}
        </Box>
      </Box>
    </DrawnContext>
  );
}
