import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { namesIn } from '../../base/fs/files.ts';
import { tryLease } from '../../base/fs/lease.ts';
import { withLock } from '../../base/fs/lock.ts';
import { contains, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { worktreesFolder } from '../../base/home.ts';
import { swallow } from '../../base/logger.ts';
import { listSome, plural } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { type GitLimits, hostGit } from '../../sandbox/host-git.ts';
import type { Git } from '../../workspace/git/git.ts';
import { gitRoot, repositoryOf } from '../../workspace/git/repository.ts';
import { populate } from './populate.ts';
import { RecordStore, recordsFolder, type WorktreeRecord, worktreeAround } from './record.ts';
import { sweepTrash } from './trash.ts';
import { branchOf, type Place, Worktree, type WorktreeInfo } from './worktree.ts';

const NAME = /^\w[\w-]{0,119}$/;
/** After this long, the user is told what takes the time. */
const QUIET_MS = 700;

/** A sweep reads every record, so a burst of new worktrees shares one. */
const SWEEP_INTERVAL_MS = 60_000;

const bookkeeping = new Mutex();
/** By the folder of a repository's records. */
const lastSweeps = new Map<string, number>();

export interface OpenOptions {
  /** Leaves out the user's uncommitted work. */
  fromHead?: boolean;
  /** The caller finishes with `copyDependencies`, beside other work. */
  defersDependencies?: boolean;
  /** Hears what it is waiting for, and what it leaves out. */
  onProgress?(message: string): void;
  signal?: AbortSignal;
}

export interface ListedWorktree extends WorktreeInfo {
  /** The files whose changes have not been brought back. */
  pending: string[];
  /** The folder that it is the counterpart of. */
  origin: string;
  /** Whether it holds this workspace. */
  isCurrent: boolean;
}

export const uniqueName = (prefix: string): string => `${prefix}-${randomBytes(3).toString('hex')}`;

/** The worktrees that a3s has made of one repository. */
export class Worktrees {
  /** The one that holds the workspace, if it is in one. */
  readonly #current: string | undefined;
  readonly #git: Git;
  readonly #top: string;
  readonly #subfolder: string;
  readonly #folder: string;
  readonly #records: string;

  constructor(workspace: string, config: Config, limits: GitLimits = { sandboxOff: false }) {
    const { home } = config;
    const root = realLocation(workspace);
    const [top, repository] = [gitRoot(root), repositoryOf(root)];
    // A repository of dotfiles would hold its own worktrees.
    if (!top || !repository || contains(top, worktreesFolder(home))) {
      const message = `A worktree needs a git repository below your home or outside it, and ${root} is not in one.`;
      throw new A3sError('INVALID_ARGUMENT', message, 'Run `git init` there, and commit the files.');
    }
    const git = hostGit(top, config, limits);
    if (!git) throw new A3sError('TOOL_FAILED', 'A worktree needs git, which is not on PATH.', 'Install it.');
    const { common } = repository;
    const key = `${basename(basename(common) === '.git' ? dirname(common) : common)}-${digestOf(common).slice(0, 8)}`;
    this.#current = worktreeAround(home, root)?.name;
    this.#git = git;
    this.#top = top;
    this.#subfolder = relative(top, root);
    this.#folder = join(worktreesFolder(home), key);
    this.#records = join(recordsFolder(home), key);
  }

  /** Oldest first. */
  all(): Worktree[] {
    return namesIn(this.#records)
      .flatMap((name) => (NAME.test(name) && this.#find(name)) || [])
      .filter(({ record }) => record.isReady)
      .sort((a, b) => a.record.createdAt - b.record.createdAt);
  }

  async list(): Promise<ListedWorktree[]> {
    await this.#sweep();
    const listed = [];
    for (const worktree of this.all()) {
      const pending = await worktree.pending().catch((error) => {
        worktree.record.note = A3sError.from(error).explanation;
        return [];
      });
      const { info, record } = worktree;
      listed.push({
        ...info,
        pending,
        origin: join(record.origin, this.#subfolder),
        isCurrent: info.name === this.#current,
      });
    }
    return listed;
  }

  named(name: string): Worktree {
    const worktree = this.#find(name);
    if (worktree?.record.isReady) return worktree;
    const names = this.all().map(({ info }) => info.name);
    const next = names.length > 0 ? `It has ${names.join(', ')}.` : 'Make one with --worktree or /worktree.';
    throw new A3sError('INVALID_ARGUMENT', `This repository has no worktree ${name}.`, next);
  }

  /** Makes it, unless it exists. */
  async open(name = uniqueName('work'), options: OpenOptions = {}): Promise<Worktree> {
    const { onProgress, defersDependencies } = options;
    const place = this.#placeOf(name);
    const isSweepDue = Date.now() - (lastSweeps.get(this.#records) ?? 0) > SWEEP_INTERVAL_MS;
    await (isSweepDue ? this.#sweep() : this.#removeIfAbandoned(name));
    const release = tryLease(this.#records, name);
    if (!release) throw new A3sError('SESSION_BUSY', `The worktree ${name} is still being made.`, 'Wait for that.');
    const waitingFor = <T>(what: string, work: Promise<T>) => {
      const timer = setTimeout(() => onProgress?.(`${what}…`), QUIET_MS);
      return work.finally(() => clearTimeout(timer));
    };
    try {
      let worktree = this.#find(name);
      if (!worktree?.record.isReady) {
        worktree = await waitingFor(`Checking out the files of ${name}`, this.#create(place, options));
      } else if (worktree.record.saved || !statOrNothing(place.top)) await worktree.changes();
      const { missing } = worktree.record;
      await waitingFor(`Copying ${listSome(missing)}`, worktree.copyDependencies(defersDependencies));
      mkdirSync(worktree.info.path, { recursive: true });
      return worktree;
    } finally {
      release();
    }
  }

  /** One that holds work goes only by force. Gives its branch, if that stays for its commits. */
  async remove(name: string, force = false): Promise<string | undefined> {
    const worktree = this.named(name);
    if (name === this.#current)
      throw new A3sError(
        'INVALID_ARGUMENT',
        `This is the worktree ${name}.`,
        `Remove it from ${worktree.record.origin}.`,
      );
    const pending = force ? [] : await worktree.pending();
    if (pending.length === 0) return worktree.remove();
    const message = `The worktree ${name} holds changes to ${plural(pending.length, 'file')} that were not brought back: ${listSome(pending)}.`;
    throw new A3sError('INVALID_ARGUMENT', message, 'Apply it first, or remove it with --force.');
  }

  async #create(place: Place, { fromHead = false, onProgress, signal }: OpenOptions): Promise<Worktree> {
    const { git, name, top, store, exclusively } = place;
    const origin = this.#top;
    const branch = branchOf(name);
    const ids = await git.run(
      origin,
      ['cat-file', '--batch-check=%(objectname)'],
      Buffer.from(`HEAD\nrefs/heads/${branch}\n`),
    );
    const [commit, isTaken] = ids
      .toString()
      .split('\n')
      .map((line) => /^[\da-f]+$/.exec(line)?.[0]);
    if (!commit)
      throw new A3sError('INVALID_ARGUMENT', 'A worktree needs a commit, and this repository has none.', 'Make one.');
    if (isTaken || statOrNothing(top)) {
      const message = `${isTaken ? `The branch ${branch}` : top} exists already.`;
      throw new A3sError('INVALID_ARGUMENT', message, 'Choose another name.');
    }
    const lists = { uncommitted: [], ignored: [], missing: [], applied: [] };
    const record: WorktreeRecord = { origin, createdAt: Date.now(), isReady: false, commits: [['', commit]], ...lists };
    const worktree = new Worktree(place, record);
    store.write(record);
    try {
      await exclusively(() => {
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        signal?.throwIfAborted();
        return git.run(origin, ['worktree', 'add', '--quiet', '--no-checkout', '-b', branch, top, commit]);
      });
      const leftOut: string[] = [];
      await populate({ git, store, record, top, fromHead, leftOut }, '', commit);
      signal?.throwIfAborted();
      worktree.update({ isReady: true, missing: record.ignored });
      if (leftOut.length > 0) onProgress?.(`Not copied to the worktree: ${listSome(leftOut)}.`);
      return worktree;
    } catch (error) {
      await worktree.remove().catch(swallow('remove a half-made worktree'));
      throw error;
    }
  }

  /** Removes those that a crash left half made or half removed. */
  async #sweep(): Promise<void> {
    lastSweeps.set(this.#records, Date.now());
    sweepTrash(dirname(this.#folder));
    for (const name of namesIn(this.#records).filter((each) => NAME.test(each))) await this.#removeIfAbandoned(name);
  }

  async #removeIfAbandoned(name: string): Promise<void> {
    const release = this.#find(name)?.record.isReady === false && tryLease(this.#records, name);
    if (!release) return;
    const worktree = this.#find(name);
    if (worktree?.record.isReady === false) await worktree.remove().catch(swallow('remove a half-made worktree'));
    release();
  }

  #find(name: string): Worktree | undefined {
    const place = this.#placeOf(name);
    const record = place.store.read();
    return record && new Worktree(place, record);
  }

  #placeOf(name: string): Place {
    if (!NAME.test(name))
      throw new A3sError(
        'INVALID_ARGUMENT',
        `${JSON.stringify(name)} cannot name a worktree.`,
        'Use letters, digits, _ and -.',
      );
    const lock = { folder: this.#records, name: 'git+', timeoutMs: 60_000 };
    return {
      git: this.#git,
      name,
      top: join(this.#folder, name),
      subfolder: this.#subfolder,
      store: new RecordStore(join(this.#records, name)),
      exclusively: (work) => bookkeeping.run(() => withLock(lock, work)),
    };
  }
}
