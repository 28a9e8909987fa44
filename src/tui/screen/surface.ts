import type { Screen } from '../transcript/scrollback.ts';
import type { Redraws } from './redraws.ts';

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
