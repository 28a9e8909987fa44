import { A3sError } from '../../runtime/index.ts';
import { wrap } from '../../text/measure.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';

const PANEL = 'update';

/** The chat stays usable meanwhile, and restarts only if nothing would be lost by that. */
export async function update(chat: Chat, argument: string): Promise<void> {
  const words = argument
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => word.toLowerCase().replace(/^--/, ''));
  const [check, rollback] = ['check', 'rollback'].map((word) => words.includes(word));
  const [version, extra] = words.filter((word) => word !== 'check' && word !== 'rollback');
  if (extra) throw new A3sError('INVALID_ARGUMENT', '/update takes check, rollback or a version.');
  if (chat.panels.has(PANEL)) return chat.note('The update is still running.');

  const stop = new AbortController();
  const onEscape = () => chat.isBusy || stop.abort();
  const progress = (text: string) => {
    chat.panels.set(PANEL, (width) => wrap(`${text} · Esc cancels`, width, false).map((row) => style.quiet(row)));
    chat.redraw();
  };
  chat.onEscape = onEscape;
  progress('Looking for a release');
  const { env, offline } = chat.config;
  const { status, message, restart } = await import('../../runtime/features/update/index.ts')
    .then((updater) => updater.update({ check, rollback, version, env, offline, signal: stop.signal, progress }))
    .finally(() => {
      chat.panels.delete(PANEL);
      if (chat.onEscape === onEscape) chat.onEscape = undefined;
    });

  chat.note(status === 'available' ? `${message} /update${version ? ` ${version}` : ''} installs it.` : message);
  if (!restart || check) return;
  const { running } = await chat.session.extension('tasks');
  if (chat.isBusy || chat.draft.text || chat.dialog || chat.page || running.length > 0) {
    const again = 'Restart a3s, and resume the session,';
    return chat.note(
      `${rollback || version ? again : 'Run /update again'} when you are ready to go on in that version.`,
    );
  }
  chat.host.restart = { command: restart, session: chat.session };
  chat.quit();
}
