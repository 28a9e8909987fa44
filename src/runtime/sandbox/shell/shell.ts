import { mkdtempSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { contains, identityOf, statOrNothing } from '../../base/fs/paths.ts';
import { PLATFORM, type Platform } from '../../base/platform.ts';
import { findBash } from '../../base/process/bash.ts';
import { Meter } from '../../base/process/meter.ts';
import { findProgram } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import { installGitWrapper, writeStandIns } from '../../permissions/secrets/masked-copies.ts';
import type { Confinement } from '../../protocol/modes.ts';
import { findCause, type Hint, hintFor } from '../hints/explain.ts';
import { hiddenPath, privateTmpFile, unreadStartupFiles } from '../hints/hidden-paths.ts';
import { maskedSecret } from '../hints/masked-secrets.ts';
import type { Job } from '../launcher/job.ts';
import { type Launch, Launcher, type LaunchOptions } from '../launcher/launcher.ts';
import { PipePool } from '../launcher/pipes.ts';
import { exposedSockets } from '../mounts/bubblewrap.ts';
import { CacheLayers, removeWorkFolders } from '../mounts/cache-layers.ts';
import type { MountPlan, MountPlanner } from '../mounts/mount-plan.ts';
import type { NetworkUse } from '../network/network.ts';
import { openSandbox, type Sandbox, type SandboxHost } from '../sandbox.ts';
import { StartupGuard } from '../startup-guard.ts';
import { noSandbox } from '../unavailable.ts';
import { installGitShim, takeDeferredSetting } from '../workarounds/git-shim.ts';
import { huskyMounts } from '../workarounds/husky.ts';
import { nycVariables } from '../workarounds/nyc.ts';

/** Linux takes at most 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 120 * 1024;

/** Nothing may wait for an editor or a password. Pagers do not wait without a terminal. */
const UNATTENDED = {
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GIT_OPTIONAL_LOCKS: '0',
  DEBIAN_FRONTEND: 'noninteractive',
};

/** Python would hold back what a server or a prompt prints. Other commands do without, as a test can tell. */
const UNBUFFERED = 'export PYTHONUNBUFFERED=1; ';

const SHOWS_FILES = /^(cat|grep|rg|head|tail|git (log|diff|show)) [^;&|>\n]*(\| *(grep|head|tail) [^;&|>\n]*)?$/;

const LEAVES_PROCESSES = /(?<![&>|])&\s*($|\)|\s\w)|\b(nohup|setsid)\b/m;

/** Git's housekeeping would try to replace the packs, which the sandbox guards. */
const NO_HOUSEKEEPING = { GIT_CONFIG_PARAMETERS: "'gc.auto=0' 'maintenance.auto=false'" };

export interface ShellOptions extends SandboxHost {
  config: Config;
  boundary: Boundary;
  secrets: Secrets;
  mountPlanner: MountPlanner;
  /** A mask may have got in a command's way, and these grants would lift it. */
  onSecretsMissed?(command: string, grants: string[]): void;
  /** Whose way of starting commands to use. */
  platform?: Platform;
}

/** A session's way to run commands: one launcher for each confinement, started on first use. */
export class Shell {
  /** Empty if the last command that could write was not sandboxed. */
  lastSandboxedCommand = '';
  readonly #options: ShellOptions;
  readonly #platform: Platform;
  readonly #current = new Map<
    Confinement,
    { room: Sandbox; layout?: MountPlan; guards: string[]; covers: string; sockets: string[] }
  >();
  readonly #all = new Set<Sandbox>();
  readonly #started = new WeakMap<Job, { command: string; layout?: MountPlan; network?: NetworkUse }>();
  readonly #opening = new Mutex();
  readonly #caches = new CacheLayers();
  readonly #startup: StartupGuard;
  /** What the latest command that could write had no way to change. */
  #sealed: string[] = [];
  readonly #writers = new Set<Meter>();
  readonly #listeners = new Set<(meter: Meter) => void>();
  #mayHaveStragglers = false;
  #usesBackground = false;
  #probe: Promise<A3sError | undefined> | undefined;

  constructor(options: ShellOptions) {
    this.#options = options;
    this.#startup = new StartupGuard(options.boundary, options.config.home.state);
    this.#platform = options.platform ?? PLATFORM;
  }

  /** Why there is no sandbox, if there is none. Starting one is the only test that can be believed. */
  sandboxProblem(confinement: Confinement): Promise<A3sError | undefined> {
    this.#probe ??= this.#room(confinement).then(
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
    const stale = this.#caches.needsRemount(command, confinement) && this.#current.get(confinement);
    if (stale) stale.covers = '';
    const room = await this.#room(confinement);
    const layout = this.#current.get(confinement)?.layout;
    if (confinement !== 'none') await this.#caches.seed(command, this.#options.boundary, room.launcher);
    const source = options.source ?? command;
    const network = options.service ? undefined : await room.prepare?.(source, !options.withInput);
    if (confinement !== 'read') this.#startup.rearm(confinement === 'write', this.hasBackgroundWork);
    const leavesProcesses = LEAVES_PROCESSES.test(command);
    const preamble = (network?.preamble ?? '') + (options.withInput ? UNBUFFERED : '');
    const job = await room.launcher.launch(preamble + command, onOutput, {
      ...options,
      leavesProcesses,
    });
    this.#started.set(job, { command: source, layout, network });
    if (network) job.finished.then(network.end);
    if (confinement === 'read' || options.service) return job;
    this.lastSandboxedCommand = confinement === 'write' ? command : '';
    this.#mayHaveStragglers ||= leavesProcesses;
    this.#usesBackground ||= leavesProcesses || options.withInput === true;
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
    const { command, layout, network } = this.#started.get(job) ?? {};
    const { boundary } = this.#options;
    if (command && !layout) return hintFor([privateTmpFile(command, boundary) ?? []].flat(), false);
    // What a command prints that only shows files, such as a log, is no complaint of its own.
    if (!command || !layout) return undefined;
    const isQuiet = !failed && (job.confinement === 'read' || SHOWS_FILES.test(command));
    const evidence = { command, output: isQuiet ? '' : output, failed, layout, platform: this.#platform };
    const mask = maskedSecret(evidence);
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
    return this.#sealed.some((each) => contains(each, path));
  }

  async close(): Promise<void> {
    await this.#opening.drained;
    await Promise.all([...this.#all].map((room) => room.close()));
    if (this.#mayHaveStragglers) this.#startup.enforce();
    const { tmp, toolchain } = this.#options.boundary;
    if (!tmp.exists) return;
    try {
      ifExists(() => rmdirSync(join(tmp.session, 'locked.d')));
      rmSync(tmp.session, { recursive: true, force: true, maxRetries: 2 });
      removeWorkFolders(toolchain?.caches ?? [], tmp.session);
    } catch {
      // A command may have left something unremovable; the system clears its temporary folder in time.
    }
  }

  #room(confinement: Confinement): Promise<Sandbox> {
    return this.#opening.run(() => this.#currentRoom(confinement));
  }

  /**
   * A sandbox's mounts are fixed, so when a guarded path appears or is replaced, a new sandbox takes over.
   * That would cut later commands off from a running server, so then it happens only to hide a secret or a socket.
   */
  async #currentRoom(confinement: Confinement): Promise<Sandbox> {
    if (confinement !== 'none' && this.#platform !== 'linux' && this.#platform !== 'darwin')
      throw noSandbox('a3s has a sandbox only on Linux and macOS.', 'On Windows, WSL 2 gives it one.');
    const layout = confinement === 'none' ? undefined : await this.#options.mountPlanner.survey();
    const { pinned = [], readOnly = [], mounts = [], standIns = [], locked = [] } = layout ?? {};
    const blanked = standIns.map(({ path }) => path);
    if (standIns.length > 0) writeStandIns(standIns, this.#options.boundary.tmp.session);
    const hidden = mounts.flatMap(({ kind, path }) => (kind === 'hidden' ? path : []));
    const [guards, covers] = [
      mountsOf([...pinned, ...readOnly]),
      [...mountsOf([...hidden, ...blanked, ...locked]), ...mounts.map(({ kind, path }) => kind + path)].join('\n'),
    ];
    const sockets = layout ? mountsOf(this.#hostSockets(layout)) : [];
    const isBusy = confinement === 'write' && this.hasBackgroundWork;
    let current = this.#current.get(confinement);
    if (
      !current?.room.launcher.alive ||
      current.covers !== covers ||
      sockets.some((socket) => !current?.sockets.includes(socket)) ||
      (!isBusy && current.guards.join() !== guards.join())
    ) {
      if (current?.room.launcher.idle && !isBusy && this.#all.delete(current.room)) void current.room.close();
      current = { room: await this.#open(confinement, layout), layout, guards, covers, sockets };
      this.#all.add(current.room);
      this.#current.set(confinement, current);
    }
    const mounted = new Set(current.guards);
    if (confinement === 'write')
      this.#sealed = [...readOnly.filter((path) => mounted.has(mountsOf([path]).join())), ...blanked, ...locked];
    return current.room;
  }

  /** On the host's network, the sockets of the sandbox's own servers cannot be told from the host's. */
  #hostSockets({ mounts }: MountPlan): string[] {
    const { config, boundary } = this.#options;
    return config.settings.sandbox?.network ? [] : exposedSockets(mounts, boundary.tmp.session);
  }

  async #open(confinement: Confinement, layout: MountPlan | undefined): Promise<Sandbox> {
    const { config, boundary, secrets } = this.#options;
    const { session, folder: temporary } = boundary.tmp;
    const folder = mkdtempSync(join(session, 'c'));
    const { shell, variables } = await boundary.loadToolchain();
    const inherited =
      shell.env === config.env
        ? undefined
        : (await import('./environment.ts')).inheritShell(shell, config.env, secrets, folder);
    const env: Record<string, string> = {
      ...secrets.childEnvironment(layout !== undefined),
      ...inherited?.env,
      ...UNATTENDED,
      ...(layout && { ...NO_HOUSEKEEPING, ...variables }),
    };
    const [bash, cwd] = [findBash(config.env, boundary.writable), boundary.root];
    if (this.#platform === 'win32')
      return bare(new (await import('../launcher/direct.ts')).DirectLauncher({ bash, cwd, env, folder }));

    const mkfifo = findProgram('mkfifo', config.env, boundary.writable);
    if (!mkfifo) throw new A3sError('TOOL_FAILED', 'mkfifo is not on PATH.', 'Install coreutils.');
    const pipes = new PipePool(folder, mkfifo);
    const base = {
      confinement,
      command: [bash],
      cwd,
      env,
      pipes,
      prelude: inherited?.prelude,
      platform: this.#platform,
    };
    if (!layout) {
      const launcher = new Launcher(base);
      await launcher.ready;
      return bare(launcher);
    }
    Object.assign(env, installGitShim(boundary, env, pipes.folder), nycVariables(boundary, pipes.folder));
    if (layout.standIns.length > 0 && this.#platform === 'linux') base.env = installGitWrapper(env, pipes.folder);
    const network = config.settings.sandbox?.network ?? false;
    const options = {
      canWrite: confinement === 'write',
      network,
      session,
      temporary,
      channels: pipes.folder,
    };
    const mounts = [...layout.mounts, ...(options.canWrite ? huskyMounts(boundary) : [])];
    return this.#caches.open(layout, (overlays) =>
      openSandbox(
        { ...layout, mounts },
        { ...options, overlays },
        base,
        config,
        this.#options,
        () => this.#usesBackground,
      ),
    );
  }
}

const bare = (launcher: Launch): Sandbox => ({ launcher, close: () => launcher.close() });

/** A mount holds only for the very file that it was put on. */
function mountsOf(paths: string[]): string[] {
  return paths.flatMap((path) => {
    const stats = statOrNothing(path);
    return stats ? [`${path}:${identityOf(stats)}`] : [];
  });
}
