import { join, relative } from 'node:path';
import type { Scheduler } from '../../agent/scheduler/scheduler.ts';
import type { SessionServices } from '../../agent/services.ts';
import type { ToolContext } from '../../agent/tool.ts';
import { getOrInsert } from '../../base/collections.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { EmbeddingClient } from './embedding-client.ts';
import { fuse } from './ranking.ts';
import { type Embeddable, SemanticIndex, type SemanticServices } from './semantic-index.ts';
import { redact } from './source-files.ts';
import type { WorkspaceRetrievalOptions } from './types.ts';
import { cacheKeyOf } from './vector-cache.ts';
import { WorkspaceIndex } from './workspace-index.ts';

export { hybridSearch, semanticSearch } from './search.ts';

const READINESS_TIMEOUT_MS = 5000;
/** Something is always nearest. Below this cosine it has nothing to do with the query. */
const UNRELATED = 0.2;
const NEAREST_PASSAGES = 100;

export interface RetrievalHost extends Omit<SessionServices, 'interactions'> {
  scheduler: Scheduler;
}

/** A search by words, in something other than the workspace's files, that is to be joined by one by meaning. */
export interface WordSearch<Passage extends object> {
  /** It names the collection. */
  name: string;
  query: string;
  limit: number;
  /** The best passage of each item, best first. */
  found: { key: string; passage: Passage }[];
  /** Every passage that may be embedded and shown. One that is unchanged must be the same object. */
  all(): { key: string; passage: Passage }[];
  textOf(passage: Passage): string;
}

type Entry = Embeddable & { match: { key: string; passage: object } };

/** A session's indexes, over one embedder. */
export class Indexes {
  readonly #host: RetrievalHost;
  readonly #services: SemanticServices;
  /** By watcher, as a subagent may have a checkout of its own. */
  readonly #workspaces = new WeakMap<object, WorkspaceIndex>();
  readonly #collections = new Map<string, { index: SemanticIndex<Entry>; entries: Map<object, Entry> }>();

  constructor(
    host: RetrievalHost,
    settings: WorkspaceRetrievalOptions,
    events: Pick<SemanticServices, 'closed' | 'onFailure'>,
  ) {
    this.#host = host;
    this.#services = {
      ...events,
      client: new EmbeddingClient(host.config, settings, host.log.sessionId),
      scheduler: host.scheduler,
      readinessTimeoutMs: settings.semanticReadinessTimeoutMs ?? READINESS_TIMEOUT_MS,
    };
  }

  of(toolContext: ToolContext): WorkspaceIndex {
    const index =
      this.#workspaces.get(toolContext.watcher) ??
      new WorkspaceIndex(toolContext, this.#semanticIndex('files'), this.#services.closed);
    this.#workspaces.set(toolContext.watcher, index);
    return index;
  }

  async blend<Passage extends object>({ name, query, limit, found, all, textOf }: WordSearch<Passage>) {
    const { toolContext } = this.#host;
    const { index, entries } = getOrInsert(this.#collections, name, () => ({
      index: this.#semanticIndex<Entry>(name),
      entries: new Map<object, Entry>(),
    }));
    const had = entries.size;
    const current = new Map<object, (typeof found)[number]>(all().map((match) => [match.passage, match]));
    for (const [passage, entry] of entries) if (!current.has(passage) && entries.delete(passage)) index.delete(entry);
    for (const [passage, match] of current) {
      if (entries.has(passage)) continue;
      const text = redact(textOf(match.passage), toolContext);
      const entry = { text, key: cacheKeyOf(text), match };
      entries.set(passage, entry);
      index.add(entry);
    }
    if (!query.trim() || entries.size + had === 0) return found;
    const nearest = await index.nearest(
      redact(query.slice(0, 4000), toolContext),
      NEAREST_PASSAGES,
      this.#services.closed,
    );
    // What the user has deleted is not kept even as a vector.
    index.prune(() => [...entries.values()], 0);
    const related = nearest.flatMap(({ item, score }) =>
      score < UNRELATED ? [] : (item.match as (typeof found)[number]),
    );
    const keysOf = (matches: typeof found) => [...new Set(matches.map(({ key }) => key))];
    const best = new Map([...found, ...related].reverse().map((match) => [match.key, match]));
    return fuse({ bm25: keysOf(found), vector: keysOf(related) })
      .slice(0, limit)
      .flatMap(({ item }) => best.get(item) ?? []);
  }

  /** The checkouts of one repository share their vectors. */
  #semanticIndex<Item extends Embeddable>(name: string): SemanticIndex<Item> {
    const { root, config, toolContext } = this.#host;
    const { repository, top } = toolContext.boundary;
    const project = repository ? [repository.common, relative(top, root)] : root;
    const id = digestOf(JSON.stringify([this.#services.client.identity, project, name])).slice(0, 32);
    return new SemanticIndex(this.#services, join(config.home.cache, 'embeddings', `${id}.v1`));
  }
}
