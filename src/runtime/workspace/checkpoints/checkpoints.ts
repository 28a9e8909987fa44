import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { unlessAborted } from '../../base/async/deferred.ts';
import { Mutex } from '../../base/async/mutex.ts';
import { Preemptible } from '../../base/async/preemptible.ts';
import { A3sError } from '../../base/errors.ts';
import { logSwallowed, swallow } from '../../base/logger.ts';
import { type Change, holds } from '../edit/change.ts';
import { type CapturedChange, type FileChange, type FileState, isSame } from '../file-state.ts';
import type { Repository } from '../git/repository.ts';
import type { WorkspaceWatcher } from '../watcher.ts';
import type { Authorship } from './attribution/attribute.ts';
import { RecentWrites } from './attribution/recent-writes.ts';
import { type Recording, Timeline, type WatchWriters } from './attribution/timeline.ts';
import { changesOf } from './edits.ts';
import { FullScans } from './full-scan.ts';
import { branchesOf, repairRepositories, staysAfterUndo } from './git-guard.ts';
import { Journal, type Step } from './store/journal.ts';
import { withMergeBases } from './store/merge-bases.ts';
import { findRenames, isPartOf } from './store/renames.ts';
import { Retention } from './store/retention.ts';
import { fitsInCopy, MAX_TOTAL_BYTES } from './store/size-limits.ts';
import type { Owner, Snapshot } from './store/snapshot.ts';
import { SnapshotPool } from './store/snapshot-pool.ts';

export interface CheckpointOptions {
  root: string;
  sessionId: string;
  folder: string;
  watcher: WorkspaceWatcher;
  repository?: Repository;
  maxFileBytes?: number;
  maxTotalBytes?: number;
  /** Whether something that the agent started may be changing files between its calls. */
  hasBackgroundWork(): boolean;
  watchWriters: WatchWriters;
  /** Paths that a sandboxed command cannot have changed. */
  isSealed(path: string): boolean;
}

/** `unsure`: it may be the agent's or the user's, for all that the evidence shows. Undo lists it as a conflict. */
export type ChangeSource = 'edit' | 'command' | 'unsure' | 'user';
export type ChangeListener = (changes: FileChange[], source: ChangeSource) => void;

/** Loaded by the first command that changes something, and kept, as each `import()` costs a round its time. */
let attribution: typeof import('./attribution/attribute.ts') | undefined;

/**
 * Records what each tool call changes. The workspace is compared with its snapshot just before a command
 * and just after, so what changes between calls is known to be the user's, and is never taken back.
 */
export class Checkpoints {
  readonly journal: Journal;
  /** Making the first snapshot takes seconds in a large workspace, and only a command that may write has to wait for it. */
  readonly firstCopy = new Preemptible((signal) => this.#queue.run(() => this.#copyAhead(signal)));
  readonly #options: CheckpointOptions;
  readonly #snapshots: SnapshotPool;
  readonly #retention: Retention;
  readonly #recentWrites: RecentWrites;
  readonly #fullScans = new FullScans();
  readonly maxTotalBytes: number;
  readonly #pending = new Set<string>();
  readonly #listeners = new Set<ChangeListener>();
  /** What a3s last made of each path, so that its own writes are not taken for someone else's. */
  readonly #written = new Map<string, FileState | null>();
  readonly #closing = new AbortController();
  readonly #queue = new Mutex();
  #snapshot: Snapshot | undefined;
  #isCurrent = false;
  /** A run's first command scans every file, or its undo could lose what the user wrote unseen since the last. */
  #isFullScanDue = false;
  #runId = '';
  readonly #calls = new Set<string>();
  /** A command whose changes could not be written down yet. */
  #unrecorded: string | undefined;
  #wasBusy = false;
  /** Subagents' commands may overlap. They are then watched together, and what changes meanwhile is theirs. */
  #running: { count: number; sandboxed: boolean; timeline: Timeline } | undefined;
  #unseen = '';

  constructor(options: CheckpointOptions) {
    this.#options = options;
    this.maxTotalBytes = options.maxTotalBytes ?? MAX_TOTAL_BYTES;
    this.#snapshots = new SnapshotPool(options.folder, options.root);
    this.#retention = new Retention(options.folder, this.maxTotalBytes);
    this.journal = new Journal(options.folder, options.sessionId, options.root);
    this.#recentWrites = new RecentWrites(options.folder);
    options.watcher.onEvent((path, kind) => this.#running?.timeline.touch(path, kind));
    options.watcher.onPath((path) => this.#pending.add(path));
  }

  onChanges(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** What changed before this moment belongs to the run before. */
  async beginRun(runId: string): Promise<void> {
    if (this.#wasBusy || this.#unrecorded) await this.catchUp().catch(swallow('catch up with the workspace'));
    this.#runId = runId;
    this.#isFullScanDue = this.#snapshot !== undefined;
    this.#unseen = '';
  }

  /** Marks the steps that `work` leaves with the id of its call. */
  duringCall<T>(id: string, work: () => Promise<T>): Promise<T> {
    this.#calls.add(id);
    return work().finally(() => this.#calls.delete(id));
  }

  /** Tells listeners again what earlier runs changed, for a run that takes their work up. Gives the paths. */
  async recall(runIds: string[]): Promise<string[]> {
    await this.catchUp().catch(swallow('catch up with the workspace'));
    // Listeners ask which files are ignored, and a new process has read no ignore file yet.
    await this.#options.watcher.refresh().catch(swallow('list the workspace'));
    const steps = (await this.journal.steps()).filter(({ group }) => runIds.includes(group));
    const changes = steps.toReversed().flatMap((step) => step.changes);
    this.#emit(changes, 'command');
    return changes.map(({ path }) => path);
  }

  /** Makes the first snapshot ahead of need. A failure is met again, and reported, by the first command. */
  prepare(): void {
    if (!this.#snapshot && !this.#closing.signal.aborted) this.firstCopy.start();
  }

  /** The first snapshot is still being made ahead of need, so there is nothing to compare with. */
  get isPreparing(): boolean {
    return this.firstCopy.isPending && !this.#isCurrent;
  }

  /** Notices what has changed since the last call, if there is a snapshot to compare with or a crash to clear up after. */
  catchUp(): Promise<void> {
    return this.#queue.run(async () => {
      if (this.#snapshot || this.#snapshots.unfinished().length > 0) await this.#sync(this.#closing.signal, true);
    });
  }

  /** The workspace's snapshot, brought up to date. */
  snapshot(signal: AbortSignal): Promise<Snapshot> {
    return unlessAborted(signal, this.#queue.run(() => this.#sync(signal)).catch(noCheckpoint));
  }

  /** Records what a command did in places that the snapshot does not follow. */
  addToRun(step: Omit<Step, 'changes' | 'group'>, changes: CapturedChange[]): Promise<void> {
    return this.#queue.run(() => this.journal.add({ ...step, group: this.#runId, callId: this.#callId }, changes));
  }

  /** Covers a folder above the workspace from now on. What is in it already is nobody's change. */
  async cover(folder: string): Promise<void> {
    const { watcher } = this.#options;
    if (watcher.follows(folder)) return;
    await this.#queue.run(async () => {
      // Its files would be taken for the running command's work.
      if (this.#running) return;
      if (this.#snapshot) await this.#sync(this.#closing.signal);
      watcher.addRoot(folder);
      this.#isCurrent = false;
    });
  }

  /** Runs a command between two scans of the workspace. If there is no checkpoint, it does not run. */
  async around<T>(
    sandboxed: boolean,
    signal: AbortSignal,
    command: () => Promise<T>,
  ): Promise<{ result: T; remark?: string }> {
    const { sessionId, watcher, watchWriters } = this.#options;
    const begin = async () => {
      const snapshot = await this.#sync(signal);
      signal.throwIfAborted();
      snapshot.begin({ sessionId, runId: this.#runId });
      if (!this.#running) this.#recentWrites.skipToEnd();
      const running = this.#running ?? {
        count: 0,
        sandboxed: false,
        timeline: new Timeline(watchWriters, watcher.dirty),
      };
      this.#running = Object.assign(running, { count: running.count + 1, sandboxed: running.sandboxed || sandboxed });
      return { snapshot, running };
    };
    const begun = this.#queue.run(begin).catch(noCheckpoint);
    let remark: string | undefined;
    const end = async ({ snapshot, running }: Awaited<typeof begun>) => {
      remark = await this.#queue
        .run(async () => {
          if (--running.count === 0) running.timeline.stop();
          const said = await this.#recordCommand(snapshot, running.sandboxed, running.timeline).finally(() => {
            if (running.count === 0) this.#running = undefined;
          });
          if (running.count > 0) snapshot.begin({ sessionId, runId: this.#runId });
          return said;
        })
        .catch((error) => {
          this.#unrecorded = this.#runId;
          return `Its changes are not in a checkpoint yet: ${A3sError.from(error).message}`;
        });
    };
    const started = await unlessAborted(signal, begun).catch((error) => {
      begun.then(end, () => {});
      throw error;
    });
    const result = await command().finally(() => end(started));
    return { result, remark };
  }

  /** Writes a file tool's changes down, and only then makes them. */
  async edit(edits: Omit<Change, 'diff'>[], commit: () => void): Promise<void> {
    const changes = edits.flatMap(changesOf);
    const group = this.#runId;
    const uuid = randomUUID();
    const record = async () => {
      await this.journal.add({ group, uuid, callId: this.#callId }, changes).catch(noCheckpoint);
      try {
        commit();
      } catch (error) {
        // A full disk can stop the roll-back too, and what then stays must still be undoable.
        if (!edits.some(({ before, after }) => holds(before.path, after)))
          await this.journal.add({ group, cancels: uuid }).catch(swallow('cancel a failed edit in the journal'));
        throw error;
      }
      this.#noteRecorded(changes, 'edit');
    };
    await this.firstCopy.preempt(() => this.#queue.run(record));
  }

  /** For edits that are not on this machine. They count for a run's status, and cannot be undone. */
  noteElsewhere(edits: Change[]): void {
    this.#emit(edits.flatMap(changesOf), 'edit');
  }

  /** For changes that a3s makes other than through a tool. */
  noteWritten(changes: FileChange[]): void {
    for (const { path, after } of changes) this.#written.set(path, after);
    this.#recentWrites.add(changes);
  }

  async close(): Promise<void> {
    if (this.#wasBusy || this.#unrecorded) await this.catchUp().catch(swallow('catch up with the workspace'));
    this.#closing.abort();
    this.firstCopy.cancel();
    this.#options.watcher.close();
    await this.#queue.drained;
    this.#snapshot?.close();
    if (this.#snapshot || this.journal.stored > 0) this.#retention.pruneIfDue(this.#stored);
  }

  async #copyAhead(signal: AbortSignal): Promise<void> {
    if (signal.aborted || this.#isCurrent) return;
    try {
      await this.#sync(signal);
    } catch (error) {
      if (!signal.aborted) logSwallowed('make the first snapshot', error);
      // What has been copied serves the next session too.
      else if (!this.#isCurrent) await this.#snapshot?.settle().catch(swallow('keep a part of the first snapshot'));
    }
  }

  async #sync(signal: AbortSignal, isThorough = this.#isFullScanDue): Promise<Snapshot> {
    const { watcher, hasBackgroundWork } = this.#options;
    if (this.#running && this.#snapshot) return this.#snapshot;
    await watcher.refresh();
    this.#snapshot ??= await this.#openSnapshot(signal);
    const snapshot = this.#snapshot;
    await this.#update(snapshot, this.#pending, signal);
    const mayBeCommands = this.#isCurrent ? await this.#fullScan(snapshot, isThorough, signal) : undefined;
    this.#isFullScanDue = false;
    const changes = this.#isCurrent ? this.#changesIn(snapshot) : [];
    const unsure = new Set(
      this.#unrecorded || this.#wasBusy ? changes : changes.filter(({ path }) => mayBeCommands?.(path)),
    );
    if (unsure.size > 0) await this.#record(this.#unrecorded ?? this.#runId, [...unsure], 'unsure');
    this.#emit(
      changes.filter((change) => !unsure.has(change)),
      'user',
    );
    await snapshot.settle();
    this.#isCurrent = true;
    this.#unrecorded = undefined;
    this.#wasBusy = hasBackgroundWork();
    this.#written.clear();
    if (!snapshot.isBloated(this.maxTotalBytes / 16)) return snapshot;

    await snapshot.reset();
    for (const path of watcher.paths()) this.#pending.add(path);
    this.#isCurrent = false;
    return this.#sync(signal);
  }

  /** Scans every file if that is due. Then gives a test of whether a change that raised no event came during a command. */
  async #fullScan(
    snapshot: Snapshot,
    isNeeded: boolean,
    signal?: AbortSignal,
  ): Promise<((path: string) => boolean) | undefined> {
    const { watcher } = this.#options;
    if (!watcher.isWatched || !this.#fullScans.isDue(watcher.size, isNeeded)) return undefined;
    const announced = new Set(snapshot.changes().map(({ path }) => path));
    const isDuringCommand = await this.#fullScans.run(async () => {
      await watcher.recheck();
      for (const path of watcher.paths(false)) this.#pending.add(path);
      await this.#update(snapshot, this.#pending, signal);
    });
    return (path) => !announced.has(path) && isDuringCommand(path);
  }

  async #attribute(changes: CapturedChange[], recording: Recording): Promise<Authorship> {
    if (changes.length === 0) return { byPath: new Map(), proven: new Set() };
    attribution ??= await import('./attribution/attribute.ts');
    return attribution.attributeWatched(changes, recording, this.#options, this.#recentWrites);
  }

  async #recordCommand(snapshot: Snapshot, sandboxed: boolean, timeline: Timeline): Promise<string | undefined> {
    const { root, watcher, isSealed, hasBackgroundWork } = this.#options;
    const rescan = async () => {
      await watcher.refresh();
      await this.#update(snapshot, this.#pending);
    };
    const skippedBefore = new Map(watcher.skipped);
    // A write through mmap raises no inotify event, and the files that a command names are the likeliest to get one.
    for (const word of timeline.words()) if (watcher.has(resolve(root, word))) this.#pending.add(resolve(root, word));
    await rescan();
    this.#fullScans.noteCommand(timeline.startedAt);
    const mayBeCommands = await this.#fullScan(snapshot, false);
    let changes = this.#changesIn(snapshot);
    const { byPath, proven } = await this.#attribute(changes, timeline.take());
    // A command cannot change a sealed file, but it can carry one off by moving its folder.
    const arrived = new Set(changes.map(({ after }) => after?.digest));
    for (const { path, before, after } of changes) {
      if (byPath.get(path) === 'user' && mayBeCommands?.(path)) byPath.set(path, 'unsure');
      if (sandboxed && after !== null && !(before && arrived.has(before.digest)) && isSealed(path))
        byPath.set(path, 'user');
    }
    const from = (source: ChangeSource) => changes.filter(({ path }) => (byPath.get(path) ?? 'unsure') === source);

    const suspects = sandboxed ? [...from('command'), ...from('unsure')] : [];
    const repair = repairRepositories(suspects, (path) => proven.has(path), this.#options);
    if (repair) {
      await rescan();
      changes = this.#changesIn(snapshot);
      for (const path of repair.paths) if (!byPath.has(path)) byPath.set(path, 'command');
    }

    const skipped = [...new Set([...skippedBefore.keys(), ...watcher.skipped.keys()])];
    const unseen = skipped.length > 0 && skipped.join() !== this.#unseen ? skipped.slice(0, 100) : undefined;
    const own = from('command');
    const unsure = from('unsure');
    const callId = this.#callId;
    await this.#record(this.#runId, own, 'command', { callId, unseen, renames: findRenames(own, skippedBefore) });
    this.#unseen = skipped.join();
    await this.#record(this.#runId, unsure, 'unsure', { callId });
    this.#emit(from('user'), 'user');
    await snapshot.settle();
    this.#written.clear();
    this.#wasBusy = hasBackgroundWork();
    return repair?.remark;
  }

  async #record(
    group: string,
    all: CapturedChange[],
    source: ChangeSource,
    { callId, unseen, renames = [] }: Pick<Step, 'callId' | 'unseen' | 'renames'> = {},
  ): Promise<void> {
    const { root, repository } = this.#options;
    const changes = all.filter((change) => !staysAfterUndo(change, repository) && !isPartOf(renames, change.path));
    if (changes.length + renames.length > 0 || unseen) {
      const marks = { unsure: source === 'unsure' || undefined, renames: renames.length > 0 ? renames : undefined };
      const step = { group, callId, unseen, ...marks, branches: branchesOf(changes, repository) };
      await this.journal.add(step, withMergeBases(changes, root, repository));
    }
    this.#noteRecorded(all, source);
  }

  #noteRecorded(changes: FileChange[], source: ChangeSource): void {
    if (source !== 'unsure') this.noteWritten(changes);
    this.#emit(changes, source);
    this.#retention.pruneIfGrown(this.#stored);
  }

  /** Without what a3s wrote itself, as a subagent's edit during another's command. */
  #changesIn(snapshot: Snapshot): CapturedChange[] {
    const written = this.#written;
    return snapshot
      .changes()
      .filter(({ path, after }) => !written.has(path) || !isSame(written.get(path) ?? null, after));
  }

  #emit(changes: FileChange[], source: ChangeSource): void {
    for (const listener of this.#listeners) listener(changes, source);
  }

  #update(snapshot: Snapshot, paths: Set<string>, signal?: AbortSignal): Promise<void> {
    return snapshot.update(paths, (path, size, used) => fitsInCopy(path, size, used, this.#options), signal);
  }

  async #openSnapshot(signal: AbortSignal): Promise<Snapshot> {
    const snapshot = await this.#snapshots.open((abandoned, owner) => this.#recover(abandoned, owner, signal));
    for (const path of snapshot.paths) this.#pending.add(path);
    return snapshot;
  }

  async #recover(snapshot: Snapshot, { sessionId, runId }: Owner, signal: AbortSignal): Promise<void> {
    const { watcher, folder, root, repository } = this.#options;
    await this.#update(snapshot, new Set([...watcher.paths(), ...snapshot.paths]), signal);
    const changes = snapshot.changes().filter((change) => !staysAfterUndo(change, repository));
    if (changes.length > 0)
      await new Journal(folder, sessionId, root).add(
        { group: runId, unsure: true },
        withMergeBases(changes, root, repository),
      );
    await snapshot.settle();
  }

  get #callId(): string | undefined {
    return this.#calls.size === 1 ? [...this.#calls][0] : undefined;
  }

  get #stored(): number {
    return this.journal.stored + (this.#snapshot?.grownBytes ?? 0);
  }
}

function noCheckpoint(error: unknown): never {
  const message = `Not done, because no checkpoint could be written: ${A3sError.from(error).message}`;
  throw new A3sError(
    'TOOL_FAILED',
    message,
    'Free some space, or point A3S_STATE_HOME at a folder that can be written.',
  );
}
