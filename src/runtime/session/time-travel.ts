import type { Step } from '../checkpoints/journal.ts';
import type { RestoreOptions, RestoreResult, Restorer } from '../checkpoints/restore.ts';
import { A3sError } from '../errors.ts';
import { textIn } from '../model/content.ts';
import { currentLine, type Entry } from './entries.ts';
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
  at: number;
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
  const [entries, standing] = await Promise.all([log.entries(), restorer.standing()]);
  const line = currentLine(entries);
  const { steps, head } = typeof to === 'object' ? rewinding(to, entries, line, standing) : stepping(to, standing);
  if (steps.length === 0 && typeof to !== 'object') return undefined;

  const result = await restorer.revert(steps, options, {
    head: head && line.at(-1)?.uuid,
    redo: to === 'redo' || undefined,
  });
  const restored = result.paths.filter(({ conflict }) => !conflict).map(({ path }) => path);
  if (!options.dryRun) {
    if (head) await log.rewindTo(head);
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
    prompt: promptsIn(entries).find(({ id }) => id === promptId)?.text,
    movesConversation: head !== undefined,
  };
}

function stepping(to: 'undo' | 'redo', standing: Step[]): { steps: Step[]; head?: string } {
  const isUndo = ({ reverts, redo }: Step) => reverts !== undefined && !redo;
  const latest = standing.find((step) =>
    to === 'redo' ? isUndo(step) : !isUndo(step) && (step.redo ? step === standing[0] : step.changes.length > 0),
  );
  return { steps: standing.filter(({ group }) => group === latest?.group), head: latest?.head };
}

function rewinding(
  { promptId, code, conversation }: Exclude<Destination, string>,
  entries: Entry[],
  line: Entry[],
  standing: Step[],
) {
  const start = line.findIndex(({ runId, type }) => runId === promptId && type === 'message');
  if (start < 0) throw new A3sError('INVALID_ARGUMENT', `This conversation has no prompt ${promptId}.`);
  // Runs that an earlier rewind cut from the conversation may still have changes in the files.
  const later = new Set(entries.slice(entries.indexOf(line[start] as Entry)).map(({ runId }) => runId));
  return {
    steps: code ? standing.filter(({ group }) => later.has(group)) : [],
    head: conversation ? line[start - 1]?.uuid : undefined,
  };
}
