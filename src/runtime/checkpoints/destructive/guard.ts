import { A3sError } from '../../errors.ts';
import type { Access } from '../../policy/verdict.ts';
import type { RunContext } from '../../session/state.ts';
import { displayPath } from '../../workspace/paths.ts';
import type { Checkpoints } from '../checkpoints.ts';
import type { Step } from '../journal.ts';
import { MAX_TOTAL_BYTES, MIB } from '../size-limits.ts';
import { LossDetector, type Losses } from './losses.ts';
import type { Safeguard } from './safeguard.ts';

const DESTRUCTIVE =
  /(?<![\w.-])(rm|unlink|rimraf|shred|truncate|touch|tee|dd|zip|ln|cp|mv|sqlite3|duckdb|rsync|tar|g(un)?zip|b(un)?zip2|(un)?(pigz|xz|lzma|zstd))(?![\w.-])|(^|[;&|(\n])\s*install\s|\s-delete\b|>(?!&[\d-]|>?\s*\/dev\/)/;
/** These destroy only with some arguments. */
const SOMETIMES: [program: RegExp, argument: RegExp][] = [
  [/\bgit\s/, /\s(clean|reset|checkout|switch|restore|stash|merge|rebase|pull|worktree)\b/],
  [/\b(sed|perl)\s/, /\s(-[a-zA-Z0]*i|--in-place)/],
  [/\b(sort|curl|wget)\s/, /\s(-[a-zA-Z]*[oO]\s|--output)/],
];

/** A test of the text alone, so that a plain command loads no parser. */
export const mayDestroy = (command: string): boolean =>
  DESTRUCTIVE.test(command) || SOMETIMES.some((patterns) => patterns.every((pattern) => pattern.test(command)));

const detectors = new WeakMap<Checkpoints, LossDetector>();

function listOf(paths: string[], root: string): string {
  const more = paths.length > 5 ? ` and ${paths.length - 5} more` : '';
  return (
    paths
      .slice(0, 5)
      .map((path) => displayPath(root, path))
      .join(', ') + more
  );
}

/** Saves what a call visibly destroys and undo does not cover. The caller must close what it gives. */
export async function saveBefore(
  access: Access,
  isSandboxed: boolean,
  { bench, state }: RunContext,
  signal: AbortSignal,
): Promise<Safeguard | undefined> {
  if (access.kind !== 'shell' || bench.bucket || !mayDestroy(access.command)) return undefined;
  const { command, workdir: cwd = bench.root, background: isBackground = false } = access;
  const maxCopyBytes = state.config.settings.checkpoints?.maxTotalBytes ?? MAX_TOTAL_BYTES;
  const call = { command, cwd, isSandboxed, isBackground, maxCopyBytes };
  return (await import('./safeguard.ts')).Safeguard.before(call, bench, signal);
}

/** Why the user must be asked first, if they must. */
export function riskOf(safeguard: Safeguard | undefined, root: string): string | undefined {
  const [why] = safeguard?.unsaved.values() ?? [];
  if (!safeguard || !why) return undefined;
  return `This cannot be undone: it deletes or overwrites ${listOf([...safeguard.unsaved.keys()], root)}, which could not be saved first, as ${why}.`;
}

/** Runs a command under a checkpoint, and tells the user and the model at once of anything that undo cannot bring back. */
export async function runGuarded<T>(
  { bench, state }: RunContext,
  { isSandboxed, safeguard, signal }: { isSandboxed: boolean; safeguard?: Safeguard; signal: AbortSignal },
  command: () => Promise<T>,
): Promise<{ result: T; remark?: string; loss?: string }> {
  const { checkpoints, root, tree, boundary } = bench;
  const detector = detectors.get(checkpoints) ?? new LossDetector(root, boundary.repository);
  detectors.set(checkpoints, detector);
  const steps: Omit<Step, 'group'>[] = [];
  let [began, counts, hadHistory] = [0, new Map<string, number>(), false];
  let stopListening = () => {};

  const { result, remark } = await checkpoints
    .around(isSandboxed, signal, async () => {
      [began, counts] = [Date.now(), detector.countEntries(tree.skipped.keys())];
      stopListening = checkpoints.journal.onStep((step) => steps.push(step));
      const result = await command();
      hadHistory = safeguard?.putBackHistory() ?? false;
      return result;
    })
    .finally(() => stopListening());

  const remarks = [remark ?? (hadHistory ? 'a3s put back the git objects that this command removed.' : [])].flat();
  let loss: string | undefined;
  try {
    const aftermath = await safeguard?.after(steps.flatMap(({ renames = [] }) => renames));
    const { changes = [], unsure = [], renames = [], keptBytes = 0 } = aftermath ?? {};
    const losses = detector.find([...steps, { changes, renames }], counts, began, checkpoints.journal);
    loss = describeLosses(losses, root);
    if (unsure.length > 0) await checkpoints.addToRun({ unsure: true }, unsure);
    const extras = Object.entries({ renames, lost: losses.shrunk, arrived: losses.arrived }).filter(
      ([, list]) => list.length > 0,
    );
    if (changes.length + extras.length > 0)
      await checkpoints.addToRun({ began, ...Object.fromEntries(extras) }, changes);
    if (keptBytes >= 1024 * MIB)
      remarks.push(
        `The ${(keptBytes / 1024 / MIB).toFixed(1)} GiB that this removed still take room, as a3s keeps them for undo. Deleting the session frees it.`,
      );
  } catch (error) {
    remarks.push(`Some of its changes are not in a checkpoint: ${A3sError.from(error).message}`);
  }
  if (loss) state.emit('notice', { level: 'warning', message: loss });
  return { result, remark: remarks.join(' ') || undefined, loss };
}

function describeLosses({ deleted, overwritten, shrunk }: Losses, root: string): string | undefined {
  const deeds = Object.entries({ deleted, changed: overwritten, 'deleted files in': shrunk })
    .filter(([, paths]) => paths.length > 0)
    .map(([verb, paths]) => `${verb} ${listOf(paths, root)}`);
  return deeds.length > 0
    ? `This command ${deeds.join(', and ')}. No copy was kept, so that cannot be undone.`
    : undefined;
}
