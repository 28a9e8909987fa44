import type { UntrustedFile } from '../../runtime/config/index.ts';
import { A3sError } from '../../runtime/index.ts';
import { visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { DELIBERATE } from '../dialogs/dialog.ts';
import { withPrompter } from './standalone.ts';

/** Shows what a repository wants to run or change, and asks whether to let it. */
export const askTrust = (files: UntrustedFile[]): Promise<boolean> =>
  withPrompter(async ({ ask, print }) => {
    for (const { path, wishes } of files) {
      const rows = wishes.map((wish) => `  ${style.caution('•')} ${visible(wish).replaceAll('\n', '\\n')}`);
      print(`${style.strong(visible(path))} wants to`, ...rows, '');
    }
    const answers = [
      { label: 'No, go on without it', shortcut: 'n', value: false },
      { label: 'Yes, until it changes', shortcut: 'y', value: true },
    ];
    const answer = await ask('Trust this project?', answers, DELIBERATE);
    if (!answer) throw new A3sError('CANCELLED', 'Cancelled.');
    return answer.value;
  });
