import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { identityOf, statOrNothing } from '../../base/fs/paths.ts';
import { PLATFORM, type Platform } from '../../base/platform.ts';
import { findBash } from '../../base/process/bash.ts';
import { expandSearchPath, findProgram } from '../../base/process/programs.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import { hidesAnything, writeMaskedCopies } from '../../permissions/secrets/masked-copies.ts';
import type { Confinement } from '../../protocol/modes.ts';
import { type Launch, Launcher } from '../launcher/launcher.ts';
import { PipePool } from '../launcher/pipes.ts';
import { exposedSockets } from '../mounts/bubblewrap.ts';
import { CacheLayers } from '../mounts/cache-layers.ts';
import type { MountPlan, MountPlanner } from '../mounts/mount-plan.ts';
import { openSandbox, type Sandbox, type SandboxHost } from '../sandbox.ts';
import { noSandbox } from '../unavailable.ts';
import { applyWorkarounds } from '../workarounds/workarounds.ts';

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

/** Git's housekeeping would try to replace the packs, which the sandbox guards. */
const NO_HOUSEKEEPING = { GIT_CONFIG_PARAMETERS: "'gc.auto=0' 'maintenance.auto=false'" };

export interface ShellOptions extends SandboxHost {
  boundary: Boundary;
  secrets: Secrets;
  mountPlanner: MountPlanner;
  /** The host's own variables. It chose each, so none is withheld for looking secret. */
  commandEnv?: Record<string, string>;
  /** A mask may have got in a command's way, and these grants would lift it. */
  onSecretsMissed?(command: string, grants: string[]): void;
  /** Whose way of starting commands to use. */
  platform?: Platform;
}

interface Activity {
  hasBackgroundWork: boolean;
  usesBackground: boolean;
  variables: Record<string, string>;
}

/** Keeps one sandbox for each confinement, started on first use and replaced when its mounts are out of date. */
export class SandboxPool {
  readonly #options: ShellOptions;
  readonly #activity: Activity;
  readonly platform: Platform;
  readonly #current = new Map<
    Confinement,
    { sandbox: Sandbox; plan?: MountPlan; guards: string[]; covers: string; sockets: string[] }
  >();
  readonly #all = new Set<Sandbox>();
  readonly #opening = new Mutex();
  readonly #caches = new CacheLayers();
  /** What the latest command that could write had no way to change. */
  sealed: string[] = [];

  constructor(options: ShellOptions, activity: Activity) {
    this.#options = options;
    this.#activity = activity;
    this.platform = options.platform ?? PLATFORM;
  }

  /** With the caches that a command needs in place. */
  async acquireFor(command: string, confinement: Confinement): Promise<{ sandbox: Sandbox; plan?: MountPlan }> {
    const stale = this.#caches.needsRemount(command, confinement) && this.#current.get(confinement);
    if (stale) stale.covers = '';
    const sandbox = await this.acquire(confinement);
    const plan = this.#current.get(confinement)?.plan;
    if (confinement !== 'none') await this.#caches.seed(command, this.#options.boundary, sandbox.launcher);
    return { sandbox, plan };
  }

  async close(): Promise<void> {
    await this.#opening.drained;
    await Promise.all([...this.#all].map((sandbox) => sandbox.close()));
  }

  acquire(confinement: Confinement): Promise<Sandbox> {
    return this.#opening.run(() => this.#refresh(confinement));
  }

  /**
   * A sandbox's mounts are fixed, so when a guarded path appears or is replaced, a new sandbox takes over.
   * That would cut later commands off from a running server, so then it happens only to hide a secret or a socket.
   */
  async #refresh(confinement: Confinement): Promise<Sandbox> {
    if (confinement !== 'none' && this.platform !== 'linux' && this.platform !== 'darwin')
      throw noSandbox('a3s has a sandbox only on Linux and macOS.', 'On Windows, WSL 2 gives it one.');
    const plan = confinement === 'none' ? undefined : await this.#options.mountPlanner.plan();
    const { pinned = [], readOnly = [], mounts = [], maskedCopies = [], locked = [] } = plan ?? {};
    const blanked = maskedCopies.map(({ path }) => path);
    if (maskedCopies.length > 0) writeMaskedCopies(maskedCopies, this.#options.boundary.tmp.session);
    const hidden = mounts.flatMap(({ kind, path }) => (kind === 'hidden' ? path : []));
    const guards = mountsOf([...pinned, ...readOnly]);
    const covers = [
      ...mountsOf([...hidden, ...blanked, ...locked]),
      ...mounts.map(({ kind, path }) => kind + path),
      JSON.stringify(this.#activity.variables),
      // What only a Seatbelt profile depends on.
      this.platform === 'darwin' && [this.#reachesHosts(confinement), ...maskedCopies.map(hidesAnything)],
    ].join('\n');
    const sockets = plan ? mountsOf(this.#hostSockets(plan)) : [];
    const isBusy = confinement === 'write' && this.#activity.hasBackgroundWork;
    let current = this.#current.get(confinement);
    if (
      !current?.sandbox.launcher.alive ||
      current.covers !== covers ||
      sockets.some((socket) => !current?.sockets.includes(socket)) ||
      (!isBusy && current.guards.join() !== guards.join())
    ) {
      if (current?.sandbox.launcher.idle && !isBusy && this.#all.delete(current.sandbox)) void current.sandbox.close();
      current = { sandbox: await this.#open(confinement, plan), plan, guards, covers, sockets };
      this.#all.add(current.sandbox);
      this.#current.set(confinement, current);
    }
    const mounted = new Set(current.guards);
    if (confinement === 'write')
      this.sealed = [...readOnly.filter((path) => mounted.has(mountsOf([path]).join())), ...blanked, ...locked];
    return current.sandbox;
  }

  #reachesHosts(confinement: Confinement): boolean {
    const { network } = this.#options;
    return confinement === 'write' && network !== undefined && (network.canAsk() || network.allowedHosts().length > 0);
  }

  /** On the host's network, the sockets of the sandbox's own servers cannot be told from the host's. */
  #hostSockets({ mounts }: MountPlan): string[] {
    const { config, boundary } = this.#options;
    return config.settings.sandbox?.network ? [] : exposedSockets(mounts, boundary.tmp.session);
  }

  async #open(confinement: Confinement, plan: MountPlan | undefined): Promise<Sandbox> {
    const { config, boundary, secrets, commandEnv } = this.#options;
    const { session, folder: temporary } = boundary.tmp;
    const folder = mkdtempSync(join(session, 'c'));
    const { shell, variables } = await boundary.loadToolchain();
    const inherited =
      shell.env === config.env
        ? undefined
        : (await import('./environment.ts')).inheritShell(shell, config.env, secrets, folder);
    const usual = { ...secrets.childEnvironment(plan !== undefined), ...inherited?.env };
    const added = secrets.childEnvironment(plan !== undefined, this.#activity.variables);
    if (added.PATH) added.PATH = expandSearchPath(added.PATH, usual);
    const env: Record<string, string> = {
      ...usual,
      ...added,
      ...UNATTENDED,
      ...(plan && { ...NO_HOUSEKEEPING, ...variables }),
      ...commandEnv,
    };
    if (commandEnv?.PATH) env.PATH = expandSearchPath(commandEnv.PATH, { ...usual, ...added });
    const bash = findBash(config.env, boundary.writable);
    const cwd = boundary.root;
    if (this.platform === 'win32')
      return bare(new (await import('../launcher/direct.ts')).DirectLauncher({ bash, cwd, env, folder }));

    const mkfifo = findProgram('mkfifo', config.env, boundary.writable);
    if (!mkfifo) throw new A3sError('TOOL_FAILED', 'mkfifo is not on PATH.', 'Install coreutils.');
    const pipes = new PipePool(folder, mkfifo);
    const { platform } = this;
    const base = { confinement, command: [bash], cwd, env, pipes, prelude: inherited?.prelude, platform };
    if (!plan) {
      const launcher = new Launcher(base);
      await launcher.ready;
      return bare(launcher);
    }
    const network = config.settings.sandbox?.network ?? false;
    const canWrite = confinement === 'write';
    const reachesHosts = this.#reachesHosts(confinement);
    const options = { canWrite, network, reachesHosts, session, temporary, channels: pipes.folder };
    const mounts = applyWorkarounds({ boundary, plan, env, folder: pipes.folder, canWrite, platform });
    const host = { ...this.#options, usesBackground: () => this.#activity.usesBackground };
    return this.#caches.open(plan, (overlays) =>
      openSandbox({ ...plan, mounts }, { ...options, overlays }, base, host),
    );
  }
}

const bare = (launcher: Launch): Sandbox => ({ launcher, close: () => launcher.close() });

/** A bind mount holds only for the inode that it was put on. */
function mountsOf(paths: string[]): string[] {
  return paths.flatMap((path) => {
    const stats = statOrNothing(path);
    return stats ? [`${path}:${identityOf(stats)}`] : [];
  });
}
