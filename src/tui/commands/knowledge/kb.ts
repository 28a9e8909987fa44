import { plural } from '../../../runtime/base/strings.ts';
import { A3sError, type Notes } from '../../../runtime/index.ts';
import { table } from '../../../text/measure.ts';
import { style } from '../../../text/style.ts';
import type { Chat } from '../../chat.ts';
import { screenSize } from '../../screen/frame.ts';
import { actionOf, noteProblems, row, waitFor } from './shared.ts';

const USAGE: [string, string][] = [
  ['/kb add <text>', 'save a note'],
  ['/kb import <path>', 'copy in a file or folder'],
  ['/kb search <query>', 'find notes'],
  ['/kb vault', 'edit them'],
];

type Action = (chat: Chat, notes: Notes, rest: string) => unknown;

const ACTIONS = new Map<string, Action>([
  ['', overview],
  ['add', (chat, notes, text) => chat.note(`Saved ${notes.add(text)}`)],
  ['import', importFiles],
  ['search', search],
  ['vault', async (chat, notes) => (await import('../../editor/index.ts')).openEditor(chat, { path: notes.create() })],
]);

export async function kb(chat: Chat, argument: string): Promise<void> {
  const [name, rest] = actionOf(argument);
  const action = ACTIONS.get(name);
  if (!action) throw new A3sError('INVALID_ARGUMENT', `There is no /kb ${name}.`, 'Use add, import, search or vault.');
  await action(chat, await (await chat.session.extension('knowledge')).notes(), rest);
}

async function overview(chat: Chat, notes: Notes): Promise<void> {
  const paths = await waitFor(chat, 'Reading the knowledge base', notes.list());
  const pages = paths.filter((path) => path.startsWith('wiki/')).length;
  const heading = `.a3s/kb: ${plural(paths.length - pages, 'source')}, ${plural(pages, 'wiki page')}`;
  chat.print({ kind: 'rows', rows: [style.strong(heading), ...table(USAGE, screenSize().columns, style.accent)] });
  noteProblems(chat, notes.problems);
}

async function search(chat: Chat, notes: Notes, query: string): Promise<void> {
  if (!query) throw new A3sError('INVALID_ARGUMENT', 'Say what to look for: /kb search <query>');
  const hits = await waitFor(chat, 'Searching the knowledge base', notes.search(query));
  noteProblems(chat, notes.problems);
  if (hits.length === 0) return chat.note(`No note matches ${query}`);
  const rows = hits.flatMap(({ path, line, snippet }) => [
    style.accent(row(`${path.replace('.a3s/kb/', '')}:${line}`)),
    row(snippet, 2),
  ]);
  chat.print({ kind: 'rows', rows });
}

async function importFiles(chat: Chat, notes: Notes, given: string): Promise<void> {
  if (!given) throw new A3sError('INVALID_ARGUMENT', 'Name a file or folder: /kb import <path>');
  const path = given.replace(/^(["'])(.*)\1$/, '$2').replace(/^@/, '');
  const plan = await waitFor(chat, 'Reading the files', notes.planImport(path));
  const rows = [
    ...plan.files.map(({ source, isMasked }) => row(`+ ${source}${isMasked ? ' (secrets taken out)' : ''}`)),
    ...plan.skipped.map(({ source, reason }) => style.quiet(row(`- ${source}: ${reason}`))),
  ];
  if (rows.length > 0) chat.print({ kind: 'rows', rows });
  if (plan.files.length === 0) return chat.note('There is nothing to import.');
  const files = plural(plan.files.length, 'file');
  const run = async () => {
    await waitFor(chat, 'Importing', notes.import(plan));
    chat.note(`Imported ${files}.`);
  };
  chat.offer(`Copy ${files} into .a3s/kb/sources?`, [
    { label: 'Import', detail: 'replaces earlier copies', run },
    { label: 'Cancel', run() {} },
  ]);
}
