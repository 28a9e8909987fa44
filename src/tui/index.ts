import { join } from 'node:path';
import { createElement } from 'react';
import { A3sError, deferred, type UntrustedFile } from '../runtime/index.ts';
import { Chat, type ChatHost } from './chat.ts';
import { App } from './components/App.tsx';
import { Choose } from './components/Choose.tsx';
import { Dialog } from './dialog.ts';
import { Keyboard } from './keyboard.ts';
import { PromptHistory } from './prompt/history.ts';
import { Redraws } from './redraws.ts';
import { occupyTerminal } from './terminal.ts';
import { visible } from './text/sanitize.ts';
import { style } from './text/style.ts';

export { chooseColours } from './text/style.ts';

/** Long enough for the first frame and the keys typed ahead of it to be dealt with. */
const WARM_UP_DELAY_MS = 50;

export async function runChat(host: ChatHost): Promise<void> {
  const { stdout } = process;
  const { session } = host.first;
  const { home } = host.agent.config;
  let tallestFrame = 0;
  const screen = () => ({ columns: stdout.columns || 80, reachableRows: (stdout.rows || 24) - tallestFrame - 1 });
  const redraws = new Redraws();
  const chat = new Chat(host, screen, redraws);
  const history = new PromptHistory(join(home.state, 'history', 'v1.jsonl'), session.workspace, (text) =>
    host.agent.redact(text),
  );
  const keyboard = new Keyboard(chat, history);

  const { model, credentialSource: source } = session.settings;
  const origin =
    source === 'local' ? ' on a local server' : source.startsWith('env:') ? ` with ${source.slice(4)}` : '';
  const place = session.workspace.startsWith(`${home.user}/`)
    ? `~${session.workspace.slice(home.user.length)}`
    : session.workspace;
  chat.print({
    kind: 'rows',
    rows: [`${style.strong('a3s')} ${visible(place)}`, style.quiet(`${visible(model)}${origin} · /help`)],
  });
  await chat.attach();

  const onFrame = (height: number) => {
    tallestFrame = chat.busySince === undefined ? height : Math.max(tallestFrame, height);
  };
  // Whatever keeps this from loading is reported with the first prompt.
  setTimeout(() => Promise.all([session.warmUp(), chat.scrollback.loadMarkdown()]).catch(() => {}), WARM_UP_DELAY_MS);
  try {
    await occupyTerminal(createElement(App, { chat, keyboard, redraws, onFrame }), chat.finished);
  } finally {
    await chat.session.interrupt();
    const resume = chat.session.isSaved ? `\nTo go on: ${style.accent(`a3s code resume ${chat.session.id}`)}\n` : '';
    stdout.write(chat.scrollback.take(true) + resume);
  }
}

/** Shows what a repository wants to run or change, and asks whether to let it. */
export async function askTrust(files: UntrustedFile[]): Promise<boolean> {
  for (const { path, wishes } of files) {
    const rows = wishes.map((wish) => `  ${style.caution('•')} ${visible(wish).replaceAll('\n', '\\n')}\n`);
    process.stdout.write(`${style.strong(visible(path))} wants to\n${rows.join('')}\n`);
  }
  const answer = deferred<boolean | undefined>();
  const dialog = new Dialog(
    'Trust this project?',
    [
      { label: 'No, go on without it', shortcut: 'n', pick: () => answer.resolve(false) },
      { label: 'Yes, until it changes', shortcut: 'y', pick: () => answer.resolve(true) },
    ],
    () => answer.resolve(undefined),
  );
  const trusted = (await occupyTerminal(createElement(Choose, { dialog }), answer.promise))
    ? await answer.promise
    : undefined;
  if (trusted === undefined) throw new A3sError('CANCELLED', 'Cancelled.');
  return trusted;
}
