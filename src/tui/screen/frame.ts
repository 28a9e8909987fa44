import type { ReactNode } from 'react';
import type { Keystroke } from './keys.ts';

export interface Size {
  columns: number;
  rows: number;
}

export interface Point {
  x: number;
  y: number;
}

export const screenSize = (): Size => ({ columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 });

/** What is on the screen at one moment. */
export interface Scene {
  /** The live frame, which is redrawn as it changes. */
  content?: ReactNode;
  /** It fills the alternate screen, which leaves the scrollback as it is. */
  isPage?: boolean;
  /** Lines that are printed once above the frame, into the terminal's own scrollback. */
  finished?: string;
}

/** Something that has the whole screen, and every key, until it is closed. */
export interface Page {
  render(size: Size): ReactNode;
  press(key: Keystroke): void;
  /** a3s is ending with the page open. Gives what the user should be told, such as where unsaved work was put. */
  abandon?(): string | undefined;
}
