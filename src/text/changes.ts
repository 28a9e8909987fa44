import { listSome } from '../runtime/base/strings.ts';
import type { ChangedTurn, ChangingCall, CommitResult } from '../runtime/index.ts';
import { oneLine } from './sanitize.ts';

/** Wording for revert and commit. */

export const turnLabel = ({ prompt }: ChangedTurn): string =>
  oneLine(prompt ?? '(a change with no prompt)').slice(0, 100);

export const callLabel = ({ tool = "a subagent's or a script's call", subject = '' }: ChangingCall): string =>
  oneLine(`${tool} ${subject}`).trim().slice(0, 100);

export const pathsLabel = ({ paths }: { paths: string[] }): string => oneLine(listSome(paths, 3));

export const NOTHING_TO_COMMIT = 'This session has no uncommitted changes.';

export const commitWarnings = ({ conflicts, leftOut, changedByHooks }: CommitResult): string[] =>
  [
    ...conflicts.map(({ path, reason }) => `Conflict in ${path}: ${reason}.`),
    ...leftOut.map(({ path, reason }) => `Left out ${path}: ${reason}.`),
    ...(changedByHooks.length > 0 ? [`A hook changed what was committed of ${listSome(changedByHooks)}.`] : []),
  ].map((line) => oneLine(line));

export function committedNote({ commits, message = '' }: CommitResult): string {
  const ids = commits.map(({ repository, id }) => `${id.slice(0, 7)}${repository === '.' ? '' : ` in ${repository}`}`);
  return oneLine(`Committed ${ids.join(', ')}: ${message.split('\n')[0]}`);
}
