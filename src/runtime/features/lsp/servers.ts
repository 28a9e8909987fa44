import type { Diagnostic } from 'vscode-languageserver-types';
import { unlessAborted } from '../../base/async/deferred.ts';
import { Mutex } from '../../base/async/mutex.ts';
import { Deadline } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import { logSwallowed, swallow } from '../../base/logger.ts';
import { slashed } from '../../base/platform.ts';
import { findProgram, quote } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import type { PolicyState } from '../../permissions/policy/decision.ts';
import { runsUnasked } from '../../protocol/modes.ts';
import type { Shell } from '../../sandbox/shell/shell.ts';
import type { WorkspaceWatcher } from '../../workspace/watcher.ts';
import { extensionOf, type ServerKind, serverKinds } from './catalog.ts';
import type { LanguageClient } from './client.ts';
import { hasServerFor, searchPath } from './installed.ts';

const REQUEST_TIMEOUT_MS = 60_000;
/** An edit waits this long for diagnostics. A server that misses it twice is no longer waited for. */
const EDIT_TIMEOUT_MS = 5000;
const MAX_MISSES = 2;
const RETRY_MS = 30_000;
const ERROR = 1;

// A subagent in a worktree has a tool context, and so servers, of its own.
declare module '../../agent/tool.ts' {
  interface ToolContext {
    languages: LanguageServers;
  }
}

export interface ServerOptions {
  state: PolicyState;
  config: Config;
  boundary: Boundary;
  shell: Shell;
  watcher: WorkspaceWatcher;
}

interface ServerState {
  client?: Promise<LanguageClient>;
  startedAt: number;
  misses: number;
  queue: Mutex;
}

/** The user's installed language servers, each started on first use, in the read-only sandbox. */
export class LanguageServers {
  readonly kinds: ServerKind[];
  readonly #options: ServerOptions;
  readonly #servers = new Map<ServerKind, ServerState>();
  #isAvailable: boolean | undefined;

  constructor(options: ServerOptions) {
    this.kinds = serverKinds(options.config.settings.lsp);
    this.#options = options;
  }

  /** Whether a server is installed for one of the workspace's languages. */
  get isAvailable(): boolean {
    this.#isAvailable ??= hasServerFor(this.#options.boundary.root, this.kinds, this.#options.config);
    return this.#isAvailable;
  }

  kindFor(path: string): ServerKind | undefined {
    return this.kinds.find(({ extensions }) => extensions.includes(extensionOf(path)));
  }

  /** Gives `work` the server for a file, alone, and for a bounded time. */
  async use<T>(
    path: string,
    signal: AbortSignal,
    work: (client: LanguageClient, signal: AbortSignal) => Promise<T>,
    timeout = REQUEST_TIMEOUT_MS,
  ): Promise<T> {
    const kind = this.kindFor(path);
    if (!kind)
      throw new A3sError('TOOL_FAILED', `No language server is known for .${extensionOf(path)} files.`, 'Use grep.');
    const server = this.#servers.get(kind) ?? { startedAt: 0, misses: 0, queue: new Mutex() };
    this.#servers.set(kind, server);

    const deadline = new Deadline(timeout, signal, () => {
      server.misses++;
      return new A3sError('TOOL_FAILED', `The ${kind.name} language server did not answer in ${timeout / 1000} s.`);
    });
    const limit = deadline.signal;
    const ask = async () => {
      const client = await this.#clientIn(server, kind);
      await this.#options.watcher.refresh();
      return work(client, limit);
    };
    // Neither waiting for the server, nor a server that never answers, holds anyone past the limit.
    const queued = server.queue.run(() => (limit.aborted ? Promise.reject(limit.reason) : unlessAborted(limit, ask())));
    return unlessAborted(limit, queued).finally(() => deadline.clear());
  }

  /**
   * The errors that a file's new text causes, in it and in `neighbours`, by path. With no server to ask,
   * or no answer in time, there are none.
   */
  async introducedErrors(
    path: string,
    before: string | undefined,
    after: string,
    neighbours: Map<string, string>,
    signal: AbortSignal,
  ): Promise<[string, Diagnostic][]> {
    const kind = this.kindFor(path);
    if (!kind || (this.#servers.get(kind)?.misses ?? 0) >= MAX_MISSES) return [];
    const compare = async (client: LanguageClient, limit: AbortSignal) => {
      const errorsWith = async (text: string) => {
        const found: [string, Diagnostic][] = [];
        for (const [file, content] of [[path, text] as const, ...(before === undefined ? [] : neighbours)]) {
          for (const each of await client.diagnostics(file, content, limit))
            if ((each.severity ?? ERROR) === ERROR) found.push([file, each]);
        }
        return found;
      };
      // Lines move, so errors are told apart by their words and counted.
      const keyOf = ([file, error]: [string, Diagnostic]) => `${file} ${messageOf(error)}`;
      const known = (before === undefined ? [] : await errorsWith(before)).map(keyOf);
      return (await errorsWith(after)).filter((error) => {
        const at = known.indexOf(keyOf(error));
        if (at >= 0) known.splice(at, 1);
        return at < 0;
      });
    };
    return this.use(path, signal, compare, EDIT_TIMEOUT_MS).catch(
      (error) => logSwallowed('get diagnostics after an edit', error) ?? [],
    );
  }

  async #clientIn(server: ServerState, kind: ServerKind): Promise<LanguageClient> {
    const running = await server.client?.catch(() => undefined);
    if (running?.alive) return running;
    // A server that has just failed to start is not tried again for every edit.
    if (server.client && !running && Date.now() - server.startedAt < RETRY_MS) return server.client;
    server.startedAt = Date.now();
    server.client = this.#start(kind);
    return server.client;
  }

  async #start(kind: ServerKind): Promise<LanguageClient> {
    const { state, config, boundary, shell, watcher } = this.#options;
    // A server runs a project's plugins and build scripts, so it gets no more trust than a command does.
    const confinement = state.sandboxOff ? 'none' : 'read';
    if (state.sandboxOff && state.mode !== 'auto')
      throw new A3sError('TOOL_FAILED', 'With the sandbox off, language servers run only in auto mode.');
    const PATH = searchPath(boundary.root, config);
    // The workspace's own programs run unasked only where its commands would, or where the config names them.
    const mayBeLocal = runsUnasked(state.mode) || config.settings.lsp?.[kind.name]?.command;
    const installed = kind.commands.flatMap(([name = '', ...args]) => {
      const program = findProgram(name, { PATH }, mayBeLocal ? [] : boundary.writable);
      return program ? [[slashed(program), ...args]] : [];
    });
    const problem = installed.length > 0 && confinement === 'read' && (await shell.sandboxProblem('read'));
    if (problem) throw problem;

    for (const command of installed) {
      const { LanguageClient } = await import('./client.ts');
      const launch = (onOutput: (text: string) => void) =>
        shell.start(`exec ${command.map(quote).join(' ')} 2>/dev/null`, confinement, onOutput, {
          withInput: true,
          service: true,
        });
      const client = await LanguageClient.start(kind, boundary.root, launch).catch(
        swallow(`start the ${kind.name} language server`),
      );
      if (!client) continue;
      watcher.onPath((path) => client.alive && !slashed(path).includes('/.git/') && client.changed.add(path));
      return client;
    }
    const names = kind.commands.map(([name]) => name).join(', ');
    throw new A3sError(
      'TOOL_FAILED',
      `No ${kind.name} language server ${installed.length > 0 ? 'would start' : 'is installed'} (${names}).`,
      'Use grep, or ask the user to install one.',
    );
  }
}

const messageOf = ({ message }: Diagnostic): string => (typeof message === 'string' ? message : message.value);

export function describeDiagnostic(name: string, diagnostic: Diagnostic): string {
  const { start } = diagnostic.range;
  const { severity = ERROR } = diagnostic;
  return `${name}:${start.line + 1}:${start.character + 1} ${severity === ERROR ? 'error' : 'warning'}: ${messageOf(diagnostic)}`;
}
