import { realpathSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import {
  type AgentConnection,
  type AgentContext,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type McpServer,
  PROTOCOL_VERSION,
  RequestError,
  type Stream,
} from '@agentclientprotocol/sdk';
import { reportIfInternal } from '../../runtime/base/diagnostics/index.ts';
import { ifExists } from '../../runtime/base/errors.ts';
import { swallow } from '../../runtime/base/logger.ts';
import { A3sError, type ErrorCode } from '../../runtime/index.ts';
import { Editor } from './editor.ts';
import type { EditorHost } from './host.ts';
import { Thread } from './thread.ts';

const PAGE_SIZE = 50;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;
const AUTH_REQUIRED = -32000;
const NOT_FOUND = -32002;
const RPC_CODES: Partial<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: INVALID_PARAMS,
  SESSION_NOT_FOUND: NOT_FOUND,
};

type OpenRequest = { cwd: string; mcpServers?: McpServer[]; sessionId?: string };

/** Serves the Agent Client Protocol to one editor. */
export class AcpServer {
  readonly #host: EditorHost;
  readonly #threads = new Map<string, Thread>();
  #capabilities: ClientCapabilities = {};

  constructor(host: EditorHost) {
    this.#host = host;
  }

  connect(stream: Stream): AgentConnection {
    const answer =
      <Context, Result>(handle: (context: Context) => Promise<Result>) =>
      (context: Context) =>
        handle(context).catch((error) => Promise.reject(this.#rpcError(error)));

    return agent({ name: 'a3s' })
      .onRequest('initialize', ({ params }) => this.#initialize(params.clientCapabilities))
      .onRequest('authenticate', () => ({}))
      .onRequest(
        'session/new',
        answer(async ({ params, client }) => {
          const thread = await this.#open(params, client);
          return { sessionId: thread.id, ...thread.greet() };
        }),
      )
      .onRequest(
        'session/load',
        answer(async ({ params, client }) => {
          const thread = await this.#open(params, client);
          await thread.replay();
          return thread.greet();
        }),
      )
      .onRequest(
        'session/resume',
        answer(async ({ params, client }) => (await this.#open(params, client)).greet()),
      )
      .onRequest(
        'session/list',
        answer(({ params }) => this.#list(params)),
      )
      .onRequest(
        'session/close',
        answer(async ({ params }) => {
          const thread = this.#thread(params);
          this.#threads.delete(thread.id);
          await thread.close();
        }),
      )
      .onRequest(
        'session/set_mode',
        answer(async ({ params }) => void (await this.#thread(params).choose('mode', params.modeId))),
      )
      .onRequest(
        'session/set_config_option',
        answer(async ({ params }) => this.#thread(params).choose(params.configId, String(params.value))),
      )
      .onRequest(
        'session/prompt',
        answer(async ({ params, signal }) => this.#thread(params).prompt(params.prompt, signal)),
      )
      .onNotification('session/cancel', ({ params }) => this.#threads.get(params.sessionId)?.cancel())
      .connect(stream);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#threads.values()].map((thread) => thread.close().catch(swallow('close a thread'))));
  }

  #initialize(capabilities: ClientCapabilities = {}): InitializeResponse {
    this.#capabilities = capabilities;
    return {
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: 'a3s', version: this.#host.version },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, embeddedContext: true },
        mcpCapabilities: { http: true, sse: true },
        sessionCapabilities: { list: {}, resume: {}, close: {} },
      },
      authMethods: capabilities.auth?.terminal
        ? [{ type: 'terminal', id: 'setup', name: 'Set up a model', args: ['--setup'] }]
        : [],
    };
  }

  /** An editor may load a session again that it has open. */
  async #open({ cwd, mcpServers = [], sessionId }: OpenRequest, client: AgentContext): Promise<Thread> {
    const folder = realFolder(cwd);
    let thread = sessionId === undefined ? undefined : this.#threads.get(sessionId);
    if (!thread) {
      const opened = await this.#host.open(folder, sessionId);
      thread = new Thread(opened, new Editor(client, this.#capabilities, opened.session.id, cwd));
      this.#threads.set(thread.id, thread);
    }
    await thread.addServers(mcpServers);
    return thread;
  }

  async #list({ cwd: given, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    if (cursor && !/^\d{1,9}$/.test(cursor))
      throw new A3sError('INVALID_ARGUMENT', 'That cursor is not from a3s.', 'List again without one.');
    const cwd = given ?? process.cwd();
    const start = Number(cursor ?? 0);
    const found = await this.#host.saved(realFolder(cwd), start, start + PAGE_SIZE + 1);
    return {
      sessions: found.slice(0, PAGE_SIZE).map(({ sessionId, prompt, mtime }) => ({
        sessionId,
        cwd,
        title: prompt || undefined,
        updatedAt: new Date(mtime).toISOString(),
      })),
      nextCursor: found.length > PAGE_SIZE ? String(start + PAGE_SIZE) : undefined,
    };
  }

  #thread({ sessionId }: { sessionId: string }): Thread {
    const thread = this.#threads.get(sessionId);
    if (thread) return thread;
    throw new A3sError('SESSION_NOT_FOUND', `Session ${sessionId} is not open.`, 'Load it first.');
  }

  #rpcError(error: unknown): RequestError {
    const { code, explanation } = reportIfInternal(error, "an editor's request");
    // An editor answers this code by offering the set-up. One that cannot run it would show an empty list.
    const offersSetup = code === 'MODEL_NOT_CONFIGURED' && this.#capabilities.auth?.terminal;
    return new RequestError(offersSetup ? AUTH_REQUIRED : (RPC_CODES[code] ?? INTERNAL_ERROR), explanation, { code });
  }
}

function realFolder(cwd: string): string {
  if (isAbsolute(cwd) && ifExists(() => statSync(cwd))?.isDirectory()) return realpathSync.native(cwd);
  throw new A3sError('INVALID_ARGUMENT', `cwd must be the absolute path of a folder, and ${cwd} is not.`);
}
