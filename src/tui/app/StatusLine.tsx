import type { ReactElement } from 'react';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { Row } from '../components/Rows.tsx';
import { pasteAt } from '../prompt/draft.ts';
import { keyLabel } from '../prompt/keymap.ts';
import { shellCommandIn } from '../prompt/parse-draft.ts';
import type { Keyboard } from './keyboard.ts';
import { statusLine } from './status.ts';

export function StatusLine({ chat, keyboard, width }: { chat: Chat; keyboard: Keyboard; width: number }): ReactElement {
  if (keyboard.aboutToQuit) return <Row>{style.caution('Press Ctrl+C again to quit.')}</Row>;
  const hint = keyboard.isWritingPastDialog ? 'still typing; ↑ ↓ to answer' : chat.dialog ? undefined : hintFor(chat);
  return <Row>{statusLine(chat, width, hint)}</Row>;
}

function hintFor({ draft, isBusy, turns, config }: Chat): string | undefined {
  const shell = shellCommandIn(draft);
  if (shell) return `no sandbox; ${shell.share ? 'the model sees it, unless !!' : 'hidden from the model'}`;
  if (pasteAt(draft)) return 'Tab opens the paste';
  if (isBusy && draft.text) {
    const steer = keyLabel(config, 'steer');
    return draft.text.startsWith('/')
      ? undefined
      : `${keyLabel(config, 'submit')} queues${steer && `, ${steer} steers`}`;
  }
  return turns.queue.length > 0 ? '↑ or /queue edits the queue' : undefined;
}
