import { join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import { swallow } from '../../base/logger.ts';
import type { Access } from '../../permissions/policy/decision.ts';
import type { Emit } from '../../protocol/events.ts';
import { looksGenerated } from '../../workspace/build-output.ts';
import type { Checkpoints } from '../../workspace/checkpoints/checkpoints.ts';
import { Backups } from '../../workspace/checkpoints/store/backups.ts';
import type { Step } from '../../workspace/checkpoints/store/journal.ts';
import { MIB } from '../../workspace/checkpoints/store/size-limits.ts';
import type { ToolContext } from '../tool.ts';
import { isHistory } from './history.ts';
import { CLOCK_MARGIN_MS, LossDetector, type Losses } from './losses.ts';
import { mayDestroy } from './may-destroy.ts';
import { OpenFiles } from './open-files.ts';
import type { Safeguard } from './safeguard.ts';

const GIB = 1024 * MIB;
const MAX_NAMED = 5;

const detectors = new WeakMap<Checkpoints, LossDetector>();

/** What the safeguard uses of a session's tool context. */
export type Guarded = Pick<
  ToolContext,
  'root' | 'home' | 'workspace' | 'boundary' | 'watcher' | 'index' | 'checkpoints'
>;

function listOf(paths: string[], root: string): string {
  const names = paths.slice(0, MAX_NAMED).map((path) => displayPath(root, path));
  return names.join(', ') + (paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '');
}

/** Saves what a call visibly destroys and undo does not cover. The caller must close what it gives. */
export async function saveBefore(
  access: Access,
  isSandboxed: boolean,
  { toolContext }: { toolContext: Guarded },
  signal: AbortSignal,
): Promise<Safeguard | undefined> {
  if (access.kind !== 'shell' || toolContext.workspace.unsupported.shell || !mayDestroy(access.command))
    return undefined;
  const { command, workdir: cwd = toolContext.root, background: isBackground = false } = access;
  const call = { command, cwd, isSandboxed, isBackground, maxCopyBytes: toolContext.checkpoints.maxTotalBytes };
  return (await import('./safeguard.ts')).Safeguard.before(call, toolContext, signal);
}

/** Why the user must be asked first, if they must. */
export function riskOf(safeguard: Safeguard | undefined, root: string): string | undefined {
  const [why] = safeguard?.unsaved.values() ?? [];
  if (!safeguard || !why) return undefined;
  return `This cannot be undone: it deletes or overwrites ${listOf([...safeguard.unsaved.keys()], root)}, which could not be saved first, as ${why}.`;
}

/** Runs a command under a checkpoint, and tells the user at once of a `loss`, which undo cannot bring back. */
export async function runGuarded<T>(
  { toolContext, emit }: { toolContext: Guarded; emit: Emit },
  { isSandboxed, safeguard, signal }: { isSandboxed: boolean; safeguard?: Safeguard; signal: AbortSignal },
  command: () => Promise<T>,
): Promise<{ result: T; remark?: string; loss?: string; steps: Step[] }> {
  const watch = new CommandWatch(toolContext, safeguard);
  try {
    const { result, remark } = await toolContext.checkpoints.around(isSandboxed, signal, async () => {
      await watch.begin(signal);
      const result = await command();
      // A failure here is met again, as a loss.
      if (isSandboxed) await watch.restoreHistory().catch(swallow('restore git history'));
      return result;
    });
    const loss = await watch.end().catch((error) => {
      return `Some of this command's changes are not in a checkpoint: ${A3sError.from(error).message}`;
    });
    if (loss) emit('notice', { level: 'warning', message: loss });
    const history = watch.hasRestoredHistory ? 'a3s put back the git objects that this command removed.' : undefined;
    const diskUse =
      watch.keptBytes >= GIB &&
      `a3s keeps the ${(watch.keptBytes / GIB).toFixed(1)} GiB that this removed for undo, so the room is not free yet. Deleting the session frees it.`;
    return {
      result,
      remark: [remark ?? history, diskUse, watch.describeHardLinks()].filter(Boolean).join(' ') || undefined,
      loss,
      steps: watch.steps,
    };
  } finally {
    watch.close();
  }
}

/** Looks after what the workspace's snapshot does not hold, while one command runs. */
class CommandWatch {
  keptBytes = 0;
  hasRestoredHistory = false;
  readonly #context: Guarded;
  readonly #safeguard: Safeguard | undefined;
  readonly #detector: LossDetector;
  readonly #open = new OpenFiles();
  readonly steps: Step[] = [];
  #rescued: Backups | undefined;
  #began = 0;
  #counts = new Map<string, number>();
  #stopListening = () => {};

  constructor(context: Guarded, safeguard: Safeguard | undefined) {
    const { checkpoints, root, boundary } = context;
    this.#context = context;
    this.#safeguard = safeguard;
    this.#detector = detectors.get(checkpoints) ?? new LossDetector(root, boundary.repository);
    detectors.set(checkpoints, this.#detector);
  }

  async begin(signal: AbortSignal): Promise<void> {
    const { checkpoints, watcher, root, boundary } = this.#context;
    const { opaquePaths } = await checkpoints.snapshot(signal);
    this.#open.open(this.#detector.worthKeeping(opaquePaths), root);
    const unfollowed = boundary.writable.filter((folder) => !watcher.follows(folder));
    this.#counts = this.#detector.countEntries(watcher.skipped.keys(), unfollowed);
    this.#began = Date.now();
    this.#stopListening = checkpoints.journal.onStep((step) => this.steps.push(step));
  }

  /** A sandboxed command may only add to git's history. The git guard sees to the files that the snapshot holds. */
  async restoreHistory(): Promise<void> {
    const { repository } = this.#context.boundary;
    this.hasRestoredHistory = this.#safeguard?.restoreHistory() ?? false;
    // Short of this, a pack or an LFS object that a program removed was only no longer needed.
    if (!repository || this.#open.isEmpty || statOrNothing(join(repository.common, 'HEAD'))) return;
    for (const path of this.#open.paths)
      if (isHistory(path, repository) && !statOrNothing(path)) (await this.#rescue(path))?.restore(path);
  }

  /** Records what the snapshot did not see, and gives what to tell of any loss. */
  async end(): Promise<string | undefined> {
    const { checkpoints, root } = this.#context;
    this.#stopListening();
    const aftermath = await this.#safeguard?.after(this.steps.flatMap(({ renames = [] }) => renames));
    const { changes = [], unsure = [], renames = [], keptBytes = 0 } = aftermath ?? {};
    this.keptBytes = keptBytes;
    for (const { path, before, after } of this.steps.flatMap((step) => step.changes)) {
      if (before?.kind !== 'opaque' || before.digest === after?.digest) continue;
      if (!checkpoints.journal.has(path, before)) await (await this.#rescue(path, before.digest))?.keep(path);
    }

    const steps = [...this.steps, { changes, renames }];
    const losses = this.#detector.find(steps, this.#counts, this.#began, checkpoints.journal);
    const lists = Object.entries({ renames, lost: losses.shrunk, arrived: losses.arrived });
    const extras = lists.filter(([, list]) => list.length > 0);
    if (unsure.length > 0) await checkpoints.addToRun({ unsure: true }, unsure);
    if (changes.length + extras.length > 0)
      await checkpoints.addToRun({ began: this.#began, ...Object.fromEntries(extras) }, changes);
    return describeLosses(losses, root);
  }

  /** A write in place reaches a file's other names, also those that the sandbox keeps read-only. */
  describeHardLinks(): string | undefined {
    const { root } = this.#context;
    const linked = this.steps
      .flatMap(({ changes, unsure }) => (unsure ? [] : changes))
      .filter(({ path, before, after }) => {
        if (!before || !after || before.digest === after.digest || looksGenerated(displayPath(root, path)))
          return false;
        const stats = statOrNothing(path);
        return stats?.isFile() && stats.nlink > 1 && stats.mtimeMs > this.#began - CLOCK_MARGIN_MS;
      })
      .map(({ path }) => path);
    if (linked.length === 0) return undefined;
    return `The other hard links of ${listOf(linked, root)} changed too. Undo does not reach those outside the workspace.`;
  }

  close(): void {
    this.#stopListening();
    this.#open.close();
    this.#rescued?.close();
  }

  /** Copies a file that has lost its name, if it is still open and was not written to. */
  async #rescue(path: string, mark?: string): Promise<Backups | undefined> {
    const file = this.#open.find(path, mark);
    if (!file) return undefined;
    this.#rescued ??= new Backups(this.#context.checkpoints.journal, this.#context.checkpoints.maxTotalBytes);
    return this.#rescued
      .save(path, file.stats, { source: file.source })
      .then(() => this.#rescued, swallow('save a deleted file'));
  }
}

function describeLosses({ deleted, overwritten, shrunk }: Losses, root: string): string | undefined {
  const deeds = Object.entries({ deleted, changed: overwritten, 'deleted files in': shrunk })
    .filter(([, paths]) => paths.length > 0)
    .map(([verb, paths]) => `${verb} ${listOf(paths, root)}`);
  if (deeds.length === 0) return undefined;
  return `This command ${deeds.join(', and ')}. No copy was kept, so that cannot be undone.`;
}
