import type { Editor } from './editor.tsx';
import { FileDocument, nameOf } from './file-document.ts';
import { refusal } from './files/disk.ts';
import { placeOf } from './files/paths.ts';

/** What can be typed after a colon. */

type ExCommand = (editor: Editor, isForced: boolean, argument: string) => unknown;

function fileOf({ document }: Editor): FileDocument {
  if (document instanceof FileDocument) return document;
  throw refusal('That needs an open file.');
}

const placeIn = ({ context: { chat } }: Editor, typed: string) =>
  placeOf(typed, chat.session.workspace, chat.config.home);

const write: ExCommand = async (editor, isForced, argument) => {
  if (!argument) return editor.save(isForced);
  const { path } = placeIn(editor, argument);
  await fileOf(editor).saveCopy(path);
  editor.say(`Wrote a copy to ${nameOf(editor.context, path)}`);
};

const edit: ExCommand = async (editor, isForced, argument) => {
  if (argument) return editor.visit(placeIn(editor, argument));
  const file = fileOf(editor);
  if (file.isModified && !isForced) throw refusal(`${file.name} has unsaved changes.`, ':e! loads it all the same.');
  await file.reload();
  editor.say('Loaded from disk. u takes that back.');
};

const COMMANDS: [names: string, ExCommand][] = [
  ['w write', write],
  ['e edit', edit],
  ['q quit', (editor, isForced) => editor.quit(isForced)],
  ['qa qall', (editor, isForced) => (isForced ? editor.close() : editor.quit(false))],
  ['wq x', (editor, isForced) => editor.save(isForced, true)],
  ['noh nohlsearch', (editor) => (editor.showsHits = false)],
  ['recover', (editor) => fileOf(editor).recover()],
  ['discard', (editor) => fileOf(editor).discardUnsaved()],
];

export function runEx(editor: Editor, line: string): unknown {
  if (/^\s*$/.test(line)) return;
  if (/^(\d+|\$)$/.test(line.trim()))
    return editor.document?.vim.goToLine(line.includes('$') ? Infinity : Number(line));
  const [, name = '', bang, argument = ''] = /^([a-z]+)(!)?(?:\s+(.*))?$/s.exec(line.trim()) ?? [];
  const command = COMMANDS.find(([names]) => names.split(' ').includes(name))?.[1];
  if (!command || (argument && command !== write && command !== edit)) {
    throw refusal(`There is no command :${line}.`, 'Use :w, :q, :q!, :wq, :e PATH, :e! or a line number.');
  }
  return command(editor, bang !== undefined, argument);
}
