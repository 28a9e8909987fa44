import { createInterface } from 'node:readline/promises';
import type { Flags } from './flags.ts';

export const canAsk = (flags: Flags): boolean =>
  Boolean(process.stdin.isTTY) && !flags.nonInteractive && flags.output === 'human';

export function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise<boolean>((resolve) => {
    terminal.on('close', () => resolve(false));
    terminal.question(`${question} [y/N] `).then(
      (answer) => resolve(/^y(es)?$/i.test(answer.trim())),
      () => resolve(false),
    );
  }).finally(() => terminal.close());
}
