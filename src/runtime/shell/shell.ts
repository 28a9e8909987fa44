import { lstatSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../config/load.ts';
import { A3sError, ifExists } from '../errors.ts';
import type { Boundary } from '../policy/boundary.ts';
import type { Confinement } from '../policy/modes.ts';
import { findProgram, sandboxCommand, sandboxFailure } from '../policy/sandbox.ts';
import type { Secrets } from '../policy/secrets.ts';
import type { Job } from './job.ts';
import { Launcher } from './launcher.ts';
import { PipePool } from './pipes.ts';

/** Linux takes at most 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 120 * 1024;

/** Nothing may wait for a pager, an editor or a password. */
const UNATTENDED = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GIT_OPTIONAL_LOCKS: '0',
  DEBIAN_FRONTEND: 'noninteractive',
  PYTHONUNBUFFERED: '1',
  TERM: 'dumb',
  NO_COLOR: '1',
};

/** A session's way to run commands: one launcher for each confinement, started on first use. */
export class Shell {
  readonly #config: Config;
  readonly #boundary: Boundary;
  readonly #secrets: Secrets;
  readonly #current = new Map<Confinement, { launcher: Launcher; mounts: string }>();
  readonly #all = new Set<Launcher>();
  #folder: string | undefined;
  #problem: A3sError | undefined;

  constructor(config: Config, boundary: Boundary, secrets: Secrets) {
    this.#config = config;
    this.#boundary = boundary;
    this.#secrets = secrets;
  }

  /** Why there is no sandbox, if there is none. Starting one is the only test that can be believed. */
  async sandboxProblem(confinement: Confinement): Promise<A3sError | undefined> {
    try {
      if (!this.#problem) await this.#launcher(confinement).ready;
    } catch (error) {
      this.#problem = error instanceof A3sError ? error : sandboxFailure((error as Error).message);
    }
    return this.#problem;
  }

  async start(
    command: string,
    confinement: Confinement,
    onOutput: (text: string) => void,
    withInput = false,
  ): Promise<Job> {
    if (command.includes('\0')) throw new A3sError('TOOL_FAILED', 'A command cannot contain a NUL character.');
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      throw new A3sError('TOOL_FAILED', 'The command is longer than 120 KiB.', 'Write it to a file and run that.');
    }
    const launcher = this.#launcher(confinement);
    await launcher.ready;
    return launcher.launch(command, onOutput, withInput);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((launcher) => launcher.close()));
    try {
      if (this.#folder) rmSync(this.#folder, { recursive: true, force: true, maxRetries: 2 });
    } catch {
      // A command may have left something unremovable; the system clears its temporary folder in time.
    }
  }

  /** A sandbox's mounts are fixed, so when a guarded path appears or is replaced, a new one takes over. */
  #launcher(confinement: Confinement): Launcher {
    const { guarded, hidden, outputFolder, cacheFolder } = this.#boundary;
    if (confinement !== 'none' && !this.#current.has(confinement)) {
      for (const folder of [outputFolder, cacheFolder]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    }
    const inode = (path: string) => ifExists(() => lstatSync(path, { throwIfNoEntry: false }))?.ino;
    const mounts = confinement === 'none' ? '' : [...guarded, ...hidden].map(inode).join();
    const current = this.#current.get(confinement);
    if (current?.launcher.alive && current.mounts === mounts) return current.launcher;
    if (current?.launcher.idle && this.#all.delete(current.launcher)) void current.launcher.close();

    const launcher = this.#spawn(confinement);
    this.#all.add(launcher);
    this.#current.set(confinement, { launcher, mounts });
    return launcher;
  }

  #spawn(confinement: Confinement): Launcher {
    const { env, settings } = this.#config;
    const required = (name: string): string => {
      const path = findProgram(name, env, this.#boundary);
      if (path) return path;
      throw new A3sError('TOOL_FAILED', `${name} is not on PATH.`, 'Install it; on Windows, run a3s inside WSL.');
    };
    this.#folder ??= realpathSync.native(mkdtempSync(join(tmpdir(), 'a3s-')));
    const temporary = join(this.#folder, 'tmp');
    mkdirSync(temporary, { recursive: true });
    const pipes = new PipePool(mkdtempSync(join(this.#folder, 'pipes-')), required('mkfifo'));
    const sandboxed = confinement !== 'none';
    const options = {
      canWrite: confinement === 'write',
      network: settings.sandbox?.network ?? false,
      temporary,
      pipes: pipes.folder,
    };
    return new Launcher({
      confinement,
      command: [...(sandboxed ? sandboxCommand(this.#boundary, env, options) : []), required('bash')],
      cwd: this.#boundary.root,
      env: { ...this.#secrets.childEnvironment(sandboxed), ...UNATTENDED },
      pipes,
    });
  }
}
