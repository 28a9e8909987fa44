import { EventEmitter, on } from 'node:events';
import { PassThrough, Writable } from 'node:stream';
import { createMessageConnection, type MessageConnection } from 'vscode-jsonrpc/node';
import type { Diagnostic } from 'vscode-languageserver-types';
import { statOrNothing } from '../../base/fs/paths.ts';
import type { Job } from '../../sandbox/launcher/job.ts';
import { languageIdOf, type ServerKind } from './catalog.ts';
import { pathOf, uriOf } from './uri.ts';

const MAX_OPEN_DOCUMENTS = 20;
const FILE_EVENTS = { created: 1, changed: 2, deleted: 3 };

const CAPABILITIES = {
  workspace: { configuration: true, didChangeWatchedFiles: { dynamicRegistration: true } },
  textDocument: {
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    publishDiagnostics: { versionSupport: true },
    diagnostic: {},
  },
};

/** One running language server. */
export class LanguageClient {
  /** Paths that may have changed on disk since the server was last told. */
  readonly changed = new Set<string>();
  readonly #kind: ServerKind;
  readonly #connection: MessageConnection;
  readonly #documents = new Set<string>();
  readonly #published = new EventEmitter();
  #pullsDiagnostics = false;
  #version = 0;
  #alive = true;

  private constructor(kind: ServerKind, job: Job, output: PassThrough) {
    const input = new Writable({ write: (chunk, _, done) => done(void job.write(chunk)) });
    this.#kind = kind;
    this.#connection = createMessageConnection(output, input);
    this.#connection.onNotification(
      'textDocument/publishDiagnostics',
      (report) => void this.#published.emit(pathOf(report.uri), report),
    );
    this.#connection.onRequest((method, params) =>
      method === 'workspace/configuration' ? (params as { items: unknown[] }).items.map(() => null) : null,
    );
    this.#connection.listen();
    job.finished.then(() => {
      this.#alive = false;
      this.#connection.dispose();
    });
  }

  static async start(
    kind: ServerKind,
    root: string,
    launch: (onOutput: (text: string) => void) => Promise<Job>,
  ): Promise<LanguageClient> {
    const output = new PassThrough();
    const client = new LanguageClient(kind, await launch((text) => output.write(text)), output);
    const workspaceFolders = [{ uri: uriOf(root), name: 'workspace' }];
    const { capabilities } = await client.#connection.sendRequest<{ capabilities: { diagnosticProvider?: unknown } }>(
      'initialize',
      {
        processId: null,
        rootUri: uriOf(root),
        workspaceFolders,
        capabilities: CAPABILITIES,
      },
    );
    client.#pullsDiagnostics = Boolean(capabilities.diagnosticProvider);
    await client.#connection.sendNotification('initialized', {});
    return client;
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** Shows the server a file with this text, and then asks it something. */
  async request<T>(path: string, text: string, method: string, params: object = {}): Promise<T | null> {
    await this.#show(path, text);
    return this.#connection.sendRequest<T | null>(method, { textDocument: { uri: uriOf(path) }, ...params });
  }

  async diagnostics(path: string, text: string, signal: AbortSignal): Promise<Diagnostic[]> {
    if (this.#pullsDiagnostics)
      return (await this.request<{ items?: Diagnostic[] }>(path, text, 'textDocument/diagnostic'))?.items ?? [];
    const reports = on(this.#published, path, { signal });
    await this.#show(path, text);
    for await (const [{ version = this.#version, diagnostics }] of reports)
      if (version === this.#version) return diagnostics;
    return [];
  }

  async #show(path: string, text: string): Promise<void> {
    const notify = (method: string, params: object) => this.#connection.sendNotification(method, params);
    const changed = [...this.changed];
    this.changed.clear();
    for (const open of this.#documents) {
      if (open === path || !(changed.includes(open) || this.#documents.size > MAX_OPEN_DOCUMENTS)) continue;
      this.#documents.delete(open);
      await notify('textDocument/didClose', { textDocument: { uri: uriOf(open) } });
    }
    // Whether a file is new is not known here, so it is reported both ways.
    const changes = changed.flatMap((each) =>
      (statOrNothing(each) ? [FILE_EVENTS.created, FILE_EVENTS.changed] : [FILE_EVENTS.deleted]).map((type) => ({
        uri: uriOf(each),
        type,
      })),
    );
    if (changes.length > 0) await notify('workspace/didChangeWatchedFiles', { changes });

    const textDocument = { uri: uriOf(path), version: ++this.#version };
    if (this.#documents.has(path))
      return notify('textDocument/didChange', { textDocument, contentChanges: [{ text }] });
    this.#documents.add(path);
    await notify('textDocument/didOpen', {
      textDocument: { ...textDocument, text, languageId: languageIdOf(path, this.#kind) },
    });
  }
}
