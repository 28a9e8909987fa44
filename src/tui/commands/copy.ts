import { Lexer, type Token, type Tokens } from 'marked';
import { firstLine } from '../../runtime/base/strings.ts';
import { plain } from '../../text/sanitize.ts';
import type { Chat } from '../chat.ts';
import { copyText } from '../screen/clipboard.ts';

const codeIn = (tokens: Token[]): Tokens.Code[] =>
  tokens.flatMap((token) =>
    token.type === 'code'
      ? (token as Tokens.Code)
      : codeIn((token as Tokens.List).items ?? (token as Tokens.Generic).tokens ?? []),
  );

/** The last reply as Markdown, or one of its code blocks. */
export async function copy(chat: Chat): Promise<void> {
  const last = chat.record.entries.findLast((entry) => entry.kind === 'reply' && entry.text.trim());
  if (last?.kind !== 'reply') return chat.note('There is no reply to copy yet.');
  const reply = plain(last.text).trim();
  const copyOf = (text: string) => async () => chat.note(await copyText(text, chat.session));
  const blocks = codeIn(Lexer.lex(reply));
  if (blocks.length === 0) return copyOf(reply)();
  chat.offer('Copy', [
    { label: 'The whole reply', run: copyOf(reply) },
    ...blocks.map(({ text, lang }) => ({
      label: firstLine(text),
      detail: lang || 'code',
      run: copyOf(text),
    })),
  ]);
}
