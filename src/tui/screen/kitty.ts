export const KITTY = {
  query: '\x1b[?u',
  // biome-ignore lint/suspicious/noControlCharactersInRegex: it starts escape sequences
  answer: /\x1b\[\?\d+u/g,
  /** The flags tell Shift+Enter from Enter, and name Ctrl+C on a layout that has no C. */
  push: '\x1b[>5u',
  pop: '\x1b[<u',
};

// biome-ignore lint/suspicious/noControlCharactersInRegex: it starts escape sequences
const KEY = /\x1b\[(\d+)(?::(\d*)(?::(\d+))?)?(;(\d*)(?:[:;][\d:;]*)?)?u/g;
const FIRST_KEYPAD_CODE = 57399;
const KEYPAD = '0123456789./*-+\r=,';

/**
 * Rewrites each key of the kitty protocol as the one that it stands for, before Ink parses it.
 * Ink drops the shifted key and the key's place on a US layout, and gives the keypad no text.
 */
export const normalizeKittyKeys = (input: string): string =>
  input.replace(KEY, (_, code, shifted, base, rest = '', modifiers) => {
    const keypad = KEYPAD[Number(code) - FIRST_KEYPAD_CODE]?.charCodeAt(0);
    const hasCtrlOrAlt = ((Number(modifiers || 1) - 1) & 0b110) !== 0;
    // A Latin layout keeps its own letters: on Dvorak, Ctrl+C is the key that types c.
    const latin = hasCtrlOrAlt && Number(code) > 127 && base;
    return `\x1b[${keypad ?? (latin || shifted || code)}${rest}u`;
  });
