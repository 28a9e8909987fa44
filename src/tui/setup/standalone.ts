import { deferred } from '../../runtime/base/async/deferred.ts';
import { A3sError } from '../../runtime/index.ts';
import { type Choice, Dialog, type DialogOptions } from '../dialogs/dialog.ts';
import { Display } from '../screen/display.ts';
import { occupyTerminal } from '../screen/terminal.ts';

export type Answer<T> = Omit<Choice, 'pick'> & { value: T };

/** Dialogs on their own, for what must be asked before there is a chat. */
export interface Prompter {
  /** Gives the chosen value with its line of text, or `undefined` for Esc. */
  ask<T>(title: string, answers: Answer<T>[], options?: DialogOptions): Promise<{ value: T; text: string } | undefined>;
  print(...rows: string[]): void;
}

/** Holds the terminal while `run` runs. Ctrl+C, or a signal, ends it with `CANCELLED`. */
export async function withPrompter<T>(run: (prompter: Prompter) => Promise<T>): Promise<T> {
  const cancelled = deferred<never>();
  const cancellation = new A3sError('CANCELLED', 'Cancelled.');
  let dialog: Dialog | undefined;
  const printed: string[] = [];
  const display = new Display({
    async load() {
      const { dialogScreen } = await import('./DialogScreen.tsx');
      return (size) => ({
        finished: printed.splice(0).join(''),
        content: dialog && dialogScreen(dialog, size),
      });
    },
    onKeys(keys) {
      for (const key of keys) {
        if (key.name === 'ctrl+c') cancelled.reject(cancellation);
        else dialog?.press(key);
      }
      setImmediate(display.draw);
    },
  });
  const outcome = run({
    ask: (title, answers, options) =>
      new Promise((resolve) => {
        const close = (answer?: Parameters<typeof resolve>[0]) => {
          dialog = undefined;
          resolve(answer);
        };
        const choices = answers.map((each) => ({
          ...each,
          pick: (text: string) => close({ value: each.value, text }),
        }));
        dialog = new Dialog(title, choices, close, options);
        display.draw();
      }),
    print(...rows) {
      printed.push(...rows.map((row) => `${row}\n`));
      display.draw();
    },
  });
  if (await occupyTerminal(display, Promise.race([outcome, cancelled.promise]))) return outcome;
  throw cancellation;
}
