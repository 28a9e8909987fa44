import { A3sError, review } from '../../runtime/index.ts';
import { wrap } from '../../text/measure.ts';
import { plain } from '../../text/sanitize.ts';
import type { Chat } from '../chat.ts';

/** `/review [base]`. */
export function reviewChange(chat: Chat, argument: string): Promise<void> {
  const base = argument.replace(/^--base[ =]+/, '') || undefined;
  if (base?.includes(' '))
    throw new A3sError('INVALID_ARGUMENT', '/review takes a branch or a commit, as in /review main, or nothing.');
  return chat.work(async () => {
    const { text } = await review(chat.session, { base });
    const { columns } = chat.surface.screen();
    chat.print({
      kind: 'rows',
      rows: plain(text)
        .split('\n')
        .flatMap((line) => wrap(line, columns)),
    });
  });
}
