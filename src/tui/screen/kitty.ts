// biome-ignore lint/suspicious/noControlCharactersInRegex: it starts escape sequences
const KEY = /^\x1b\[(\d+)(?::(\d*)(?::(\d+))?)?(;(\d*)[\d:;]*)?u$/;
const FIRST_KEYPAD_CODE = 57399;
const KEYPAD = '0123456789./*-+\r=,';

/**
 * Rewrites a key of the kitty protocol as the one that it stands for, before Ink parses it (see scripts/kitty-keys.mjs).
 * Ink drops the shifted key and the key's place on a US layout, and gives the keypad no text.
 */
export function normalizeKittyKey(sequence: string): string {
  const [, code, shifted, base, rest = '', modifiers] = KEY.exec(sequence) ?? [];
  if (!code) return sequence;
  const keypad = KEYPAD[Number(code) - FIRST_KEYPAD_CODE]?.charCodeAt(0);
  const hasCtrlOrAlt = ((Number(modifiers || 1) - 1) & 0b110) !== 0;
  // A Latin layout keeps its own letters: on Dvorak, Ctrl+C is the key that types c.
  const latin = hasCtrlOrAlt && Number(code) > 127 && base;
  return `\x1b[${keypad ?? (latin || shifted || code)}${rest}u`;
}
