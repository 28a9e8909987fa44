import { dirname } from 'node:path';
import { ancestors, contains } from '../../../base/fs/paths.ts';
import type { ProgramKind } from './programs.ts';
import type { Way } from './versions.ts';

/**
 * `place` is whatever needs no bytes written: a move, a link, a mode, a folder, an empty file.
 * `clone` fills a file in a way that may write none either, as a reflink does.
 */
export type Effect = 'write' | 'remove' | 'place' | 'clone';

/** What one part of a command does to a path, and how often at most. */
interface Step {
  effects: Effect[];
  way: Way;
  times: number;
}

/** What commands say that they will change. */
export class Intent {
  readonly kinds = new Set<ProgramKind>();
  /** What they do to paths that their text does not give, as in `rm "$file"`. */
  readonly unnamed = new Set<Effect>();
  usesGit = false;
  makesRepositories = false;
  /** How often at most their git commands move a branch. */
  branchMoves = 0;
  /** What `git clean` may remove. */
  cleans: 'untracked' | 'ignored too' | undefined;
  readonly targets: (Step & { isDeep: boolean; matches(path: string): boolean })[] = [];
  /** Steps that may give any file one more version, as `git stash` or a formatter does. */
  readonly passes: Step[] = [];
  /** Arguments of a program that may write them, as in `sqlite3 app.db`. */
  readonly mentioned = new Set<string>();
  readonly writtenFolders = new Set<string>();
  /** Folders that must be made for a target to be. */
  readonly parents = new Set<string>();
  /** Paths that are named in full, and not by a pattern or their folder. */
  readonly literals = new Set<string>();
  /** The lines that `echo` adds to files, each with how it starts. */
  readonly echoed: { path: string; start: string }[] = [];

  names(path: string, effect: Effect): boolean {
    return this.stepsOn(path).some(({ effects }) => effects.includes(effect));
  }

  stepsOn(path: string): Step[] {
    const lineage = ancestors(path);
    const named = this.targets.filter(({ isDeep, matches }) => (isDeep ? lineage.some(matches) : matches(path)));
    const steps = [...named, ...this.passes];
    return this.parents.has(path) ? [...steps, { effects: ['place'], way: 'any', times: Infinity }] : steps;
  }

  /** How each line starts that they add to a file, if that is all that they say of it. */
  linesAddedTo(path: string): string[] | undefined {
    const lines = this.echoed.flatMap((line) => (line.path === path ? line.start : []));
    const changes = this.stepsOn(path).reduce((sum, { times }) => sum + times, 0);
    return changes > 0 && lines.length === changes ? lines : undefined;
  }

  /** Whether a program's code writes to names that it computes in the path's folder. */
  writesBeside(path: string): boolean {
    return this.writtenFolders.has(dirname(path));
  }

  /** Whether code says in which folders it writes, and the path is in none. */
  writesElsewhere(path: string): boolean {
    return this.writtenFolders.size > 0 && ![...this.writtenFolders].some((folder) => contains(folder, path));
  }
}
