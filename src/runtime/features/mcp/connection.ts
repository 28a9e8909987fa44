import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  type ClientRequest,
  ElicitRequestSchema,
  ListRootsRequestSchema,
  McpError,
  ResultSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/cfworker';
import manifest from '../../../../package.json' with { type: 'json' };
import { unlessAborted } from '../../base/async/deferred.ts';
import { MAX_TIMER_MS } from '../../base/async/timeout.ts';
import { swallow } from '../../base/logger.ts';
import { CALL_SECONDS, MAX_EXTENSIONS, MAX_MESSAGES_A_SECOND } from './limits.ts';
import type { ServerHost } from './server.ts';

export interface RequestOptions {
  signal?: AbortSignal;
  seconds?: number;
  progress?(text: string): void;
}

/** One life of a server: from the handshake until it ends, for whatever reason. */
export class Connection {
  readonly client = new Client(
    { name: 'a3s', version: manifest.version },
    { capabilities: { roots: {}, elicitation: { form: {} } }, jsonSchemaValidator: new CfWorkerJsonSchemaValidator() },
  );
  readonly #life = new AbortController();
  /** Withdraws the server's questions once no request is left that they could be about. */
  #busy = new AbortController();
  #transport: Transport | undefined;
  #requests = 0;
  #questions = 0;

  constructor(name: string, { root, ask }: ServerHost, onListChange: () => void) {
    this.client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    this.client.setRequestHandler(ElicitRequestSchema, async ({ params }, extra) => {
      if (!ask || params.mode === 'url' || this.#requests === 0) return { action: 'decline' };
      // Each question leaves a listener on its signal, so each gets its own.
      const signals = [extra.signal, this.#busy.signal];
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

  async open(transport: Transport): Promise<void> {
    this.ended.throwIfAborted();
    await this.#transport?.close();
    this.#transport = transport;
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
  }

  /** Time that the user takes over a question does not count against the server. */
  async request(
    request: ClientRequest,
    { signal, seconds = CALL_SECONDS, progress }: RequestOptions = {},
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
      return await this.client.request(request, ResultSchema, {
        signal: stop.signal,
        timeout: MAX_TIMER_MS,
        onprogress: progress && onprogress,
      });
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
export const isAnswer = (error: unknown): boolean => error instanceof McpError;
export { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
