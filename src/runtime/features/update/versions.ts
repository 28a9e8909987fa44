import { chmodSync, existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { withLock } from '../../base/fs/lock.ts';
import { makeStage, ownerlessStages } from '../../base/install/staging.ts';
import { logSwallowed } from '../../base/logger.ts';
import { commandIn, launchOf, pointCommand, readCommand } from './command.ts';
import { explain, UNCHANGED, updateError } from './errors.ts';
import { VERSIONS_FOLDER } from './installation.ts';
import { isRunning } from './running.ts';

const RECEIPT = 'receipt.json';
/** Two that ask at the same instant can both be refused, so each goes on asking for a moment. */
const LOCK_MS = 400;
const CHECK_MS = 60_000;

export interface Version {
  folder: string;
  version: string;
  /** The release folder that it came from. */
  address: string;
  /** The name of the folder that it replaced. */
  previous?: string;
}

/**
 * The versions that an installer and the updater keep beside the command. A folder is never moved or changed once it
 * is in use, since a running a3s loads its chunks from there for as long as it lives.
 */
export class Versions {
  readonly #installDir: string;
  readonly #folder: string;

  constructor(installDir: string) {
    this.#installDir = installDir;
    this.#folder = join(installDir, VERSIONS_FOLDER);
  }

  get current(): Version | undefined {
    const { folder } = readCommand(this.#installDir);
    return folder ? readReceipt(folder) : undefined;
  }

  get previous(): Version | undefined {
    const name = this.current?.previous;
    return name ? readReceipt(join(this.#folder, name)) : undefined;
  }

  /** Runs `job` while no other may change the versions, and clears away what is not needed before and after. */
  async changing<T>(job: () => Promise<T>): Promise<T> {
    const timeoutError = updateError(
      'locked',
      `Another update is running in ${this.#installDir}.`,
      'Wait for it to end.',
    );
    return withLock({ folder: this.#folder, name: 'lock', timeoutMs: LOCK_MS, timeoutError }, async () => {
      this.#prune();
      return job().finally(() => this.#prune());
    }).catch((error) => {
      throw explain(error, this.#installDir);
    });
  }

  /** Has `fill` make a new version's folder, and activates that. If either fails, nothing is left of it. */
  async add(next: Omit<Version, 'folder'>, fill: (folder: string) => Promise<void>): Promise<void> {
    const folder = makeStage(join(this.#folder, 'a3s'));
    try {
      await fill(folder);
      await this.activate({ ...next, folder });
    } catch (error) {
      if (readCommand(this.#installDir).folder !== folder) rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  }

  /** Checks that a version runs, and points the command at it. If the command then fails, it is pointed back. */
  async activate({ folder, version, address }: Version): Promise<void> {
    const command = commandIn(this.#installDir);
    const { folder: before, isForeign } = readCommand(this.#installDir);
    if (isForeign)
      throw updateError(
        'command_taken',
        `${command} is there already, and no a3s installer made it.`,
        `${UNCHANGED} Remove it, or set A3S_INSTALL_DIR to another folder.`,
      );
    await checkRuns(launchOf(folder), version);

    // To install a version again is to repair it, and keeps the way back.
    const previous = this.current?.version === version ? this.current.previous : before && basename(before);
    const receipt = JSON.stringify({ schemaVersion: 1, version, address, previous });
    writeAtomically(join(folder, RECEIPT), receipt, { mode: 0o600 });
    chmodSync(folder, statSync(this.#folder).mode & 0o755);
    pointCommand(folder);
    try {
      await checkRuns([command], version);
    } catch (error) {
      if (before && existsSync(before)) pointCommand(before);
      else rmSync(command);
      throw error;
    }
  }

  #prune(): void {
    const kept = [basename(readCommand(this.#installDir).folder ?? ''), this.current?.previous];
    for (const name of ownerlessStages(join(this.#folder, 'a3s'))) {
      const folder = join(this.#folder, name);
      try {
        if (!kept.includes(name) && !isRunning(launchOf(folder)[0])) rmSync(folder, { recursive: true, force: true });
      } catch (error) {
        // It only takes disk space, and the next update tries again.
        logSwallowed('remove an old version', error);
      }
    }
  }
}

export function readReceipt(folder: string): Version | undefined {
  try {
    const { schemaVersion, version, address, previous } = JSON.parse(readFileSync(join(folder, RECEIPT), 'utf8'));
    return schemaVersion === 1 ? { folder, version, address, previous } : undefined;
  } catch {
    return undefined;
  }
}

async function checkRuns([program, ...args]: [string, ...string[]], version: string): Promise<void> {
  const { execa } = await import('execa');
  // It is not trusted with the user's keys before it has shown what it is.
  const { PATH, HOME, SystemRoot, A3S_CACHE_HOME, XDG_CACHE_HOME, LD_LIBRARY_PATH } = process.env;
  const env = { PATH, HOME, SystemRoot, A3S_CACHE_HOME, XDG_CACHE_HOME, LD_LIBRARY_PATH };
  const options = { env, extendEnv: false, stdin: 'ignore', timeout: CHECK_MS, reject: false } as const;
  const { failed, stdout, stderr, shortMessage } = await execa(program, [...args, '--version'], options);
  if (!failed && stdout === version) return;
  const reason = failed ? stderr || shortMessage : `it calls itself ${JSON.stringify(stdout)}`;
  throw updateError('check_failed', `a3s ${version} does not run here: ${reason?.slice(0, 1000)}`, UNCHANGED);
}
