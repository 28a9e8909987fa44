import { mkdirSync, rmSync, statSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import type { SessionServices } from '../../agent/services.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { digestOf, removeAbandonedTemporaries, writeAtomically } from '../../base/fs/bytes.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import { logSwallowed } from '../../base/logger.ts';
import { readStamps, readText, rethrowWithName } from '../../workspace/search/files.ts';
import { SearchIndex } from '../../workspace/search/search-index.ts';
import { keyTermsOf } from '../../workspace/search/terms.ts';
import type { Retrieval } from '../retrieval/retrieval.ts';
import { MEMORY_FORMAT, type MemoryItem, type MemoryTier, parseMemory, tierOf } from './memory-item.ts';
import { memoryFolder, memoryNames, prefixOf } from './places.ts';
import { refuseSecrets, withoutSecrets } from './secret-text.ts';

export const MAX_MEMORY_CHARACTERS = 2000;
const MAX_RECALLED = 5;
/** A prompt waits for recall, which therefore goes by fewer of its common words than a search does. */
const RECALL_POSTINGS = 2000;
/** One shared term makes a memory relevant only if it, or the prompt, has no more terms than this. */
const FEW_TERMS = 6;
/** A folder's time is too coarse to tell apart changes that are closer together. */
const SETTLED_MS = 2000;

export interface NewMemory extends Partial<Pick<MemoryItem, 'tags' | 'importance' | 'memory_type' | 'metadata'>> {
  content: string;
  /** It holds in every project, not only in this one. */
  everywhere?: boolean;
}

const textOf = ({ content, tags }: MemoryItem): string => [content, ...tags].join(' ');

type MemoryHost = Pick<SessionServices, 'root' | 'config' | 'secrets' | 'log' | 'emit'> & {
  retrieval: Pick<Retrieval, 'blend'>;
};

/** What is remembered for this project and for all. Each memory is a file, so that instances never contend. */
export class Memories {
  readonly #session: MemoryHost;
  readonly #project: string;
  readonly #items: string;
  readonly #index: SearchIndex<MemoryItem>;
  #indexedAt: number | undefined;

  constructor(session: MemoryHost, project: string, closed: AbortSignal) {
    this.#session = session;
    this.#project = project;
    this.#items = join(memoryFolder(session.config, session.root), 'items');
    const paths = () => memoryNames(this.#items, project).map((name) => this.#items + sep + name);
    this.#index = new SearchIndex<MemoryItem>(
      {
        list: (pause) => readStamps(paths(), pause),
        read: (path) => this.#read(path).catch(rethrowWithName(path)),
        textOf,
      },
      closed,
    );
  }

  get problems(): string[] {
    return this.#index.problems;
  }

  /** The same text is the same memory, however often it is saved. */
  save({ content: given, everywhere, metadata, ...rest }: NewMemory): MemoryItem {
    const { secrets, log, emit } = this.#session;
    const content = given.trim().toWellFormed();
    if (!content) throw new A3sError('INVALID_ARGUMENT', 'There is nothing to remember.');
    const { tags = [], importance = 0.75, memory_type = 'semantic' } = rest;
    const text = [content, ...tags].join('');
    if (text.length > MAX_MEMORY_CHARACTERS) {
      const next = 'Shorten it, or put it in the knowledge base with /kb add.';
      throw new A3sError('INVALID_ARGUMENT', `A memory holds at most ${MAX_MEMORY_CHARACTERS} characters.`, next);
    }
    for (const each of [content, ...tags]) refuseSecrets(each, secrets);
    const item: MemoryItem = {
      version: MEMORY_FORMAT,
      id: (everywhere ? 'all-' : prefixOf(this.#project)) + digestOf(content).slice(0, 16),
      content,
      tags,
      importance,
      timestamp: new Date().toISOString(),
      memory_type,
      metadata: { session_id: log.sessionId, ...metadata, workspace: everywhere ? undefined : this.#project },
      access_count: 0,
    };
    try {
      mkdirSync(this.#items, { recursive: true, mode: 0o700 });
      writeAtomically(join(this.#items, `${item.id}.json`), `${JSON.stringify(item, null, 2)}\n`, { mode: 0o600 });
    } catch (error) {
      const message = `The memory could not be saved: ${A3sError.from(error).message}`;
      throw new A3sError('PERSISTENCE_FAILED', message, `Check that ${this.#items} is writable and has room.`);
    }
    emit('memory_stored', { memory_id: item.id, memory_type });
    return item;
  }

  /** Gives false if this project has no such memory. */
  async forget(id: string): Promise<boolean> {
    const item = (await this.all()).find((each) => each.id === id);
    if (!item) return false;
    for (const path of this.#index.keys) if (idOf(path) === id) rmSync(path, { force: true });
    removeAbandonedTemporaries(this.#items);
    this.#dropFromCatalogue(id);
    await this.#index.refresh();
    this.#session.emit('memory_cleared', { tier: item.tier, count: 1 });
    return true;
  }

  /** Moves a memory between this project and all of them. */
  async share(item: MemoryItem, everywhere: boolean): Promise<MemoryItem> {
    const moved = this.save({ ...item, everywhere });
    if (moved.id !== item.id) await this.forget(item.id);
    return moved;
  }

  /** Newest first. Unlike a search, it also notices a file that was edited in place. */
  async all(): Promise<(MemoryItem & { tier: MemoryTier })[]> {
    await this.#index.refresh();
    return this.#index.passages
      .map((item) => ({ item, at: Date.parse(item.timestamp) }))
      .sort((a, b) => b.at - a.at)
      .map(({ item }) => ({ ...item, tier: tierOf(item) }));
  }

  /** Costs one `stat` while nothing has been saved or forgotten. */
  async refresh(): Promise<void> {
    const changedAt = ifExists(() => statSync(this.#items))?.ctimeMs ?? 0;
    if (changedAt === this.#indexedAt) return;
    const isSettled = Date.now() - changedAt > SETTLED_MS;
    await this.#index.refresh();
    this.#indexedAt = isSettled ? changedAt : undefined;
  }

  async search(query: string, limit: number): Promise<MemoryItem[]> {
    await this.refresh();
    const byWords = { found: this.#index.search(query, limit), all: () => this.#index.entries };
    const matches = await this.#session.retrieval.blend({ name: 'memories', query, limit, textOf, ...byWords });
    const found = matches.map(({ passage }) => passage);
    this.#session.emit('memories_searched', { query: this.#session.secrets.redact(query), result_count: found.length });
    return found;
  }

  /** The few that bear on a prompt, among those indexed so far. Each is read again, in case it has just changed. */
  async relevantTo(prompt: string): Promise<MemoryItem[]> {
    const isShort = keyTermsOf(prompt.slice(0, 500)).length <= FEW_TERMS;
    const matches = this.#index.search(
      prompt,
      MAX_RECALLED,
      ({ matched, passage }) => isShort || matched > 1 || keyTermsOf(passage.content).length <= FEW_TERMS,
      RECALL_POSTINGS,
    );
    const close = matches.filter(({ score }) => score >= (matches[0]?.score ?? 0) / 10);
    const read = (key: string) => this.#read(key).catch((error) => logSwallowed('read a memory', error) ?? []);
    return (await Promise.all(close.map(({ key }) => read(key)))).flat();
  }

  async #read(path: string): Promise<MemoryItem[]> {
    const item = parseMemory(idOf(path), await readText(path));
    if ((item.metadata.workspace ?? this.#project) !== this.#project) return [];
    // A file that was written by hand has passed no check.
    const content = withoutSecrets(item.content, this.#session.secrets).slice(0, MAX_MEMORY_CHARACTERS).toWellFormed();
    return [{ ...item, content }];
  }

  /** Another tool's `index.json` in the same folder repeats each memory's text. */
  #dropFromCatalogue(id: string): void {
    const path = join(this.#items, '..', 'index.json');
    const text = readSmallFile(path);
    if (!text?.includes(id)) return;
    try {
      writeAtomically(path, JSON.stringify(JSON.parse(text).filter((each: MemoryItem) => each.id !== id)), {
        mode: 0o600,
      });
    } catch (error) {
      logSwallowed('rewrite the memory index', error);
      this.#session.emit('notice', { level: 'warning', message: `${path} still mentions that memory.` });
    }
  }
}

const idOf = (path: string): string => basename(path).slice(0, -'.json'.length);
