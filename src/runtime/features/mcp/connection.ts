import { pathToFileURL } from 'node:url';
import {
  Client,
  type ClientRequest,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  type Transport,
} from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import { ResultSchema } from '@modelcontextprotocol/core';
import manifest from '../../../../package.json' with { type: 'json' };
import { unlessAborted } from '../../base/async/deferred.ts';
import { MAX_TIMER_MS } from '../../base/async/timeout.ts';
import { swallow } from '../../base/logger.ts';
import { CALL_SECONDS, MAX_EXTENSIONS, MAX_MESSAGES_A_SECOND } from './limits.ts';
import type { ServerHost } from './server.ts';

const SUBSCRIBE_MS = 5000;

export interface RequestOptions {
  signal?: AbortSignal;
  seconds?: number;
  progress?(text: string): void;
  /** A called tool's. It may ask for some arguments to be repeated in headers. */
  inputSchema?: Record<string, unknown>;
}

/** One life of a server: from the handshake until it ends, for whatever reason. */
export class Connection {
  readonly client = new Client(
    { name: 'a3s', version: manifest.version },
    {
      capabilities: { roots: {}, elicitation: { form: {} } },
      jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
      logger: {},
    },
  );
  readonly #life = new AbortController();
  /** Withdraws the server's questions once no request is left that they could be about. */
  #busy = new AbortController();
  #transport: Transport | undefined;
  #requests = 0;
  #questions = 0;

  constructor(name: string, { root, ask }: ServerHost, onListChange: () => void) {
    this.client.setRequestHandler('roots/list', () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    this.client.setRequestHandler('elicitation/create', async ({ params }, { mcpReq }) => {
      if (!ask || params.mode === 'url' || this.#requests === 0) return { action: 'decline' };
      // Each question leaves a listener on its signal, so each gets its own.
      const signals = [mcpReq.signal, this.#busy.signal];
      this.#questions++;
      try {
        return await (await import('./elicitation.ts')).elicit(name, params, (...question) =>
          ask(...question, AbortSignal.any(signals)),
        );
      } finally {
        this.#questions--;
      }
    });
    this.client.fallbackNotificationHandler = async ({ method }) => {
      if (method.endsWith('/list_changed')) onListChange();
    };
  }

  /** Aborts, with the reason, when the connection ends. */
  get ended(): AbortSignal {
    return this.#life.signal;
  }

  readonly end = (reason: string): Promise<void> => {
    this.#life.abort(new Error(reason));
    return Promise.resolve(this.#transport?.close()).catch(swallow('close an MCP transport'));
  };

  /** `isStateless` is for revision 2026-07-28 and later, which have no `initialize`. */
  async open(transport: Transport, isStateless = false): Promise<void> {
    this.ended.throwIfAborted();
    await this.#transport?.close();
    this.#transport = transport;
    this.client.setVersionNegotiation({ mode: isStateless ? 'auto' : 'legacy' });
    let second = 0;
    let count = 0;
    transport.onmessage = () => {
      const now = Math.floor(performance.now() / 1000);
      count = now === second ? count + 1 : 1;
      second = now;
      if (count > MAX_MESSAGES_A_SECOND) this.end('It floods a3s with messages.');
    };
    await unlessAborted(this.ended, this.client.connect(transport, { timeout: MAX_TIMER_MS }));
    this.client.onerror = ({ message }) => {
      if (/^(SSE error|Maximum reconnection)/.test(message)) this.end('The connection was lost.');
    };
    if (this.#isStateless) await unlessAborted(this.ended, this.#listen());
  }

  get #isStateless(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  /** A stateless server tells of changes only to those who subscribe. */
  async #listen(): Promise<void> {
    const { tools, prompts, resources } = this.client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (Object.values(filter).some(Boolean))
      await this.client.listen(filter, { timeout: SUBSCRIBE_MS }).catch(swallow("subscribe to an MCP server's lists"));
  }

  /** Time that the user takes over a question does not count against the server. */
  async request(
    request: ClientRequest,
    { signal, seconds = CALL_SECONDS, progress, inputSchema }: RequestOptions = {},
  ): Promise<Record<string, unknown>> {
    signal?.throwIfAborted();
    const stop = new AbortController();
    const cancel = () => stop.abort(signal?.reason);
    const lastChance = Date.now() + seconds * 1000 * MAX_EXTENSIONS;
    const timer = setTimeout(() => {
      if (this.#questions > 0) timer.refresh();
      else stop.abort(new DOMException(`It did not answer in ${seconds} s.`, 'TimeoutError'));
    }, seconds * 1000);
    const onprogress = ({ message, progress: done, total }: { message?: string; progress: number; total?: number }) => {
      if (Date.now() < lastChance) timer.refresh();
      progress?.(`${message?.slice(0, 200) ?? [done, total ?? []].flat().join('/')}\n`);
    };
    signal?.addEventListener('abort', cancel);
    this.#requests++;
    try {
      const options = { signal: stop.signal, timeout: MAX_TIMER_MS, onprogress: progress && onprogress };
      if (request.method !== 'tools/call' || !this.#isStateless)
        return await this.client.request(request, ResultSchema, options);
      const toolDefinition = { name: request.params.name, inputSchema: { ...inputSchema, type: 'object' as const } };
      return await this.client.callTool(request.params, { ...options, toolDefinition });
    } catch (error) {
      throw stop.signal.reason ?? this.ended.reason ?? error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
      if (--this.#requests === 0) {
        this.#busy.abort();
        this.#busy = new AbortController();
      }
    }
  }
}

/** The server is alive, and said no. */
export const isAnswer = (error: unknown): boolean =>
  error instanceof ProtocolError || (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult);
export { UnauthorizedError } from '@modelcontextprotocol/client';
