import { dirname, join } from 'node:path';
import { ancestors, contains } from '../../../base/fs/paths.ts';
import { type CapturedChange, scanPath } from '../../file-state.ts';
import { filledOutOfTurn } from './event-history.ts';
import { type Evidence, isCompiled } from './evidence.ts';
import { type Authors, type Observed, STREAM } from './observed.ts';
import { areExplained, versionsIn } from './versions.ts';

/** Taking back a file that someone else changed too would take their work, as would removing its archive or its new name. */
export function doubtShared(observed: Observed, authors: Authors, changed: Evidence[]): void {
  const files = changed.filter(
    ({ change, isByProduct, gitFolder }) =>
      !isByProduct && !gitFolder && change?.before?.kind !== 'folder' && change?.after?.kind !== 'folder',
  );
  const isClaimed = ({ path }: Evidence) => authors.get(path) === 'command';
  const { histories } = observed.recording;
  const outOfTurn = filledOutOfTurn(files.flatMap(({ path }) => histories.get(path) ?? []));
  for (const each of files.filter(isClaimed)) {
    // A linker writes its program in many pieces.
    if (isShared(observed, each, histories.get(each.path) === outOfTurn) && !isCompiled(each))
      authors.set(each.path, 'unsure');
  }
  if (!files.some((each) => !isClaimed(each) && observed.intent.names(each.path, 'remove'))) return;
  for (const { path, writes } of files.filter(isClaimed)) {
    if (writes.length > 0 && observed.intent.stepsOn(path).some(({ way }) => way === 'derive'))
      authors.set(path, 'unsure');
  }
}

/** Git replaces a branch's file once for each commit, so one more than the commands make is someone else's. */
export function doubtBranches(observed: Observed, authors: Authors, changed: Evidence[]): void {
  for (const { path, gitFolder } of changed) {
    if (!gitFolder || !contains(join(gitFolder, 'refs', 'heads'), path) || authors.get(path) !== 'command') continue;
    const { usesGit, branchMoves, kinds } = observed.intent;
    const mayBeUnnamed = !usesGit || (branchMoves === 0 && [...kinds].some((kind) => kind !== 'check'));
    const moves = observed.recording.histories.get(path)?.events.match(/r/g)?.length ?? 0;
    if (!mayBeUnnamed && moves > branchMoves) authors.set(path, 'unsure');
  }
}

/** Whether a file had more versions than the commands' text or their counts explain. */
function isShared(observed: Observed, { path, change, stats, writes }: Evidence, isOutOfTurn: boolean): boolean {
  const { histories } = observed.recording;
  const history = histories.get(path);
  // Elsewhere, events are merged or repeated at the system's will.
  if (!history || !observed.isLocal) return false;
  // A folder that has moved goes on raising events under its old name.
  if (ancestors(dirname(path)).some((folder) => histories.has(folder))) return false;
  if (history.isEarly) return true;
  const isNew = change?.before === null;
  const entries = writes.map((write) => observed.ledger.entryOf(write));
  const isQuiet = entries.every(({ isNoisy }) => !isNoisy);
  const isExact = entries.length > 0 && isQuiet && entries.every(({ match }) => match === 'exact');
  const isStream = (isNew && history.appends >= STREAM) || observed.wasKeptOpen(path, history.appends);
  const appends = isExact || isStream || (isNew && isQuiet) ? 0 : history.appends;
  // Making a file is like making it anew, also if it stays empty.
  const filled = stats?.size === 0 ? history.events.replace(isNew ? /^r$/ : /rr$/, '$&c') : history.events;
  const isRefilled = isOutOfTurn && filled === 'c' && !writes[0]?.isAppend && !observed.wasKeptOpen(path, 1);
  const events = (isNew ? filled.replace(/^rc/, 'rrc') : filled) + 'c'.repeat(appends || Number(isRefilled));
  if (isExact && (events.length <= 1 || (isNew && events === 'rrc'))) return false;

  const { kinds, unnamed } = observed.intent;
  const steps = observed.intent.stepsOn(path);
  const mayBeUnnamed = steps.length === 0 || unnamed.size > 0 || [...kinds].some((kind) => kind !== 'check');
  const hasSurplus = !isExact && (!mayBeUnnamed || entries.every(({ match }) => match === 'possible'));
  if (hasSurplus && change && hasUnexpectedContent(observed, change, mayBeUnnamed)) return true;
  const mayRecreate =
    isNew || mayBeUnnamed || steps.some(({ way, effects }) => effects.includes('remove') || /recreate|any/.test(way));
  const versions = versionsIn(events, mayRecreate);
  if (areExplained(versions, steps) || (versions.length <= 1 && mayBeUnnamed)) return false;
  // No count outweighs a change in a way that no step has, as one in place where there is only `sed -i`.
  const repeated = steps.map(({ way }) => ({ way, times: Infinity }));
  if (!isQuiet || (!mayBeUnnamed && !(isExact && areExplained(versions, repeated)))) return true;
  if (entries.length === 0) return unnamed.size === 0;
  // A formatter may make several passes, and what it wrote beyond the files that were seen pays for them.
  if (entries.some(({ match }) => match === 'possible'))
    return !kinds.has('formatter') && !kinds.has('generator') && !unnamed.has('write');
  const fillings = writes.filter(
    (write, n) => (!write.isAppend || write.first > (writes[n - 1]?.last ?? -2) + 1) && observed.ledger.needs(write),
  ).length;
  return fillings + Number(!change?.after) < versions.length - appends;
}

/** inotify merges two writes in a row into one event. What `echo` and `git checkout` leave is known without it. */
function hasUnexpectedContent(observed: Observed, change: CapturedChange, mayBeUnnamed: boolean): boolean {
  const lines = observed.intent.linesAddedTo(change.path);
  if (lines) return !hasOnlyGained(change, lines);
  const steps = observed.intent.stepsOn(change.path);
  if (steps.length === 0 || observed.intent.unnamed.size > 0 || steps.some(({ way }) => way !== 'recreate'))
    return false;
  const { worktreeStatus, isIgnored } = observed.workspace;
  const isUntracked =
    isIgnored(change.path, false) || ancestors(change.path).some((each) => worktreeStatus?.(each) === '?');
  return isUntracked || (!mayBeUnnamed && worktreeStatus?.(change.path) === 'M');
}

/** Whether a file is as it was but for a line with each of these starts, as far as that can be read. */
function hasOnlyGained(change: CapturedChange, starts: string[]): boolean {
  const old = change.before ? change.oldContent() : Buffer.alloc(0);
  const now = scanPath(change.path)?.bytes;
  if (!old || !now) return true;
  const added = now
    .toString('utf8', old.length)
    .replace(/\n$/, '')
    .split('\n', starts.length + 1);
  const isExpected = (line: string) => starts.some((start) => line.startsWith(start));
  return now.subarray(0, old.length).equals(old) && added.length <= starts.length && added.every(isExpected);
}
