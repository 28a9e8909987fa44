import type { ReactElement } from 'react';
import { wrap } from '../../text/measure.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { Activity, SPINNER_MS } from '../components/Activity.tsx';
import { Approval, FRAME } from '../components/Approval.tsx';
import { Dialog } from '../components/Dialog.tsx';
import { KeyList } from '../components/KeyList.tsx';
import { Menu } from '../components/Menu.tsx';
import { Panels } from '../components/Panels.tsx';
import { Prompt } from '../components/Prompt.tsx';
import { Row, Rows } from '../components/Rows.tsx';
import { keyRows } from '../prompt/keymap.ts';
import { layOut, promptWidth } from '../prompt/layout.ts';
import { shellCommandIn } from '../prompt/parse-draft.ts';
import type { Scene, Size } from '../screen/frame.ts';
import { usesScreenReader } from '../screen/terminal-integration.ts';
import type { Keyboard } from './keyboard.ts';
import { placeholderOf, promptFrame } from './prompt-frame.ts';
import { StatusLine } from './StatusLine.tsx';

const MAX_PROMPT_ROWS = 10;
const MAX_MENU_ROWS = 8;
/** What an approval needs beside its question: answers that wrap, its border, gaps, a draft and the status line. */
const APPROVAL_ROWS = 13;

export function chatScene(chat: Chat, keyboard: Keyboard, size: Size): Scene {
  const { page, menu } = keyboard;
  if (page) return { isPage: true, content: page.render(size) };
  menu.update();
  if (chat.isBusy && !chat.dialog && !usesScreenReader()) chat.surface.redraws.within(SPINNER_MS);
  const { confirmation } = chat.view;
  const height = Math.max(1, size.rows - 1);
  const inner = size.columns - FRAME.columns;
  const room = usesScreenReader() ? 0 : height - APPROVAL_ROWS - wrap(chat.dialog?.title ?? '', inner).length;
  const call = confirmation ? chat.scrollback.proposal(confirmation, inner, room) : [];
  return {
    // What the user is asked to approve must not wait behind code that is being coloured.
    finished: chat.scrollback.take(chat.isAsking),
    content: <ChatScreen chat={chat} keyboard={keyboard} width={size.columns} height={height} call={call} />,
  };
}

interface Props {
  chat: Chat;
  keyboard: Keyboard;
  width: number;
  height: number;
  /** The call that waits for approval. */
  call: string[];
}

/** The end of the chat. If it is too tall, it loses its top. */
function ChatScreen({ chat, keyboard, width, height, call }: Props): ReactElement {
  const { dialog, draft, view } = chat;
  const { menu, isWritingPastDialog } = keyboard;
  const { above, below } = dialog ? { above: [''], below: [] } : promptFrame(chat, width, height);
  const question = dialog && { dialog, width, height: height > 8 ? height - 3 : height - 1 };
  const mark = shellCommandIn(draft) ? style.caution('›') : undefined;
  const promptHeight = dialog ? 1 : Math.max(1, Math.min(MAX_PROMPT_ROWS, height >> 1));
  const hasMenu = !dialog && (menu.kind === '@' || menu.items.length > 0);
  const belowPrompt = () => height - below.length - layOut(draft, promptWidth(width), promptHeight).rows.length;
  return (
    <>
      <Activity chat={chat} width={width} />
      {!dialog && <Panels chat={chat} width={width} />}
      <Rows rows={above} />
      {question && (view.confirmation ? <Approval {...question} call={call} /> : <Dialog {...question} />)}
      {dialog && !view.confirmation && height > 12 && <Row />}
      {(!dialog || (isWritingPastDialog && height > 8)) && (
        <Prompt
          draft={draft}
          width={width}
          maxHeight={promptHeight}
          mark={mark}
          placeholder={placeholderOf(chat, width)}
        />
      )}
      <Rows rows={below} />
      {keyboard.isListingKeys && <KeyList keys={keyRows(chat.config)} width={width} height={belowPrompt() - 1} />}
      {hasMenu ? (
        <Menu menu={menu} width={width} height={Math.min(MAX_MENU_ROWS, belowPrompt())} />
      ) : (
        height > 1 && <StatusLine chat={chat} keyboard={keyboard} width={width} />
      )}
      {!dialog && !hasMenu && !keyboard.isListingKeys && height > 8 && <Rows rows={chat.footer?.() ?? []} />}
    </>
  );
}
