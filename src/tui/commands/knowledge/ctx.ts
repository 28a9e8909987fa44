import { A3sError, type Session, type SessionHit } from '../../../runtime/index.ts';
import { style } from '../../../text/style.ts';
import { shortId } from '../../../text/summary.ts';
import type { Chat } from '../../chat.ts';
import { dayOf, noteProblems, row, waitFor } from './shared.ts';

const USAGE = '/ctx <n> attaches one to the next prompt; /ctx save <n> remembers it.';
const lastHits = new WeakMap<Session, SessionHit[]>();

export async function ctx(chat: Chat, argument: string): Promise<void> {
  if (!argument) return chat.note(`/ctx <query> searches this folder's other sessions.\n${USAGE}`);
  const knowledge = await chat.session.extension('knowledge');
  const sessions = await knowledge.sessions();
  const [, saves, number] = /^(save\s+)?(\d{1,2})$/i.exec(argument) ?? [];
  if (!number) {
    const hits = await waitFor(chat, 'Searching past sessions', sessions.search(argument));
    lastHits.set(chat.session, hits);
    noteProblems(chat, sessions.problems);
    if (hits.length === 0) return chat.note(`No other session here matches ${argument}`);
    const rows = hits.flatMap((hit, n) => [
      `${style.accent(`${n + 1}`.padStart(2))} ${style.quiet(row(nameOf(hit)))}`,
      row(hit.snippet, 3),
    ]);
    chat.print({ kind: 'rows', rows });
    return chat.note(USAGE);
  }

  const hit = lastHits.get(chat.session)?.[Number(number) - 1];
  if (!hit) throw new A3sError('INVALID_ARGUMENT', `There is no hit ${number}.`, '/ctx <query> lists hits.');
  if (!(await sessions.has(hit.sessionId))) throw new A3sError('SESSION_NOT_FOUND', 'That session has been deleted.');
  if (saves) {
    await knowledge.rememberExchange(hit);
    return chat.note(`Remembered hit ${number}; /memory shows it.`);
  }
  const { attached } = knowledge;
  const at = attached.findIndex(({ text }) => text === hit.text);
  if (at < 0) attached.push(hit);
  else attached.splice(at, 1);
  chat.panels.set('ctx', (width) =>
    attached.map((each) => style.quiet(row(`+ ${nameOf(each)} ${each.snippet}`, 0, width))),
  );
  chat.note(at < 0 ? `Hit ${number} goes with the next prompt; /ctx ${number} takes it off.` : `Hit ${number} is off.`);
}

const nameOf = ({ sessionId, at }: SessionHit): string => `${dayOf(at)} ${shortId(sessionId)}`;
