import type { Key } from 'ink';

/** A key as `ctrl+a`, `shift+tab` or `up`; or text to insert. If it only looks pasted, `typed` has it as keys. */
export type Keystroke = (
  | { name: string; text?: undefined; pasted?: undefined; typed?: undefined }
  | { name: 'text'; text: string; pasted?: boolean; typed?: Keystroke[] }
) & {
  /** The Alt key that this is one half of, if it was not Esc and another key. */
  halfOf?: string;
};

const NAMES = Object.entries({
  upArrow: 'up',
  downArrow: 'down',
  leftArrow: 'left',
  rightArrow: 'right',
  pageUp: 'pageup',
  pageDown: 'pagedown',
  home: 'home',
  end: 'end',
  return: 'enter',
  escape: 'escape',
  tab: 'tab',
  backspace: 'backspace',
  delete: 'delete',
}) as [keyof Key, string][];

const CONTROL_NAMES: Record<string, string> = { '\r': 'enter', '\t': 'tab' };
const CONTROL_ALIASES: Record<string, string> = { '[': 'escape', i: 'tab', m: 'enter' };

/** Names what Ink's `useInput` reports. */
export function keystrokes(input: string, key: Key): Keystroke[] {
  const named = NAMES.find(([flag]) => key[flag])?.[1];
  // Cmd+C is the terminal's, and no letter.
  if (key.super || key.hyper) return [];
  // Two presses in one read look like Alt+Esc.
  if (named === 'escape' && key.meta) return [{ name: 'escape' }, { name: 'escape' }];
  // tmux holds Esc back for up to half a second, and a key typed in that time makes it Alt. Alt+B, F and D have a use.
  if (key.meta && !named && process.env.TMUX && (key.ctrl || !/^[bfd]$/.test(input))) {
    const halfOf = `${key.ctrl ? 'ctrl+' : ''}alt+${input}`;
    return [
      { name: 'escape', halfOf },
      ...keystrokes(input, { ...key, meta: false }).map((each) => ({ ...each, halfOf })),
    ];
  }
  // The kitty protocol tells these from Esc, Tab and Enter, which they are everywhere else.
  const alias = key.ctrl && !key.meta && CONTROL_ALIASES[input];
  if (alias) return [{ name: alias }];
  if (named || key.ctrl || key.meta) {
    const modifiers = [key.ctrl && 'ctrl', key.meta && 'alt', key.shift && named && 'shift'];
    return [{ name: [...modifiers.filter(Boolean), named ?? (key.ctrl ? input.toLowerCase() : input)].join('+') }];
  }
  // Fast typing arrives in one read, with its control keys still inside.
  const typed = (input.match(/[^\p{Cc}]+|\p{Cc}/gu) ?? []).map((piece): Keystroke => {
    if (piece >= ' ') return { name: 'text', text: piece };
    return { name: CONTROL_NAMES[piece] ?? `ctrl+${String.fromCharCode(piece.charCodeAt(0) + 64).toLowerCase()}` };
  });
  // So do lines pasted by a terminal without bracketed paste, and those must not be sent one by one.
  const isLines = /.\r[^\p{Cc}]|\r[\r\n\t]+[^\p{Cc}]/su.test(input);
  return isLines ? [{ name: 'text', text: input, pasted: true, typed }] : typed;
}
