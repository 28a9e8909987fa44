import { Script } from 'node:vm';

/** Models write keys and scripts as other tools take them. */

const KEYS: Record<string, string> = { ctrl: 'Control', cmd: 'Meta', esc: 'Escape', return: 'Enter', del: 'Delete' };
const NAMES = `Control Shift Alt Meta Enter Tab Escape Space Backspace Delete Home End PageUp PageDown
  ArrowUp ArrowDown ArrowLeft ArrowRight`.split(/\s+/);

/** `ctrl+a` as Playwright spells it. A single letter keeps its case. */
export const keyNamed = (key: string): string =>
  key.replace(/[a-z]{2,}/gi, (word) => {
    const wanted = word.toLowerCase();
    const name = NAMES.find((each) => [wanted, `arrow${wanted}`].includes(each.toLowerCase()));
    return name ?? (Object.hasOwn(KEYS, wanted) ? String(KEYS[wanted]) : word);
  });

/** A function is called with `argument`, and a body with `return` is made one. It is only parsed here: nothing runs. */
export function expressionOf(script: string, argument = ''): string {
  const parses = (source: string) => {
    try {
      return Boolean(new Script(source));
    } catch {
      return false;
    }
  };
  const expression = `(${script.replace(/;\s*$/, '')}\n)`;
  if (/^\s*(async\b|function\b|\(|[\w$]+\s*=>)/.test(script) && parses(expression))
    return `((value) => (typeof value === 'function' ? value(${argument}) : value))(${expression})`;
  if (parses(script)) return script;
  return [`(async () => ${expression})()`, `(async () => {${script}\n})()`].find(parses) ?? script;
}
