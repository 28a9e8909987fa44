import { constants, mkdirSync, mkdtempSync, promises } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { contains } from '../../base/fs/paths.ts';
import { worktreesFolder } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';
import { hostGit } from '../../sandbox/host-git.ts';
import type { Git } from '../../workspace/git/git.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import { SESSIONS } from '../worktrees/populate.ts';
import { uniqueName, Worktrees } from '../worktrees/worktrees.ts';
import { TreeRecorder } from './tree-recorder.ts';

/** Each takes a dozen processes. Made all at once, none of a burst would be ready until nearly all were. */
const MADE_AT_ONCE = 4;

/** A private copy of the workspace, for one session. */
export interface Checkout {
  path: string;
  trees: TreeRecorder;
  remove(): Promise<void>;
}

export const removeFolder = (path: string) => promises.rm(path, { recursive: true, force: true, maxRetries: 2 });

/** Makes checkouts: worktrees of a repository, or copies of a plain folder. */
export class Checkouts {
  readonly #workspace: string;
  readonly #copies: string;
  readonly #objects: string;
  readonly #git: Git;
  readonly #worktrees: Worktrees | undefined;
  readonly #queues = Array.from({ length: MADE_AT_ONCE }, () => new Mutex());
  #count = 0;

  private constructor(workspace: string, config: Config, scratch: string) {
    this.#copies = worktreesFolder(config.home);
    if (contains(workspace, this.#copies))
      throw new A3sError('INVALID_ARGUMENT', `${workspace} holds your home folder.`, 'Name a project with -C.');
    const git = hostGit(workspace, config, { sandboxOff: false });
    if (!git) throw new A3sError('TOOL_FAILED', 'The service needs git, which is not on PATH.', 'Install it.');
    this.#workspace = workspace;
    this.#objects = join(scratch, 'trees.git');
    this.#git = git;
    this.#worktrees = gitRoot(workspace) ? new Worktrees(workspace, config) : undefined;
  }

  /** `scratch` is a folder that no command can reach. */
  static async open(workspace: string, config: Config, scratch: string): Promise<Checkouts> {
    const checkouts = new Checkouts(workspace, config, scratch);
    await checkouts.#git.run(scratch, ['init', '--quiet', '--bare', checkouts.#objects]);
    return checkouts;
  }

  create(): Promise<Checkout> {
    return (this.#queues[this.#count++ % MADE_AT_ONCE] as Mutex).run(() => this.#create());
  }

  async #create(): Promise<Checkout> {
    const name = uniqueName(`service-${process.pid}`);
    const { top, path, discard } = await (this.#worktrees ? this.#addWorktree(this.#worktrees, name) : this.#copy());
    const index = join(this.#objects, name);
    const remove = async () => void (await Promise.all([discard(), removeFolder(index)]));
    try {
      const tracked = this.#worktrees ? await this.#git.list(top, 'ls-files', '-z') : [];
      const git = this.#git.with({ GIT_DIR: this.#objects, GIT_WORK_TREE: top, GIT_INDEX_FILE: index });
      return { path, remove, trees: await TreeRecorder.open(git, top, tracked) };
    } catch (error) {
      await remove();
      throw error;
    }
  }

  async #addWorktree(worktrees: Worktrees, name: string) {
    const worktree = await worktrees.open(name);
    return { top: worktree.top, path: worktree.info.path, discard: () => worktree.remove() };
  }

  async #copy() {
    mkdirSync(this.#copies, { recursive: true, mode: 0o700 });
    const top = mkdtempSync(join(this.#copies, 'service-'));
    const discard = () => removeFolder(top);
    const options = { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
    await promises
      .cp(this.#workspace, top, { ...options, filter: (path) => !SESSIONS.test(path) })
      .catch(async (error) => {
        await discard();
        throw error;
      });
    return { top, path: top, discard };
  }
}
