import { basename, join } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import { visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { Chat } from '../chat.ts';
import { FEATURES } from '../commands/features.ts';
import type { ChatHost } from '../host.ts';
import { draftOf } from '../prompt/draft.ts';
import { PromptHistory } from '../prompt/history.ts';
import { Display } from '../screen/display.ts';
import { screenSize } from '../screen/frame.ts';
import { Redraws } from '../screen/redraws.ts';
import type { Surface } from '../screen/surface.ts';
import { occupyTerminal } from '../screen/terminal.ts';
import { notify, Title, usesScreenReader } from '../screen/terminal-integration.ts';
import { Keyboard } from './keyboard.ts';
import { placeOf, plainFrame } from './prompt-frame.ts';

/** Long enough for the first frame and the keys typed ahead of it to be dealt with. */
const WARM_UP_DELAY_MS = 50;

export async function runChat(host: ChatHost): Promise<void> {
  const title = new Title();
  const redraws: Redraws = new Redraws({
    frame() {
      const wasWaiting = chat.scrollback.awaitsColours;
      chat.catchUp();
      // Colours usually come within a moment and are drawn then, so code is not shown plain first.
      if (!wasWaiting && chat.scrollback.awaitsColours) redraws.soon();
      else display.draw();
    },
    echo: () => display.draw(),
    draft: () => chat.draft.text,
  });
  let tallestFrame = 0;
  const surface: Surface = {
    redraws,
    screen() {
      const { columns, rows } = screenSize();
      return { columns, reachableRows: rows - Math.max(tallestFrame, display.height) - 1 };
    },
    notify: (message) => notify(message, host.agent.config.settings.notify),
    suspend(job) {
      title.restore();
      return display.suspend(job);
    },
    clear: () => display.clear(),
  };
  const chat = new Chat(host, surface, FEATURES);
  const historyPath = join(chat.config.home.state, 'history', 'v1.jsonl');
  const history = new PromptHistory(historyPath, chat.session.workspace, (text) => host.agent.redact(text));
  const keyboard = new Keyboard(chat, history);

  const display: Display = new Display({
    prepaint: usesScreenReader() ? undefined : (size) => plainFrame(chat, size),
    async load() {
      const { chatScene } = await import('./ChatScreen.tsx');
      setTimeout(() => chat.warmUp(), WARM_UP_DELAY_MS);
      return (size) => {
        const state = chat.dialog?.options.unasked ? '? ' : chat.isBusy ? '… ' : '';
        const { workspace, title: subject } = chat.session;
        title.set(`${state}a3s · ${basename(workspace)}${subject && ` · ${subject}`}`);
        tallestFrame = chat.isBusy ? Math.max(tallestFrame, display.height) : 0;
        return chatScene(chat, keyboard, size);
      };
    },
    onKeys(keys) {
      for (const key of keys) keyboard.press(key);
      chat.expectPrompt();
      // Typed text is echoed without waiting for anything else.
      if (keys.every(({ text }) => text !== undefined)) redraws.atOnce();
      else redraws.afterKey();
    },
  });

  chat.changes.branch = chat.session.branch;
  chat.print({ kind: 'rows', rows: banner(chat) });
  await chat.attach();
  const { pausedRun } = host.first;
  if (pausedRun) chat.turns.resume(pausedRun);
  if (host.firstPrompt) {
    chat.draft = draftOf(host.firstPrompt);
    chat.submit('queue');
  }
  // The session is sound whatever some background job forgot to catch.
  const report = (error: unknown) => chat.attempt(() => Promise.reject(error));
  process.on('unhandledRejection', report);
  try {
    await occupyTerminal(display, chat.finished);
  } finally {
    keyboard.keepUnsent();
    title.restore();
    const parting = chat.page?.abandon?.();
    if (parting) chat.note(parting, 'warning');
    await chat.session.cancel();
    const isKept = chat.session.isSaved && host.agent.config.settings.storageBackend !== 'memory';
    const resume =
      isKept && !host.background ? `\nTo go on: ${style.accent(`a3s code resume ${chat.session.id}`)}\n` : '';
    process.stdout.write(chat.scrollback.take(true) + resume);
    process.off('unhandledRejection', report);
  }
}

function banner(chat: Chat): string[] {
  const { model, credentialSource: source } = chat.session.settings;
  const origin =
    source === 'local' ? ' on a local server' : source.startsWith('env:') ? ` with ${source.slice(4)}` : '';
  const name = `${style.strong(style.accent('a3s'))} ${style.quiet(`v${manifest.version}`)}`;
  return [`${name} ${placeOf(chat)}`, style.quiet(`${visible(model)}${origin} · /help`)];
}
