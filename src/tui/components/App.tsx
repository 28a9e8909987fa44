import { useInput, usePaste, useStdout, useWindowSize } from 'ink';
import { type ReactElement, useEffect, useLayoutEffect, useSyncExternalStore } from 'react';
import type { Chat } from '../chat.ts';
import type { Keyboard } from '../keyboard.ts';
import { type Keystroke, keystrokes } from '../prompt/keys.ts';
import type { Redraws } from '../redraws.ts';
import { chatFrame, SPINNER_MS } from './frame.ts';
import { Rows } from './Rows.tsx';

interface Props {
  chat: Chat;
  keyboard: Keyboard;
  redraws: Redraws;
  onFrame(height: number): void;
}

export function App({ chat, keyboard, redraws, onFrame }: Props): ReactElement {
  useSyncExternalStore(redraws.subscribe, redraws.version);
  const size = useWindowSize();
  const { write } = useStdout();

  const press = (keys: Keystroke[]) => {
    for (const key of keys) keyboard.press(key);
    redraws.next();
  };
  useInput((input, key) => press(keystrokes(input, key)));
  usePaste((text) => press([{ name: 'text', text }]));

  const isSpinning = chat.busySince !== undefined && !chat.dialog;
  useEffect(() => {
    const timer = isSpinning ? setInterval(() => redraws.soon(), SPINNER_MS) : undefined;
    return () => clearInterval(timer);
  }, [isSpinning, redraws]);

  // Finished text goes straight to the terminal, above the frame. React never holds it.
  const finished = chat.scrollback.take();
  const frame = chatFrame(chat, keyboard.aboutToQuit, size);
  useLayoutEffect(() => {
    onFrame(frame.rows.length);
    if (finished) write(finished);
  });
  return <Rows {...frame} />;
}
