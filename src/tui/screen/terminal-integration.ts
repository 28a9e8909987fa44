import { oneLine } from '../../text/sanitize.ts';

export type Notify = 'auto' | 'bell' | 'off';

/** Others would print a desktop notification as text, or read it as another command. */
const SHOWS_NOTIFICATIONS = /iterm|wezterm|ghostty|kitty/i;

export const usesScreenReader = (): boolean => process.env.INK_SCREEN_READER === 'true';

export function notify(message: string, how: Notify = 'auto'): void {
  const { TERM_PROGRAM, TERM, TMUX } = process.env;
  const isDesktop = how === 'auto' && !TMUX && SHOWS_NOTIFICATIONS.test(`${TERM_PROGRAM} ${TERM}`);
  if (how !== 'off') process.stdout.write(isDesktop ? `\x1b]9;${oneLine(message)}\x1b\\` : '\x07');
}

/** The window's title, which is given back as it was found. */
export class Title {
  #shown: string | undefined;

  set(title: string): void {
    if (title === this.#shown || process.env.TERM === 'linux') return;
    process.stdout.write(`${this.#shown === undefined ? '\x1b[22;2t' : ''}\x1b]2;${oneLine(title)}\x1b\\`);
    this.#shown = title;
  }

  /** It is emptied first, for terminals that keep no stack of titles. */
  restore(): void {
    if (this.#shown !== undefined) process.stdout.write('\x1b]2;\x1b\\\x1b[23;2t');
    this.#shown = undefined;
  }
}

/** Stops as Ctrl+Z would, together with a parent such as npm. Returns once the shell has brought a3s back. */
export function stopUntilResumed(): void {
  if (process.platform !== 'win32') process.kill(0, 'SIGTSTP');
}
