import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Tool } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { retrievalSettings } from './config.ts';
import type { Indexes, RetrievalHost, WordSearch } from './indexes.ts';
import { checkRetrievalRequest } from './options.ts';
import type { SearchServices } from './search.ts';
import { searchTool } from './tool.ts';
import type { RetrievalRequest, WorkspaceRetrievalOptions, WorkspaceRetrievalStatus } from './types.ts';

const library = () => import('./indexes.ts');

const NOTHING_INDEXED = { indexedFiles: 0, indexedChunks: 0, coverageBps: 0, failedFiles: 0 };

/** Semantic and hybrid search. While it is off, it loads and offers nothing. */
export class Retrieval implements Extension {
  readonly #host: RetrievalHost;
  readonly #settings: WorkspaceRetrievalOptions | undefined;
  readonly #closing = new AbortController();
  readonly #tools: Tool[];
  #indexes: Promise<Indexes> | undefined;
  #updating: Promise<void> | undefined;
  #hasWarned = false;

  constructor(host: RetrievalHost, option?: WorkspaceRetrievalOptions) {
    this.#host = host;
    const isLocal = !host.toolContext.workspace.unsupported.localPaths;
    this.#settings = isLocal ? retrievalSettings(host.config, option) : undefined;
    this.#tools = this.#settings ? [searchTool(this)] : [];
  }

  tools(): Tool[] {
    return this.#tools;
  }

  /** Its `search` takes the place of the built-in one. */
  replaces({ name }: Tool): boolean {
    return this.#tools.some((own) => own.name === name);
  }

  hook({ task }: Pick<RunServices, 'task'>): LoopHook {
    return this.#settings && !task ? { beforePrompt: () => this.#update() } : {};
  }

  async close(): Promise<void> {
    this.#closing.abort(new A3sError('SESSION_CLOSED', 'The session is closed.'));
    await this.#updating;
  }

  async semanticSearch(request: RetrievalRequest, services: SearchServices) {
    return (await library()).semanticSearch(await this.#indexFor(request, services), request, services);
  }

  async hybridSearch(request: RetrievalRequest, services: SearchServices) {
    return (await library()).hybridSearch(await this.#indexFor(request, services), request, services);
  }

  /** Joins a search by words with one by meaning. If that is off or fails, the first stands. */
  async blend<Passage extends object>(search: WordSearch<Passage>): Promise<WordSearch<Passage>['found']> {
    return this.#settings ? (await this.#load()).blend(search) : search.found;
  }

  /** It starts the indexing, so that a program can wait for `ready`. */
  async status(isClosed: boolean): Promise<WorkspaceRetrievalStatus> {
    if (!this.#settings || isClosed) return { phase: this.#settings ? 'closed' : 'disabled', ...NOTHING_INDEXED };
    const { toolContext } = this.#host;
    const index = (await this.#load()).of(toolContext);
    await toolContext.watcher.refresh();
    const status = index.status();
    if (status.phase === 'building') this.#update();
    return status;
  }

  /** In the background. */
  #update(): void {
    this.#updating ??= this.#load()
      .then(async (indexes) => {
        const index = indexes.of(this.#host.toolContext);
        await index.scan();
        await index.semantic.fill();
        index.pruneCache();
      })
      .catch((error) => this.#warn(error))
      .finally(() => {
        this.#updating = undefined;
      });
  }

  async #indexFor(request: RetrievalRequest, { toolContext }: SearchServices) {
    checkRetrievalRequest(request, 'request');
    return (await this.#load()).of(toolContext);
  }

  async #load(): Promise<Indexes> {
    const settings = this.#settings;
    if (!settings) {
      const next =
        "Give the option workspaceRetrieval, or enable workspace_retrieval in your config. A project's config can turn it off, and it needs files on this machine.";
      throw new A3sError('INVALID_ARGUMENT', 'Semantic search is off.', next);
    }
    const events = { closed: this.#closing.signal, onFailure: (error: unknown) => this.#warn(error) };
    this.#indexes ??= library().then(({ Indexes }) => new Indexes(this.#host, settings, events));
    return this.#indexes;
  }

  #warn(error: unknown): void {
    if (this.#hasWarned || this.#closing.signal.aborted) return;
    this.#hasWarned = true;
    const { message, suggestion = '' } = A3sError.from(error);
    const warning = `Search goes by words alone. ${message.replace(/\.?$/, '.')} ${suggestion}`.trim();
    this.#host.emit('notice', { level: 'warning', message: this.#host.secrets.redact(warning) });
  }
}
