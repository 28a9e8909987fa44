import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { contains, identityOf, statDirectly, statOrNothing } from '../../base/fs/paths.ts';
import { swallow } from '../../base/logger.ts';
import { refuseStartupFiles } from '../../sandbox/startup-guard.ts';
import { BuildOutput } from '../../workspace/build-output.ts';
import { Backups } from '../../workspace/checkpoints/store/backups.ts';
import { isPartOf, type Rename } from '../../workspace/checkpoints/store/renames.ts';
import { MIB } from '../../workspace/checkpoints/store/size-limits.ts';
import { type CapturedChange, isSame, type ScannedFile, scan, stateOf } from '../../workspace/file-state.ts';
import { type AtRisk, atRiskIn, type RiskContext } from './at-risk.ts';
import type { Guarded } from './guard.ts';
import { isHistory } from './history.ts';
import { type Target, targetsOf } from './script.ts';

const MAX_FILES = 200_000;
/** What need not be saved may not make a command slow. */
const MAX_OPTIONAL = { files: 20_000, bytes: 256 * MIB };

export interface ShellCall {
  command: string;
  cwd: string;
  isSandboxed: boolean;
  /** It goes on after its call has ended. */
  isBackground: boolean;
  maxCopyBytes: number;
}

interface Watched extends AtRisk, Pick<Target, 'isGuess' | 'needsCopy'> {
  before: ScannedFile | null;
  isOptional: boolean;
}

/** What a command did outside the workspace's snapshot. */
export interface Aftermath {
  changes: CapturedChange[];
  /** Changes to files that the command did not name. */
  unsure: CapturedChange[];
  renames: Rename[];
  keptBytes: number;
}

/** Saves what one command visibly destroys and undo does not cover, and finds out afterwards what became of it. */
export class Safeguard {
  /** What could not be saved, and why. */
  readonly unsaved = new Map<string, string>();
  readonly #call: ShellCall;
  readonly #toolContext: Guarded;
  readonly #riskContext: RiskContext;
  readonly #backups: Backups;
  readonly #watched = new Map<string, Watched>();
  /** Names that the command is about to give to something. */
  readonly #vacant = new Set<string>();
  readonly #moves: (Rename & { identity: string; wasFollowed: boolean })[] = [];

  private constructor(call: ShellCall, toolContext: Guarded, riskContext: RiskContext) {
    this.#call = call;
    this.#toolContext = toolContext;
    this.#riskContext = riskContext;
    this.#backups = new Backups(toolContext.checkpoints.journal, call.maxCopyBytes);
  }

  /** Gives `undefined` if the command visibly destroys nothing. */
  static async before(call: ShellCall, toolContext: Guarded, signal: AbortSignal): Promise<Safeguard | undefined> {
    const targets = targetsOf(call.command, call.cwd, toolContext.home.user);
    if (targets.length === 0) return undefined;
    if (call.isSandboxed)
      refuseStartupFiles(
        targets.flatMap(({ path, movesTo, isGuess }) => (isGuess ? [] : (movesTo ?? path))),
        toolContext.boundary,
      );
    toolContext.watcher.markSuspect(targets.flatMap(({ path, isGuess }) => (isGuess ? [] : path)));
    let status: ReturnType<RiskContext['status']> | undefined;
    const safeguard = new Safeguard(call, toolContext, {
      toolContext,
      snapshot: await toolContext.checkpoints.snapshot(signal),
      output: new BuildOutput(toolContext.root),
      isInReach: reachOf(call, toolContext),
      status: () => (status ??= toolContext.index.status()),
      signal,
    });
    try {
      await safeguard.#watch(targets);
      await safeguard.#save();
      return safeguard;
    } catch (error) {
      safeguard.close();
      throw error;
    }
  }

  get holdsBackups(): boolean {
    return [...this.#watched.values()].some(({ stats, isOptional }) => stats.isFile() && !isOptional);
  }

  /** Brings back the git objects that have gone, and gives whether there were any. */
  restoreHistory(): boolean {
    const { repository } = this.#toolContext.boundary;
    const missing = [...this.#watched.keys()].filter((path) => isHistory(path, repository) && !statOrNothing(path));
    return missing.filter((path) => this.#backups.restore(path)).length > 0;
  }

  /** `known` are the renames that have been recorded already. */
  async after(known: Rename[]): Promise<Aftermath> {
    const { snapshot } = this.#riskContext;
    const renames = this.#moves.flatMap(({ from, to, identity, wasFollowed }) => {
      const stats = statDirectly(to);
      const isNews = !(wasFollowed && snapshot.kindOf(to)) && !isPartOf(known, to);
      return isNews && stats && identityOf(stats) === identity && !statOrNothing(from) ? { from, to } : [];
    });
    const result: Aftermath = { changes: [], unsure: [], renames, keptBytes: 0 };
    const moved = [...known, ...renames];

    for (const { path, stats, before, isFollowed, isGuess } of this.#watched.values()) {
      const now = statDirectly(path);
      const change = changeOf(path, before, scan(path, now, -1));
      const isChanged = !isSame(change.before, change.after);
      if (isPartOf(moved, path) || !(isChanged || this.#call.isBackground)) continue;
      if (await this.#backups.keep(path).catch(swallow('keep a backup'))) result.keptBytes += stats.size;
      if (isChanged && !isFollowed) result[isGuess && now ? 'unsure' : 'changes'].push(change);
    }
    for (const path of this.#vacant) {
      if (snapshot.kindOf(path) || isPartOf(moved, path) || this.#watched.has(path)) continue;
      for await (const made of atRiskIn({ path, isRecursive: true }, { ...this.#riskContext, signal: undefined }))
        result.changes.push(changeOf(made.path, null, scan(made.path, made.stats, -1)));
    }
    return result;
  }

  close(): void {
    this.#backups.close();
  }

  async #watch(targets: Target[]): Promise<void> {
    const { snapshot, isInReach } = this.#riskContext;
    const rootOf = (path: string) => this.#toolContext.boundary.writable.find((folder) => contains(folder, path));
    for (const target of targets) {
      const { path: from, movesTo: to, isGuess, needsCopy } = target;
      const stats = statOrNothing(from);
      if (!stats && !isGuess && isInReach(from)) this.#vacant.add(from);
      // A plain rename destroys nothing, and is taken back by another.
      if (to && stats && rootOf(to) && rootOf(to) === rootOf(from) && !statOrNothing(to)) {
        this.#moves.push({ from, to, identity: identityOf(stats), wasFollowed: snapshot.kindOf(from) !== undefined });
        continue;
      }
      const isOptional = Boolean(isGuess || target.isOptional);
      let count = 0;
      for await (const found of atRiskIn(target, this.#riskContext)) {
        if (++count > (isOptional ? MAX_OPTIONAL.files : MAX_FILES)) {
          if (!isOptional) this.unsaved.set(from, `it holds more than ${MAX_FILES.toLocaleString('en')} files`);
          break;
        }
        const earlier = this.#watched.get(found.path);
        this.#watched.set(found.path, {
          ...found,
          before: scan(found.path, found.stats, -1),
          isGuess: isGuess && (!earlier || earlier.isGuess),
          isOptional: (isOptional || found.isByProduct) && (!earlier || earlier.isOptional),
          needsCopy: needsCopy || earlier?.needsCopy,
        });
      }
    }
  }

  async #save(): Promise<void> {
    const { isBackground } = this.#call;
    const files = [...this.#watched.values()].filter(({ stats }) => stats.isFile());
    // What must be saved comes first, and small files before large ones.
    files.sort((a, b) => Number(a.isOptional) - Number(b.isOptional) || a.stats.size - b.stats.size);
    let optionalBytes = MAX_OPTIONAL.bytes;
    for (const { path, stats, isOptional, needsCopy, isFollowed } of files) {
      this.#riskContext.signal?.throwIfAborted();
      // Nobody would be looking when it goes.
      if (isBackground && !isFollowed && !isOptional) this.unsaved.set(path, 'the command runs in the background');
      try {
        const options = { mayLink: !needsCopy && !isBackground, maxCopyBytes: isOptional ? optionalBytes : undefined };
        const copied = await this.#backups.save(path, stats, options);
        if (isOptional) optionalBytes -= copied;
      } catch (error) {
        if (!isOptional) this.unsaved.set(path, A3sError.from(error).message);
      }
    }
  }
}

const changeOf = (path: string, before: ScannedFile | null, after: ScannedFile | null): CapturedChange => ({
  path,
  before: stateOf(before),
  after: stateOf(after),
  oldContent: () => before?.bytes,
});

/** Temporary files, devices and a3s's own state are nobody's work. */
function reachOf({ isSandboxed }: ShellCall, { root, home, boundary }: Guarded): (path: string) => boolean {
  const own = [join(root, '.a3s', 'tui'), home.state, home.cache].filter((folder) => !contains(folder, root));
  const scratch = ['/dev', '/proc', '/sys', ...['/tmp', tmpdir()].filter((folder) => !contains(folder, root))];
  const { repository, writable } = boundary;
  const open = [...writable, repository?.common ?? root];
  const within = (folders: string[], path: string) => folders.some((folder) => contains(folder, path));
  return (path) => !within(own, path) && (within(open, path) || !(isSandboxed || within(scratch, path)));
}
