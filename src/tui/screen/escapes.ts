export const cursorUp = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');

/** From the second column: asked to erase from the screen's very first cell, tmux copies the screen into its history. */
export const ERASE_DOWN = '\x1b[2G\x1b[J\r\x1b[K';

export const AUTOWRAP = { on: '\x1b[?7h', off: '\x1b[?7l' };
export const BRACKETED_PASTE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };
export const SYNCHRONIZED_UPDATE = { on: '\x1b[?2026h', off: '\x1b[?2026l' };
/** With the wheel as arrow keys. */
export const ALTERNATE_SCREEN = { on: '\x1b[?1049h\x1b[?1007h\x1b[H', off: '\x1b[?1007l\x1b[?1049l' };
