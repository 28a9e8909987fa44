import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { textIn } from '../../protocol/content.ts';
import { currentLine, type Entry } from '../../protocol/entries.ts';
import { inEffect, type Step } from '../../workspace/checkpoints/store/journal.ts';
import type { RestoreOptions, RestoreResult, Restorer } from '../../workspace/checkpoints/undo/restorer.ts';
import { isPrompt } from './history.ts';
import type { SessionLog } from './log.ts';

/** Undo, redo and rewind: files through the checkpoints, the conversation through the log. */

export type Destination = 'undo' | 'redo' | { promptId: string; code: boolean; conversation: boolean };

export interface Restoration extends RestoreResult {
  /** The prompt whose work is taken back. */
  prompt?: string;
  movesConversation: boolean;
}

export interface PastPrompt {
  id: string;
  text: string;
  at: Integer;
}

export function promptsIn(entries: Entry[]): PastPrompt[] {
  return entries.flatMap((entry) =>
    entry.type === 'message' && isPrompt(entry.message) && !entry.steer && entry.runId
      ? [{ id: entry.runId, text: textIn(entry.message), at: entry.at }]
      : [],
  );
}

/** Gives `undefined` if there is nothing to undo or redo. */
export async function travel(
  to: Destination,
  options: RestoreOptions,
  log: SessionLog,
  restorer: Restorer,
): Promise<Restoration | undefined> {
  const [entries, all] = await Promise.all([log.entries(), restorer.steps()]);
  const line = currentLine(entries);
  const prompts = promptsIn(entries);
  const afterRun = prompts.at(-1)?.id;
  const { steps, head } =
    typeof to === 'object' ? planRewind(to, entries, line, all) : planUndo(to, inEffect(all), afterRun);
  if (steps.length === 0 && typeof to !== 'object') return undefined;

  const result = await restorer.revert(steps, options, {
    head: head && line.at(-1)?.uuid,
    redo: to === 'redo' || undefined,
    afterRun,
  });
  const restored = result.paths.filter(({ conflict }) => !conflict).map(({ path }) => path);
  if (!options.dryRun) {
    if (head) await log.rewindTo(head);
    await log.closeOpenCalls();
    // Unless both went back together, what the model remembers of these files is no longer true.
    if (Boolean(head) !== restored.length > 0) {
      const list = `${restored.slice(0, 30).join(', ')}${restored.length > 30 ? ' and more' : ''}`;
      await log.tellModel(
        head
          ? 'Files may have changed since the last message.'
          : `The user ${to === 'redo' ? 'brought back' : 'undid'} changes to ${list}. Read these again before relying on them.`,
      );
    }
  }
  const promptId = typeof to === 'object' ? to.promptId : steps[0]?.group;
  return {
    ...result,
    prompt: prompts.find(({ id }) => id === promptId)?.text,
    movesConversation: head !== undefined,
  };
}

function planUndo(to: 'undo' | 'redo', steps: Step[], latestRun: string | undefined): { steps: Step[]; head?: string } {
  const canRedo = ({ reverts, redo }: Step) => reverts !== undefined && !redo;
  const canUndo = ({ group, reverts, redo, changes, renames, lost }: Step) =>
    reverts ? redo && group === steps[0]?.group : changes.length > 0 || renames || lost;
  const latest = steps.find(to === 'redo' ? canRedo : canUndo);
  // Once there are newer prompts, going back to where the conversation stood would drop them.
  return {
    steps: steps.filter(({ group }) => group === latest?.group),
    head: latest?.afterRun === latestRun ? latest?.head : undefined,
  };
}

function planRewind(
  { promptId, code, conversation }: Exclude<Destination, string>,
  entries: Entry[],
  line: Entry[],
  all: Step[],
) {
  const start = line.findIndex(({ runId, type }) => runId === promptId && type === 'message');
  if (start < 0) throw new A3sError('INVALID_ARGUMENT', `This conversation has no prompt ${promptId}.`);
  // All that happened since goes back: runs that were cut from the conversation, and undos, too.
  const later = new Set(entries.slice(entries.indexOf(line[start] as Entry)).map(({ runId }) => runId));
  const groups = new Set(all.filter(({ group, afterRun }) => later.has(afterRun ?? group)).map(({ group }) => group));
  return {
    steps: code ? all.filter(({ group }) => groups.has(group)) : [],
    head: conversation ? line[start - 1]?.uuid : undefined,
  };
}
