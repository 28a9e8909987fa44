import { displayPath, statOrNothing } from '../../../base/fs/paths.ts';
import type { FileDiff } from '../../../protocol/file-diff.ts';
import { shortened } from '../../edit/diff.ts';
import type { FileChange } from '../../file-state.ts';
import type { GitIndex } from '../../git/git-index.ts';
import type { Repository } from '../../git/repository.ts';
import type { Checkpoints } from '../checkpoints.ts';
import { recoverBackups } from '../store/backups.ts';
import { byPath, type Step } from '../store/journal.ts';
import type { Plan } from './plan.ts';
import { actionOf, type ChangedFile, differs, diffSteps, ownWork } from './session-diff.ts';
import type { FileContents } from './write.ts';

const MAX_COMMAND_CHANGES = 200;
const MAX_COMMAND_FILES = 8;
const MAX_COMMAND_FILE_BYTES = 256 * 1024;
const MAX_COMMAND_LINES = 100;

export interface RestoredPath {
  /** A git folder's refs and index go back together, under the folder's name. */
  path: string;
  action: 'restore' | 'delete' | 'recreate' | 'move back' | 'git';
  /** Why restoring it could lose someone else's work. Such a path is left alone unless it is named in `overwrite`. */
  conflict?: string;
}

export interface RestoreResult {
  paths: RestoredPath[];
  notCovered: { path: string; reason: string }[];
}

export interface RestoreOptions {
  /** Only report what would be done. */
  dryRun?: boolean;
  /** Paths in conflict to restore all the same. What they hold now is kept for redo. */
  overwrite?: string[];
}

type Marks = Pick<Step, 'head' | 'redo' | 'afterRun'>;

export interface UndoContext {
  checkpoints: Checkpoints;
  root: string;
  repository: Repository | undefined;
  index: GitIndex;
  /** Gives two versions of a file with its secrets masked. */
  maskSecrets(name: string, before: string, after: string): [string, string];
}

/** Takes steps of the journal back, as a new step that can itself be taken back. */
export class Restorer {
  readonly #context: UndoContext;

  constructor(context: UndoContext) {
    this.#context = context;
  }

  /** Newest first. */
  async steps(): Promise<Step[]> {
    await this.#context.checkpoints.catchUp();
    return this.#context.checkpoints.journal.steps();
  }

  async diff(): Promise<FileDiff[]> {
    return diffSteps(ownWork(await this.steps(), this.#context.root), this.#context);
  }

  /** What one command changed, for its card. A large change is left to `diff`, so that no round waits for it. */
  async diffCommand(steps: Step[]): Promise<FileDiff[] | undefined> {
    const { root, repository, checkpoints } = this.#context;
    const changes = steps.flatMap((step) => step.changes);
    if (changes.length === 0 || changes.length > MAX_COMMAND_CHANGES) return undefined;
    const own = ownWork(steps, root);
    const files = own
      .flatMap((step) => step.changes)
      .filter(({ path, before, after }) => differs(path, before, after, repository));
    const isSmall = ({ path, before }: FileChange) =>
      [path, before?.digest && checkpoints.journal.pathOf(before)].every(
        (each) => !each || (statOrNothing(each)?.size ?? 0) <= MAX_COMMAND_FILE_BYTES,
      );
    if (files.length > MAX_COMMAND_FILES) return undefined;
    const diffs = await diffSteps([{ group: '', changes: files.filter(isSmall) }], this.#context);
    return diffs.length > 0 ? diffs.map((diff) => shortened(diff, MAX_COMMAND_LINES)) : undefined;
  }

  /** The files that the journal says now differ from what they were before the session. It reads none of them. */
  async changedFiles(): Promise<ChangedFile[]> {
    const { checkpoints, root, repository } = this.#context;
    const steps = (await checkpoints.journal.steps()).filter(({ unsure }) => !unsure);
    const own = byPath(ownWork(steps, root));
    return [...byPath(steps)].flatMap(([path, changes]) => {
      const [before = null, after = null] = [changes.at(-1)?.before, changes[0]?.after];
      return own.has(path) && differs(path, before, after, repository)
        ? { path: displayPath(root, path), action: actionOf(before, after) }
        : [];
    });
  }

  /** Writes files as one step that undo takes back. With `afterRun`, so does a rewind to that prompt. */
  async write(files: FileContents, marks: Pick<Step, 'afterRun'>): Promise<void> {
    if (files.size > 0) await (await import('./write.ts')).writeFiles(files, marks, this.#context);
  }

  /** With `merge`, which may change the planned moves, the result is a new change: the steps stay in effect. */
  async revert(
    steps: Step[],
    { dryRun, overwrite = [] }: RestoreOptions,
    marks: Marks,
    merge?: (plan: Plan) => Promise<void>,
  ): Promise<RestoreResult> {
    const { checkpoints, root } = this.#context;
    const [{ planRestore }, { markConflicts }, { applyStages, removeTemporariesBeside }, { describeRestore }] =
      await Promise.all([import('./plan.ts'), import('./conflicts.ts'), import('./apply.ts'), import('./listing.ts')]);
    recoverBackups(checkpoints.journal.folder);
    const plan = await planRestore(steps, this.#context);
    await merge?.(plan);
    const forced = new Set(overwrite);
    markConflicts(
      plan.stages.flatMap(({ moves }) => moves),
      steps,
      root,
      ({ path, gitFolder }) => forced.has(displayPath(root, gitFolder ?? path)),
    );
    if (dryRun) return describeRestore(plan, steps, new Map(), root);

    const stages = plan.stages.map(({ renames, moves }) => ({
      renames,
      moves: moves.filter(({ conflict, obstacle }) => !conflict && !obstacle),
    }));
    // A write that was killed before its rename is a step with nothing to take back.
    const moved = new Set(stages.flatMap(({ moves }) => moves.map(({ path }) => path)));
    removeTemporariesBeside(steps.flatMap(({ changes }) => changes.filter(({ path }) => !moved.has(path))));
    const reverts = merge ? undefined : [...new Set(steps.map((step) => step.group))];
    const failures = await applyStages(stages, { ...marks, reverts }, this.#context);
    return describeRestore(plan, steps, failures, root);
  }
}
