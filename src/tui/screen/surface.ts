import type { Redraws } from './redraws.ts';

export interface Screen {
  columns: number;
  /** Rows above the live frame that have not scrolled away, and so can still be erased. */
  reachableRows: number;
}

/** What the chat can do with its terminal, beyond being drawn on it. */
export interface Surface {
  redraws: Redraws;
  screen(): Screen;
  /** Calls for the user's attention. */
  notify(message: string): void;
  /** Gives the terminal, in its ordinary modes, to `job`. */
  suspend(job: () => Promise<void> | void): Promise<void>;
  /** Scrolls what is on the screen away. */
  clear(): void;
}
