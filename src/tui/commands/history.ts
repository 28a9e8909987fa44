import { cut, plural } from '../../runtime/base/strings.ts';
import type { FileDiff, PastPrompt, Restoration, RestoreOptions } from '../../runtime/index.ts';
import { diffHeading, restorationRows } from '../../text/outcomes.ts';
import type { Chat } from '../chat.ts';
import { draftOf } from '../prompt/draft.ts';
import { colourDiffs, diffRows } from '../transcript/diff.ts';

/** /undo, /redo, /rewind and /diff. Each restore is listed first, and waits for Enter. */

type Restore = (options: RestoreOptions) => Promise<Restoration | undefined>;

const MAX_DIFF_FILES = 100;

async function confirmRestore(
  chat: Chat,
  verb: string,
  restore: Restore,
  afterwards?: (done: Restoration) => void,
): Promise<void> {
  const plan = await restore({ dryRun: true });
  if (!plan) return chat.note(`There is nothing to ${verb.toLowerCase()}.`);
  chat.print({ kind: 'rows', rows: restorationRows(verb, plan) });
  const conflicts = plan.paths.filter(({ conflict }) => conflict).map(({ path }) => path);

  const apply = (overwrite: string[]) => () =>
    chat.work(async () => {
      const done = await restore({ overwrite });
      if (!done) return;
      if (done.movesConversation) await chat.redrawConversation();
      const kept = done.paths.filter(({ conflict }) => conflict).map(({ path }) => path);
      const failures = done.notCovered.filter(({ path }) => !plan.notCovered.some((each) => each.path === path));
      for (const { path, reason } of failures) chat.note(`${path} was not restored: ${reason}.`, 'warning');
      const count = done.paths.length - kept.length;
      const left = kept.length > 0 ? ` Left as they are: ${kept.slice(0, 10).join(', ')}.` : '';
      chat.note(`Restored ${plural(count, 'path')}.${left} /${verb === 'Redo' ? 'undo' : 'redo'} takes this back.`);
      afterwards?.(done);
    });
  const choices =
    conflicts.length === 0
      ? [{ label: verb, run: apply([]) }]
      : [
          { label: `${verb} the rest, and leave the conflicts as they are`, run: apply([]) },
          { label: `${verb} the conflicts too`, run: apply(conflicts) },
        ];
  chat.offer(`${verb} this?`, [...choices, { label: 'Cancel', run() {} }]);
}

export const undo = (chat: Chat): Promise<void> =>
  chat.work(() => confirmRestore(chat, 'Undo', (options) => chat.session.undo(options)));
export const redo = (chat: Chat): Promise<void> =>
  chat.work(() => confirmRestore(chat, 'Redo', (options) => chat.session.redo(options)));

export async function rewind(chat: Chat): Promise<void> {
  const prompts = await chat.session.prompts();
  if (prompts.length === 0) return chat.note('There is no prompt to rewind to.');
  const go =
    ({ id, text }: PastPrompt, code: boolean, conversation: boolean) =>
    () => {
      const handBack = () => {
        if (conversation && !chat.draft.text) chat.draft = draftOf(text);
      };
      return chat.work(() =>
        confirmRestore(
          chat,
          'Rewind',
          (options) => chat.session.rewind(id, { ...options, code, conversation }),
          handBack,
        ),
      );
    };
  const chooseWhat = (prompt: PastPrompt) => () =>
    chat.offer('Take back', [
      { label: 'Code and conversation', run: go(prompt, true, true) },
      { label: 'Only the code', run: go(prompt, true, false) },
      { label: 'Only the conversation', run: go(prompt, false, true) },
    ]);
  chat.offer(
    'Rewind to just before',
    prompts.map((prompt) => ({ label: cut(prompt.text, 200), run: chooseWhat(prompt) })),
    { selected: prompts.length - 1 },
  );
}

export async function diff(chat: Chat): Promise<void> {
  const diffs = await chat.session.diff();
  if (diffs.length === 0) chat.note('This session has changed no files.');
  await printDiffs(chat, diffs);
}

export async function printDiffs(chat: Chat, diffs: FileDiff[], maxRows = Infinity): Promise<void> {
  await colourDiffs(diffs, chat.highlighter);
  for (const [n, each] of diffs.entries())
    chat.print({ kind: 'rows', rows: [diffHeading(each), ...(n < MAX_DIFF_FILES ? diffRows(each, maxRows) : [])] });
}
