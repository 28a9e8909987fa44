import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientRequest } from '@modelcontextprotocol/client';
import { clip } from '../../agent/output/truncate.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { hideCredentialsIn } from '../../base/diagnostics/redact.ts';
import { A3sError } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import { swallow } from '../../base/logger.ts';
import type { LoginOptions } from '../../base/net/oauth-callback.ts';
import { plural } from '../../base/strings.ts';
import { redactIn, type Secrets, secretValuesIn } from '../../config/secrets.ts';
import type { Catalogue } from './catalogue.ts';
import type { Connection, RequestOptions } from './connection.ts';
import { type Declaration, findSettingsProblem, hasOwnKey } from './declaration.ts';
import { handshake, statusOf } from './handshake.ts';
import { CALL_SECONDS, STARTUP_SECONDS } from './limits.ts';
import { prefixOf } from './names.ts';
import { TokenFile } from './tokens.ts';

const LIST_CHANGE_DELAY_MS = 200;

export interface ServerHost {
  root: string;
  home: Home;
  secrets: Secrets;
  env: Record<string, string>;
  ask?(question: string, options: string[], freeText: boolean, signal: AbortSignal): Promise<string | undefined>;
  /** The tools that no wildcard rule allows. */
  needsOwnRule?: RegExp;
  onChange?(server: McpServer): void;
}

export interface McpStatus {
  name: string;
  state: 'idle' | 'starting' | 'ready' | 'failed' | 'needs-login' | 'disabled' | 'untrusted';
  /** The state in words: what it offers, or what went wrong. */
  summary: string;
  isRemote: boolean;
  tools: string[];
}

/** A server by its name, over any number of connections. One that was lost comes back with the next request. */
export class McpServer {
  readonly name: string;
  readonly prefix: string;
  readonly agent: string | undefined;
  /** False if no attempt to connect could help. */
  readonly isUsable: boolean;
  /** The last that was read. It outlives a connection, so that the model's tools do not come and go. */
  catalogue: Catalogue | undefined;
  readonly #declared: Declaration;
  readonly #host: ServerHost;
  readonly #file: TokenFile;
  readonly #closed = new AbortController();
  #state: McpStatus['state'] = 'idle';
  #problem: string | undefined;
  #connection: Connection | undefined;
  #opening: Promise<Connection> | undefined;
  #isStale = false;
  #refreshing: Promise<void> | undefined;

  constructor(declared: Declaration, host: ServerHost) {
    const { name, settings, agent, problem, isUntrusted } = declared;
    this.name = name;
    this.prefix = prefixOf(name);
    this.agent = agent;
    this.#declared = declared;
    this.#host = host;
    this.#file = new TokenFile(host.home, name, settings.url);
    hideCredentialsIn(settings);
    const fault = problem ?? findSettingsProblem(settings, host.secrets);
    if (isUntrusted) {
      this.#state = 'untrusted';
      this.#problem = 'Start a new `a3s code` to review it, or pass --trust.';
    } else if (settings.enabled === false) this.#state = 'disabled';
    else if (fault) {
      this.#state = 'failed';
      this.#problem = fault;
    }
    this.isUsable = this.#state === 'idle';
  }

  needsOwnRule(tool: string): boolean {
    return this.#host.needsOwnRule?.test(tool) ?? false;
  }

  get settings(): Declaration['settings'] {
    return this.#declared.settings;
  }

  get isReady(): boolean {
    return this.#state === 'ready' && this.#opening !== undefined;
  }

  get status(): McpStatus {
    const { tools: all = [], prompts = [], resources = [], remarks = [] } = this.catalogue ?? {};
    const tools = all.filter((tool) => !tool.readsResources).map(({ id }) => id);
    const counts = [
      plural(tools.length, 'tool'),
      plural(prompts.length, 'prompt'),
      plural(resources.length, 'resource'),
    ];
    const state = this.#state;
    const words =
      state === 'ready' ? [`ready, ${counts.join(', ')}`, ...remarks] : [state.replace('-', ' '), this.#problem];
    const summary = this.#redact(words.filter(Boolean).join('. ').replaceAll('.. ', '. '));
    return { name: this.name, state, summary, isRemote: Boolean(this.#declared.settings.url), tools };
  }

  /** Starts it if it never was. Resolves once it is up or has failed. */
  async settle(): Promise<void> {
    await (this.#state === 'idle' ? this.connect() : this.#opening)?.catch(() => {});
  }

  async connect(): Promise<Connection> {
    if (!this.isUsable) throw this.#failure(this.status.summary);
    this.#opening ??= this.#open();
    return this.#opening;
  }

  async reconnect(): Promise<void> {
    await this.#disconnect('It was reconnected.');
    await this.connect();
  }

  async request(
    request: ClientRequest,
    options: RequestOptions = {},
    mayRetry = true,
  ): Promise<Record<string, unknown>> {
    const { signal = this.#closed.signal } = options;
    const connection = await unlessAborted(signal, this.connect());
    try {
      const seconds = this.#declared.settings.toolTimeoutSecs || CALL_SECONDS;
      const result = await connection.request(request, { ...options, seconds });
      // The model's next step should see what this one added.
      if (this.#isStale) await unlessAborted(signal, this.#refreshing ?? Promise.resolve());
      return this.#redact(result);
    } catch (error) {
      const { isAnswer } = await import('./connection.ts');
      if (signal.aborted || (error as Error).name === 'TimeoutError') throw error;
      if (isAnswer(error)) throw this.#failure(describe(error));
      const failure = await this.#fail(connection, error);
      // Only a request that was refused for its lapsed session is known not to have run.
      if (mayRetry && statusOf(error) === 404) return this.request(request, options, false);
      throw failure;
    }
  }

  async login(options: LoginOptions): Promise<void> {
    const { settings } = this.#declared;
    if (!settings.url) throw this.#failure('It is not reached by an address, so it has no login.');
    const signal = AbortSignal.any([this.#closed.signal, ...(options.signal ? [options.signal] : [])]);
    // Its refusal says where to log in, and for what.
    await unlessAborted(signal, this.settle());
    if (!this.isUsable) throw this.#failure(this.status.summary);
    const { logIn } = await import('./login.ts');
    await logIn({ settings, file: this.#file, env: this.#host.env }, { ...options, signal }).catch((error) => {
      throw this.#failure(`The login failed. ${describe(error)}`);
    });
    await this.reconnect();
  }

  async logout(): Promise<void> {
    await this.#disconnect('You logged out.');
    this.#file.remove();
    if (this.isUsable) this.#become('idle');
  }

  close(): Promise<void> {
    this.#closed.abort(new Error('It was stopped.'));
    return this.#disconnect('It was stopped.');
  }

  async #disconnect(reason: string): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    this.#opening = undefined;
    await connection?.end(reason);
  }

  async #open(): Promise<Connection> {
    this.#become('starting');
    const [{ Connection }, { readCatalogue }] = await Promise.all([
      import('./connection.ts'),
      import('./catalogue.ts'),
    ]);
    this.#closed.signal.throwIfAborted();
    const connection: Connection = new Connection(this.name, this.#host, () => this.#refresh(connection));
    this.#connection?.end('It was reconnected.');
    this.#connection = connection;
    const seconds = this.#declared.settings.startupTimeoutSecs || STARTUP_SECONDS;
    const timer = setTimeout(() => connection.end(`It did not start in ${seconds} s.`), seconds * 1000);
    try {
      await handshake(connection, this.#declared, this.#host, this.#file);
      this.catalogue = await readCatalogue(this.name, connection);
      connection.ended.throwIfAborted();
      connection.ended.addEventListener('abort', () => this.#fail(connection, connection.ended.reason));
      this.#become('ready');
      return connection;
    } catch (error) {
      throw await this.#fail(connection, connection.ended.reason ?? error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Debounced: a burst of changes costs one request. */
  #refresh(connection: Connection): void {
    if (this.#isStale) return;
    this.#isStale = true;
    this.#refreshing = (async () => {
      await Promise.allSettled([this.#refreshing, this.#opening, sleep(LIST_CHANGE_DELAY_MS)]);
      this.#isStale = false;
      this.catalogue = await (await import('./catalogue.ts')).readCatalogue(this.name, connection);
      this.#host.onChange?.(this);
      // On a failure the last list stands, and a lost connection reports itself.
    })().catch(swallow("refresh an MCP server's lists"));
  }

  async #fail(connection: Connection, error: unknown): Promise<A3sError> {
    const isCurrent = connection === this.#connection;
    const ending = isCurrent ? this.#disconnect(describe(error)) : undefined;
    const { UnauthorizedError } = await import('./connection.ts');
    const isRefused = error instanceof UnauthorizedError || [401, 403].includes(statusOf(error));
    const needsLogin = isRefused && !hasOwnKey(this.#declared.settings);
    const problem = needsLogin ? `Run /mcp login ${this.name}, or \`a3s mcp login ${this.name}\`.` : describe(error);
    if (isCurrent && !this.#opening) this.#become(needsLogin ? 'needs-login' : 'failed', problem);
    await ending;
    return needsLogin
      ? this.#failure('It needs a login.', problem)
      : this.#failure(problem, 'The next use connects again; /mcp shows its state.');
  }

  #become(state: McpStatus['state'], problem?: string): void {
    this.#state = state;
    this.#problem = problem;
    this.#host.onChange?.(this);
  }

  /** A server may echo the key that it was given, as in an error. */
  #redact<T>(value: T): T {
    const { env, headers } = this.settings;
    return this.#host.secrets.redactAll(redactIn(secretValuesIn({ ...env, ...headers }), value));
  }

  #failure(problem: string, next?: string): A3sError {
    return new A3sError('MCP_FAILED', this.#redact(`MCP server ${this.name}: ${problem}`), next);
  }
}

function describe(error: unknown): string {
  const { message, cause } = error as Error;
  return clip(cause instanceof Error ? `${message}: ${cause.message}` : String(message), 1500);
}
