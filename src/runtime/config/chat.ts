import { AclError } from './acl.ts';
import { block, flag, list, matching, type Reader, type Shape, scalar, snakeCase } from './readers.ts';
import { scriptsIn } from './scripts.ts';
import type { ConfigSection } from './section.ts';

/** What can be bound to other keys. Esc and Ctrl+C cannot, so that there is always a way to stop. */
export const DEFAULT_KEYS = {
  submit: ['enter'],
  steer: ['ctrl+s'],
  sendNow: ['ctrl+o'],
  newline: ['ctrl+j', 'shift+enter', 'alt+enter'],
  cycleMode: ['shift+tab'],
  transcript: ['ctrl+t', 'pageup'],
  searchHistory: ['ctrl+r'],
  background: ['ctrl+b'],
  pasteImage: ['ctrl+v'],
  externalEditor: ['ctrl+g'],
  // Most terminals send one byte for all three.
  undo: ['ctrl+_', 'ctrl+-', 'ctrl+/'],
  redo: ['alt+_'],
  clearScreen: ['ctrl+l'],
  suspend: ['ctrl+z'],
};

export type KeyAction = keyof typeof DEFAULT_KEYS;

const NAMED = 'enter|tab|backspace|delete|up|down|left|right|home|end|pageup|pagedown';
const KEY = new RegExp(`^(?:(?:ctrl\\+)?(?:alt\\+)?(?:shift\\+)?(?:${NAMED})|(?:ctrl\\+(?:alt\\+)?|alt\\+)[!-~])$`);
/** Ctrl+C, and what terminals send as Backspace, Tab, Enter and Esc. */
const RESERVED = /^ctrl\+[chim[]$/;

const key = scalar('a key such as "ctrl+x", "alt+p" or "shift+enter", but not Esc or Ctrl+C, H, I, M or [', (value) => {
  const name = String(value).toLowerCase().replaceAll(' ', '');
  return KEY.test(name) && !RESERVED.test(name) ? name : undefined;
});
const keyList: Reader<string[]> = (node, path, scope) =>
  list(key)(node.kind === 'list' ? node : { kind: 'list', items: [node], at: node.at }, path, scope);

const bindings: Reader<Partial<typeof DEFAULT_KEYS>> = (node, path, scope) => {
  const actions = Object.keys(DEFAULT_KEYS) as KeyAction[];
  const bound = block(Object.fromEntries(actions.map((action) => [action, keyList])))(node, path, scope) ?? {};
  for (const name of Object.values(bound).flatMap((names) => names ?? [])) {
    const takers = actions.filter((action) => bound[action]?.includes(name)).map(snakeCase);
    if (takers.length > 1) throw new AclError(node.at, `${path} gives ${name} to ${takers.join(' and ')}`, 'Keep one.');
  }
  const isTaken = (name: string) => Object.values(bound).some((names) => names?.includes(name));
  if (bound.submit ? bound.submit.length === 0 : DEFAULT_KEYS.submit.every(isTaken))
    throw new AclError(node.at, `${path} leaves no key that sends a prompt`, 'Add one, such as submit = "alt+enter".');
  return bound;
};

const keys = { keys: bindings, vimMode: flag, statusLine: matching(/\S/, 'a shell command') };

export const section: ConfigSection = {
  keys,
  trust: ({ statusLine }) => [[46, 'fill the status line by running', [statusLine]]],
  commands: ({ statusLine }) => (statusLine ? [{ command: statusLine }] : []),
  // It runs again and again, and would not wait for the next start.
  guardedPaths: ({ settings, home }, root) => scriptsIn(settings.statusLine ?? '', root, home),
};

declare module './schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}
