import { plural } from '../../runtime/base/strings.ts';
import { signIn, signOut } from '../../runtime/features/login/os-sign-in.ts';
import type { Chat } from '../chat.ts';
import { Dialog } from '../dialogs/dialog.ts';

const ELSEWHERE = 'If your browser is on another machine, use /login TOKEN.';

export async function login(chat: Chat, token: string): Promise<void> {
  const stop = new AbortController();
  const cancel = () => stop.abort();
  const waiting = new Dialog('Waiting for the browser…', [{ label: 'Cancel', pick: cancel }], cancel, {
    footer: ELSEWHERE,
  });
  const onUrl = (url: string) => {
    chat.dialog = waiting;
    // A note would break the address into lines.
    chat.print({ kind: 'rows', rows: ['Sign in at', url] });
  };
  // A command that throws is put back in the prompt, and with it the token.
  await chat.attempt(async () => {
    const options = { token: token || undefined, onUrl, signal: stop.signal };
    const { summary, models, problem } = await signIn(chat.config, chat.session.workspace, options).finally(() => {
      if (chat.offered === waiting) chat.dialog = undefined;
    });
    const next = models.length > 0 ? ` /model lists its ${plural(models.length, 'model')}.` : '';
    chat.note(summary + next, problem ? 'warning' : 'info');
  });
}

export async function logout(chat: Chat): Promise<void> {
  const { address, summary } = await signOut(chat.config);
  const { model, credentialSource } = chat.session.settings;
  const next = credentialSource === `os:${address}` ? ` ${model} needs it: /login again, or choose a /model.` : '';
  chat.note(summary + next);
}
