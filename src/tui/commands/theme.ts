import { A3sError } from '../../runtime/index.ts';
import { wrap } from '../../text/measure.ts';
import type { Chat } from '../chat.ts';
import { paint } from '../markdown/highlighter.ts';
import { THEMES, type Theme, themeNamed } from '../markdown/themes.ts';

const SAMPLE = [
  '// Sum what is still owed',
  'function owed(bills: Bill[]) {',
  "  const due = bills.filter((bill) => bill.state !== 'paid');",
  '  return due.reduce((sum, bill) => sum + bill.amount, 0);',
  '}',
];

export function theme(chat: Chat, argument: string): void {
  const names = Object.keys(THEMES) as Theme[];
  const set = (name: Theme) => {
    chat.highlighter.theme = name;
    chat.current.saveTheme(name);
    chat.note(`Code is now coloured with ${name}.`);
  };
  if (argument) {
    const name = themeNamed(argument.toLowerCase().replace(/\s+/g, '-'));
    if (name) return set(name);
    throw new A3sError('INVALID_ARGUMENT', `There is no theme "${argument}".`, `Choose ${names.join(', ')}.`);
  }

  const samples = new Map<string, string[]>();
  for (const name of new Set([chat.theme, ...names])) {
    chat.highlighter.lines('ts', SAMPLE, name).then((lines) => {
      if (lines)
        samples.set(
          name,
          lines.map((tokens) => tokens.map(paint).join('')),
        );
      chat.redraw();
    });
  }
  chat.offer(
    'Colours of code',
    names.map((name) => ({ label: name, detail: `for ${THEMES[name]}`, run: () => set(name) })),
    {
      selected: names.indexOf(chat.theme),
      preview: ({ label }, width) =>
        (samples.get(label) ?? SAMPLE).map((line) => wrap(`  ${line}`, width, false)[0] ?? ''),
    },
  );
}
