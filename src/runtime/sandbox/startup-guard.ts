import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { A3sError } from '../base/errors.ts';
import { contains, statDirectly, statOrNothing } from '../base/fs/paths.ts';
import { logSwallowed } from '../base/logger.ts';
import type { Boundary } from '../permissions/boundary/boundary.ts';
import { STARTUP } from '../permissions/boundary/protected-paths.ts';
import type { Cause } from './hints/explain.ts';

/** Tools make these for many harmless reasons, so only what runs from them counts. */
const FOLDERS = ['.config', '.local'];
const NAMES = [
  ...FOLDERS,
  ...STARTUP.filter((name) => name !== '.config'),
  ...['autostart', 'systemd', 'environment.d', 'fish', 'git'].map((name) => `.config/${name}`),
  '.ssh',
];

/** Those that a sandboxed command could create. */
const absentIn = ({ home, writable }: Boundary): string[] =>
  writable.some((folder) => contains(folder, home)) ? NAMES.filter((name) => !statOrNothing(join(home, name))) : [];

/** Stops a command whose text shows that it would write one. What a program creates is left to `StartupGuard`. */
export function refuseStartupFiles(written: string[], boundary: Boundary): void {
  const name = absentIn(boundary).find(
    (each) => !FOLDERS.includes(each) && written.some((path) => contains(join(boundary.home, each), path)),
  );
  if (name)
    throw new A3sError(
      'TOOL_FAILED',
      `Not run. A sandboxed command may not create ~/${name}, which would run at login.`,
      'The write tool asks the user for it, except in auto mode.',
    );
}

/**
 * Where the home is writable, keeps commands from creating what would run at the next login. A bind mount cannot guard a
 * file that is not there, and an empty placeholder for `.bash_profile` would switch off the user's `.profile`.
 */
export class StartupGuard {
  readonly #boundary: Boundary;
  readonly #state: string;
  #absent: string[] = [];
  #refused: Cause | undefined;

  constructor(boundary: Boundary, state: string) {
    this.#boundary = boundary;
    this.#state = state;
  }

  /** Notes what is absent before a command. One outside the sandbox may create anything. */
  rearm(isSandboxed: boolean, hadBackgroundWork: boolean): void {
    if (hadBackgroundWork) this.enforce();
    this.#absent = isSandboxed ? absentIn(this.#boundary) : [];
  }

  /** Moves aside what has appeared. It may be the user's own, so nothing is deleted. */
  enforce(): void {
    try {
      this.#moveAside();
    } catch (error) {
      this.#refused = {
        cause: `A command created a start-up file in the home, and it is still there: ${A3sError.from(error).message}`,
        isFinal: true,
      };
    }
  }

  #moveAside(): void {
    const { home } = this.#boundary;
    // A folder that has become a symlink leads to files that may be anyone's, so then the symlink is what goes.
    const created = this.#absent.filter((name) => {
      const path = join(home, name);
      return FOLDERS.includes(name) ? statOrNothing(path)?.isSymbolicLink() : statDirectly(path);
    });
    if (created.length === 0) return;
    mkdirSync(join(this.#state, 'refused'), { recursive: true, mode: 0o700 });
    const aside = mkdtempSync(join(this.#state, 'refused', 'startup-'));
    for (const name of created) {
      const path = join(home, name);
      try {
        cpSync(path, join(aside, name), { recursive: true, verbatimSymlinks: true });
      } catch (error) {
        // What cannot be copied, such as a FIFO, is no file of the user's.
        logSwallowed('save a start-up file', error);
      }
      rmSync(path, { recursive: true, force: true });
    }
    const names = created.map((name) => `~/${name}`).join(', ');
    this.#refused = {
      cause: `A sandboxed command may not create ${names}, which would run at login. It was moved to ${aside}.`,
      isFinal: true,
    };
  }

  /** What was refused since the last call. */
  takeCause(): Cause | undefined {
    const cause = this.#refused;
    this.#refused = undefined;
    return cause;
  }
}
