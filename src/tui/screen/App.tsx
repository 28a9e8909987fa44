import { Box, type DOMElement, Static, Text, useInput, usePaste, useStdout } from 'ink';
import { createContext, type ReactElement, useLayoutEffect, useRef } from 'react';
import { withoutAnswer } from './background.ts';
import type { Point, Scene } from './frame.ts';
import { type Keystroke, keystrokes } from './keys.ts';

/** What the app has on the screen, as of its last commit. */
export interface Drawn {
  frame?: DOMElement | null;
  cursor?: Point;
  /** Prints above the frame, byte for byte. */
  write?(text: string): void;
}

export const DrawnContext = createContext<Drawn>({});

interface Props extends Pick<Scene, 'content' | 'isPage'> {
  rows: number;
  /** The latest finished lines. They are printed when `id` changes. */
  printed?: { id: number; lines: string[] };
  drawn: Drawn;
  onKeys(keys: Keystroke[]): void;
}

/** The root of every screen. Unless it is a page, the frame stays shorter than the window, or Ink would clear that. */
export function App({ content, isPage, rows, printed, drawn, onKeys }: Props): ReactElement {
  useInput((input, key) => {
    const typed = withoutAnswer(input, key);
    if (typed !== undefined) onKeys(keystrokes(typed, key));
  });
  usePaste((text) => onKeys([{ name: 'text', text, pasted: true }]));
  const { write } = useStdout();
  const frame = useRef<DOMElement>(null);
  useLayoutEffect(() => void Object.assign(drawn, { frame: frame.current, write }));
  return (
    <DrawnContext value={drawn}>
      {printed && (
        <Static key={printed.id} items={printed.lines}>
          {(line, n) => <Text key={n}>{line || ' '}</Text>}
        </Static>
      )}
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
