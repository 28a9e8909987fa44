import { rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { A3sError, ifExists } from '../../base/errors.ts';
import { contains } from '../../base/fs/paths.ts';
import { logSwallowed } from '../../base/logger.ts';
import { Meter } from '../../base/process/meter.ts';
import type { Confinement } from '../../protocol/modes.ts';
import { findCause, type Hint, hintFor } from '../hints/explain.ts';
import { hiddenPath, privateTmpFile, unreadStartupFiles } from '../hints/hidden-paths.ts';
import { maskedSecret, unopenedSecret } from '../hints/masked-secrets.ts';
import type { Job } from '../launcher/job.ts';
import type { LaunchOptions } from '../launcher/launcher.ts';
import { removeWorkFolders } from '../mounts/cache-layers.ts';
import type { MountPlan } from '../mounts/mount-plan.ts';
import type { NetworkUse } from '../network/network.ts';
import { StartupGuard } from '../startup-guard.ts';
import { takeDeferredSetting } from '../workarounds/git-shim.ts';
import { SandboxPool, type ShellOptions } from './sandbox-pool.ts';

/** Linux takes at most 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 120 * 1024;

/** Python would hold back what a server or a prompt prints. Other commands do without, as a test can tell. */
const UNBUFFERED = 'export PYTHONUNBUFFERED=1; ';

const SHOWS_FILES = /^(cat|grep|rg|head|tail|git (log|diff|show)) [^;&|>\n]*(\| *(grep|head|tail) [^;&|>\n]*)?$/;

const LEAVES_PROCESSES = /(?<![&>|])&\s*($|\)|\s\w)|\b(nohup|setsid)\b/m;

/** A session's way to run commands: one launcher for each confinement, started on first use. */
export class Shell {
  /** Empty if the last command that could write was not sandboxed. */
  lastSandboxedCommand = '';
  /** What a feature adds to every command's environment. In `PATH`, `$PATH` stands for the usual one. */
  readonly variables: Record<string, string> = {};
  readonly #options: ShellOptions;
  readonly #pool: SandboxPool;
  readonly #started = new WeakMap<Job, { command: string; plan?: MountPlan; network?: NetworkUse }>();
  readonly #startup: StartupGuard;
  readonly #writers = new Set<Meter>();
  readonly #listeners = new Set<(meter: Meter) => void>();
  #mayHaveStragglers = false;
  usesBackground = false;
  #probe: Promise<A3sError | undefined> | undefined;

  constructor(options: ShellOptions) {
    this.#options = options;
    this.#startup = new StartupGuard(options.boundary, options.config.home.state);
    this.#pool = new SandboxPool(options, this);
  }

  /** What its commands may reach, for a program that is to have the same limits. */
  get limits(): Pick<ShellOptions, 'boundary' | 'mountPlanner'> {
    return this.#options;
  }

  /** Why there is no sandbox, if there is none. Starting one is the only test that can be believed. */
  sandboxProblem(confinement: Confinement): Promise<A3sError | undefined> {
    this.#probe ??= this.#pool.acquire(confinement).then(
      () => undefined,
      (error) => {
        this.#options.boundary.lacksSandbox = true;
        return A3sError.from(error);
      },
    );
    return this.#probe;
  }

  async start(
    command: string,
    confinement: Confinement,
    onOutput: (text: string) => void,
    options: LaunchOptions = {},
  ): Promise<Job> {
    if (command.includes('\0')) throw new A3sError('TOOL_FAILED', 'A command cannot contain a NUL character.');
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      throw new A3sError('TOOL_FAILED', 'The command is longer than 120 KiB.', 'Write it to a file and run that.');
    }
    const { sandbox, plan } = await this.#pool.acquireFor(command, confinement);
    const source = options.source ?? command;
    const network = options.service ? undefined : await sandbox.prepare?.(source, !options.withInput);
    if (confinement !== 'read') this.#startup.rearm(confinement === 'write', this.hasBackgroundWork);
    const leavesProcesses = LEAVES_PROCESSES.test(command);
    const preamble = (network?.preamble ?? '') + (options.withInput ? UNBUFFERED : '');
    const job = await sandbox.launcher.launch(preamble + command, onOutput, {
      ...options,
      leavesProcesses,
    });
    this.#started.set(job, { command: source, plan, network });
    if (network) job.finished.then(network.end);
    if (confinement === 'read' || options.service) return job;
    this.lastSandboxedCommand = confinement === 'write' ? command : '';
    this.#mayHaveStragglers ||= leavesProcesses;
    this.usesBackground ||= leavesProcesses || options.withInput === true;
    this.#writers.add(job.meter);
    job.finished.then(() => {
      this.#writers.delete(job.meter);
      this.#startup.enforce();
    });
    for (const listener of this.#listeners) listener(job.meter);
    return job;
  }

  /** Tells of each command that may write, those that are running first. Gives the way to stop. */
  watchWriters(listener: (meter: Meter) => void): () => void {
    for (const meter of this.#writers) listener(meter);
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Tells the same listeners of a custom or MCP tool that may write. */
  async asWriter<T>(args: unknown, run: () => Promise<T>): Promise<T> {
    const meter = Meter.forToolCall(args);
    for (const listener of this.#listeners) listener(meter);
    return run().finally(() => (meter.endedAt = Date.now()));
  }

  /** Whether a command may be changing files although no call is waiting for it. */
  get hasBackgroundWork(): boolean {
    return this.#writers.size > 0 || this.#mayHaveStragglers;
  }

  /** Says how the sandbox got in a job's way, if it did. */
  async explain(job: Job, output: string, failed: boolean): Promise<Hint | undefined> {
    const { command, plan, network } = this.#started.get(job) ?? {};
    const { boundary } = this.#options;
    if (command && !plan) return hintFor([privateTmpFile(command, boundary) ?? []].flat(), false);
    if (!command || !plan) return undefined;
    // What a command prints that only shows files, such as a log, is no complaint of its own.
    const isQuiet = !failed && (job.confinement === 'read' || SHOWS_FILES.test(command));
    const evidence = { command, output: isQuiet ? '' : output, failed, plan, platform: this.#pool.platform };
    const unopened = evidence.platform === 'darwin' ? unopenedSecret(evidence, boundary.tmp.session) : undefined;
    const mask = unopened ?? maskedSecret(evidence);
    if (mask?.grants) {
      this.#options.onSecretsMissed?.(command, mask.grants);
      mask.isAskedOnRerun =
        job.confinement === 'write' && !mask.grants.some((grant) => this.#options.network?.declined.has(grant));
    }
    const causes = [
      mask ?? [],
      this.#startup.takeCause(),
      job.confinement === 'write' ? takeDeferredSetting(boundary) : undefined,
      findCause(evidence) ?? hiddenPath(evidence, boundary) ?? unreadStartupFiles(evidence, boundary),
      isQuiet ? undefined : await network?.explain(evidence),
    ].flatMap((cause) => cause ?? []);
    return hintFor(causes, this.#options.network?.canAsk() ?? false);
  }

  /** Whether sandboxed commands are kept from changing a path. */
  isSealed(path: string): boolean {
    return this.#pool.sealed.some((each) => contains(each, path));
  }

  async close(): Promise<void> {
    await this.#pool.close();
    if (this.#mayHaveStragglers) this.#startup.enforce();
    const { tmp, toolchain } = this.#options.boundary;
    if (!tmp.exists) return;
    try {
      ifExists(() => rmdirSync(join(tmp.session, 'locked.d')));
      rmSync(tmp.session, { recursive: true, force: true, maxRetries: 2 });
      removeWorkFolders(toolchain?.caches ?? [], tmp.session);
    } catch (error) {
      // A command may have left something unremovable; the system clears its temporary folder in time.
      logSwallowed('remove the temporary folder', error);
    }
  }
}
