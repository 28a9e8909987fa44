import { A3sError } from '../../runtime/index.ts';
import { truncate, wrap } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { MarkdownStream } from '../markdown/stream.ts';

const MARGIN = '│ ';

/** `/btw`. The prompt stays free while the answer is on its way. */
export function askAside(chat: Chat, question: string): void {
  if (!question) throw new A3sError('INVALID_ARGUMENT', '/btw takes a question, such as /btw why that library?');
  const heading = `btw: ${oneLine(question)}`;
  const panel = crypto.randomUUID();
  chat.panels.set(panel, (width) => [style.quiet(truncate(`Answering ${heading}`, width))]);
  chat.attempt(async () => {
    const answer = await chat.session.askAside(question).finally(() => chat.panels.delete(panel));
    const width = chat.surface.screen().columns - MARGIN.length;
    const rows = [
      ...wrap(heading, width).map((row) => style.strong(row)),
      ...markdownRows(answer, width),
      ...wrap('Not part of the conversation.', width).map((row) => style.quiet(row)),
    ];
    chat.print({ kind: 'rows', rows: rows.map((row) => style.accent(MARGIN) + row) });
  });
}

function markdownRows(text: string, width: number): string[] {
  const rows: string[] = [];
  const stream = new MarkdownStream({
    width: () => width,
    highlighter: () => undefined,
    print: (row) => rows.push(row),
    gap: () => rows.at(-1) && rows.push(''),
  });
  stream.write(text);
  stream.end();
  return rows;
}
