import { plural } from '../../runtime/base/strings.ts';
import { A3sError, type ListedWorktree } from '../../runtime/index.ts';
import { conflictLines, removedNote, worktreeFacts } from '../../text/worktrees.ts';
import type { Chat } from '../chat.ts';
import { printDiffs } from './history.ts';

const CANCEL = { label: 'Cancel', run() {} };

export function worktree(chat: Chat, argument: string): Promise<void> {
  const [verb = '', name] = argument.trim().split(/\s+/);
  return chat.work(async () => {
    if (verb === 'list') return choose(chat);
    if (verb === 'leave') return leave(chat, await named(chat));
    if (verb === 'apply') return offerToApply(chat, (await named(chat, name)).name);
    if (verb === 'remove') return remove(chat, await named(chat, name));
    if (name)
      throw new A3sError('INVALID_ARGUMENT', 'A name is one word. Write /worktree [NAME|list|apply|leave|remove].');
    return enter(chat, verb || undefined);
  });
}

/** By default, the one that the session is in. */
async function named({ session }: Chat, name?: string): Promise<ListedWorktree> {
  const found = (await session.listWorktrees()).find((each) => (name ? each.name === name : each.isCurrent));
  if (found) return found;
  const problem = name ? `There is no worktree ${name}.` : 'This session is not in a worktree.';
  throw new A3sError('INVALID_ARGUMENT', `${problem} /worktree list shows them.`);
}

async function moveTo(chat: Chat, folder: string): Promise<void> {
  if (folder !== chat.session.workspace)
    await chat.switchTo(await chat.host.moveTo(folder, chat.session, chat.theme), false);
}

async function enter(chat: Chat, name?: string): Promise<void> {
  const opened = await chat.session.openWorktree(name);
  await moveTo(chat, opened.path);
  chat.note(`Working in the worktree ${opened.name}: ${opened.path}`);
  chat.note('/worktree apply brings its work back, and /worktree leave returns to the original.');
}

async function leave(chat: Chat, { name, origin }: ListedWorktree): Promise<void> {
  await moveTo(chat, origin);
  chat.note(`Working in ${origin}. The worktree ${name} is kept.`);
}

async function choose(chat: Chat): Promise<void> {
  const all = await chat.session.listWorktrees();
  if (all.length === 0) return chat.note('a3s has made no worktree of this repository. /worktree makes one.');
  const actions = (each: ListedWorktree) => () =>
    chat.offer(each.name, [
      { label: 'Work in it', run: () => chat.work(() => enter(chat, each.name)) },
      { label: 'Read its diff, and apply it', run: () => chat.work(() => offerToApply(chat, each.name)) },
      { label: 'Remove it', run: () => chat.work(() => remove(chat, each)) },
    ]);
  chat.offer(
    'Worktrees',
    all.map((each) => ({ label: each.name, detail: worktreeFacts(each), run: actions(each) })),
  );
}

/** Shows what would change, and waits for Enter. */
export async function offerToApply(
  chat: Chat,
  name: string,
  {
    afterwards,
    otherwise = CANCEL,
  }: { afterwards?: () => unknown; otherwise?: { label: string; run(): unknown } } = {},
): Promise<void> {
  const { session } = chat;
  const { conflicts } = await session.applyWorktree(name, { dryRun: true });
  const overwrite = conflicts.map(({ path }) => path);
  const { diffs } = await session.applyWorktree(name, { dryRun: true, overwrite });
  if (diffs.length === 0) {
    chat.note(`${name} has nothing to apply.`);
    return void otherwise.run();
  }
  await printDiffs(chat, diffs);
  for (const line of conflictLines({ conflicts })) chat.note(line, 'warning');
  const apply = {
    label: conflicts.length > 0 ? 'Apply it, and replace my version of the files in conflict' : 'Apply it',
    run: () =>
      chat.work(async () => {
        const result = await session.applyWorktree(name, { overwrite });
        if (!result.applied) return chat.note(`Nothing was applied. ${conflictLines(result).join(' ')}`, 'warning');
        chat.note(`Applied ${plural(result.diffs.length, 'file')} from ${name}. /undo takes this back.`);
        await afterwards?.();
      }),
  };
  chat.offer(`Apply ${name}?`, conflicts.length > 0 ? [otherwise, apply] : [apply, otherwise]);
}

async function remove(chat: Chat, { name, pending }: ListedWorktree): Promise<void> {
  const run = async (force: boolean) =>
    chat.note(removedNote(name, await chat.session.removeWorktree(name, { force })));
  if (pending.length === 0) return run(false);
  chat.offer(`${name} holds changes to ${plural(pending.length, 'file')} that were not applied.`, [
    { ...CANCEL, label: 'Keep it' },
    { label: 'Delete it, with that work', run: () => chat.work(() => run(true)) },
  ]);
}
