import { displayPath } from '../../../base/fs/paths.ts';
import type { FileDiff } from '../../../protocol/file-diff.ts';
import type { GitIndex } from '../../git/git-index.ts';
import type { Repository } from '../../git/repository.ts';
import type { Checkpoints } from '../checkpoints.ts';
import { recoverBackups } from '../store/backups.ts';
import { byPath, type Step } from '../store/journal.ts';
import type { MaskSecrets } from './session-diff.ts';
import { actionOf, type ChangedFile, differs, diffSteps, ownWork } from './session-diff.ts';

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

/** Takes steps of the journal back, as a new step that can itself be taken back. */
export class Restorer {
  readonly #checkpoints: Checkpoints;
  readonly #root: string;
  readonly #repository: Repository | undefined;
  readonly #index: GitIndex;
  readonly #maskSecrets: MaskSecrets;

  constructor(
    checkpoints: Checkpoints,
    root: string,
    repository: Repository | undefined,
    index: GitIndex,
    maskSecrets: MaskSecrets,
  ) {
    this.#checkpoints = checkpoints;
    this.#root = root;
    this.#repository = repository;
    this.#index = index;
    this.#maskSecrets = maskSecrets;
  }

  /** Newest first. */
  async steps(): Promise<Step[]> {
    await this.#checkpoints.catchUp();
    return this.#checkpoints.journal.steps();
  }

  async diff(): Promise<FileDiff[]> {
    const steps = await this.steps();
    return diffSteps(
      ownWork(steps, this.#root),
      this.#checkpoints.journal,
      this.#root,
      this.#repository,
      this.#maskSecrets,
    );
  }

  /** The files that the journal says now differ from what they were before the session. It reads none of them. */
  async changedFiles(): Promise<ChangedFile[]> {
    const steps = (await this.#checkpoints.journal.steps()).filter(({ unsure }) => !unsure);
    const own = byPath(ownWork(steps, this.#root));
    return [...byPath(steps)].flatMap(([path, changes]) => {
      const [before = null, after = null] = [changes.at(-1)?.before, changes[0]?.after];
      return own.has(path) && differs(path, before, after, this.#repository)
        ? { path: displayPath(this.#root, path), action: actionOf(before, after) }
        : [];
    });
  }

  async revert(steps: Step[], { dryRun, overwrite = [] }: RestoreOptions, marks: Marks): Promise<RestoreResult> {
    const checkpoints = this.#checkpoints;
    const root = this.#root;
    const repository = this.#repository;
    const [{ planRestore }, { markConflicts }, { applyStages }, { describeRestore }] = await Promise.all([
      import('./plan.ts'),
      import('./conflicts.ts'),
      import('./apply.ts'),
      import('./listing.ts'),
    ]);
    recoverBackups(checkpoints.journal.folder);
    const plan = await planRestore(steps, { journal: checkpoints.journal, repository, index: this.#index });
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
    const reverts = [...new Set(steps.map((step) => step.group))];
    const failures = await applyStages(stages, { ...marks, reverts }, { checkpoints, root, repository });
    return describeRestore(plan, steps, failures, root);
  }
}
