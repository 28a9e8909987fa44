import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isFolder } from '../../runtime/base/fs/files.ts';
import { contains } from '../../runtime/base/fs/paths.ts';
import { oneLine } from '../../text/sanitize.ts';
import type { Chat } from '../chat.ts';
import { Document, type EditorContext } from './document.ts';
import { Editor } from './editor.tsx';
import type { NewFileOptions, SaveHooks } from './file-document.ts';
import { placeOf } from './files/paths.ts';
import { Project } from './project.ts';

export interface EditorOptions extends NewFileOptions, SaveHooks {
  /** A file, a new file or a folder, as a person would type it. The workspace if absent. */
  path?: string;
}

/** A folder that takes longer to list is shown as it is being read. */
const LISTING_WAIT_MS = 20;

const contextFor = (chat: Chat): EditorContext => ({ chat, registers: {} });

/** Settles once the editor is on the screen. If `path` cannot be opened it throws, and the chat stays. */
export async function openEditor(chat: Chat, options: EditorOptions = {}): Promise<void> {
  const { workspace } = chat.session;
  const place = placeOf(options.path ?? '', workspace, chat.config.home);
  const isListing = isFolder(place.path);
  const outside = isListing ? place.path : dirname(place.path);
  const context = contextFor(chat);
  const project = new Project(context, contains(workspace, place.path) ? workspace : outside);
  const editor = new Editor(context, { project, hooks: options });
  const visit = editor.visit(place, options);
  await (isListing ? Promise.race([visit, sleep(LISTING_WAIT_MS)]) : visit);
  editor.keys.between(() => visit.finally(() => chat.redraw()));
  editor.show();
}

/** Edits a text in memory. Gives the new text, or `undefined` if the user gave up. */
export async function editText(chat: Chat, title: string, text: string): Promise<string | undefined> {
  const context = contextFor(chat);
  const note = new Document(context, oneLine(title), text, text.endsWith('\n'));
  note.press({ name: 'text', text: 'i' });
  return (await new Editor(context, { note }).show()) ? note.buffer.text : undefined;
}
