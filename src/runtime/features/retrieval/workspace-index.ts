import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { listFiles } from '../../tools/ripgrep.ts';
import { termsOf } from '../../workspace/search/terms.ts';
import { KeywordIndex } from './keyword-index.ts';
import type { SemanticIndex } from './semantic-index.ts';
import { type Chunk, isHiddenName, mayIndex, readSource, type SourceFile, type Sources } from './source-files.ts';
import { definedSymbols } from './symbols.ts';
import type { WorkspaceRetrievalStatus } from './types.ts';

const MAX_CHUNKS = 200_000;
const IGNORE_FILE = /^\.(git|rg)?ignore$/;
const SLICE = 32;

/** The chunks of a workspace's files, by their words and by meaning. After the first scan, only what changed is read. */
export class WorkspaceIndex {
  readonly keywords = new KeywordIndex<Chunk>();
  readonly semantic: SemanticIndex<Chunk>;
  readonly #sources: Sources;
  readonly #closed: AbortSignal;
  readonly #files = new Map<string, SourceFile>();
  readonly #problems = new Map<string, string>();
  readonly #changed = new Set<string>();
  readonly #unexamined = new Set<string>();
  readonly #scans = new Mutex();
  /** What `grep` would search. */
  #listed = new Set<string>();
  #isListStale = true;
  #isScanning = false;
  #chunkCount = 0;

  constructor(sources: Sources, semantic: SemanticIndex<Chunk>, closed: AbortSignal) {
    this.#sources = sources;
    this.semantic = semantic;
    this.#closed = closed;
    for (const path of sources.watcher.paths(false)) this.#note(path);
    sources.watcher.onPath((path) => this.#note(path));
  }

  /** Catches up with the files. Their vectors are left to `semantic.fill`. */
  scan(): Promise<void> {
    return this.#scans.run(async () => {
      await this.#sources.watcher.refresh();
      this.#isScanning = true;
      try {
        if (this.#isListStale) await this.#list();
        await this.#learnSecrets();
        await this.#readChanged();
      } finally {
        this.#isScanning = false;
      }
    });
  }

  /** Old vectors are kept until they outnumber those in use, so that going back to a branch embeds nothing. */
  pruneCache(): void {
    this.semantic.prune(() => [...this.#files.values()].flatMap(({ chunks }) => chunks), 2 * this.#chunkCount + 1000);
  }

  status(): WorkspaceRetrievalStatus {
    const { pending, refused, failure, size: indexedChunks } = this.semantic;
    const pathsOf = (chunks: Iterable<Chunk>) => new Set(Array.from(chunks, ({ file }) => file.path));
    const indexedFiles = this.#files.size - pathsOf([...pending, ...refused.keys()]).size;
    const unread = [...this.#changed].filter((path) => !this.#files.has(path)).length;
    const total = this.#files.size + this.#problems.size + unread;
    const isBuilding = this.#isScanning || this.#isListStale || this.#changed.size > 0 || pending.size > 0;
    const [refusal] = refused;
    const [problem = refusal && `${refusal[0].file.name}: ${refusal[1].message}`] = this.#problems.values();
    const error = failure ? [failure.message, failure.suggestion ?? []].flat().join(' ') : isBuilding ? '' : problem;
    return {
      phase: error ? 'degraded' : isBuilding ? 'building' : 'ready',
      indexedFiles,
      indexedChunks,
      coverageBps: total > 0 ? Math.floor((10_000 * indexedFiles) / total) : isBuilding ? 0 : 10_000,
      failedFiles: this.#problems.size + pathsOf(refused.keys()).size,
      ...(error && { error: this.#sources.secrets.redact(error) }),
    };
  }

  #note(path: string): void {
    const { root, watcher, files } = this.#sources;
    if (IGNORE_FILE.test(basename(path))) this.#isListStale = true;
    if (!contains(root, path)) return;
    if (files.secrets.files.kindOf(path)) this.#unexamined.add(path);
    if (this.#listed.has(path)) this.#changed.add(path);
    else this.#isListStale ||= !isHiddenName(displayPath(root, path)) && watcher.has(path) && !watcher.isIgnored(path);
  }

  async #list(): Promise<void> {
    const { root } = this.#sources;
    this.#isListStale = false;
    const listed = new Set<string>();
    try {
      for await (const names of listFiles(this.#sources)) for (const name of names) listed.add(join(root, name));
    } catch (error) {
      this.#isListStale = true;
      throw error;
    }
    const added = [...listed].filter((path) => !this.#listed.has(path)).sort();
    for (const path of [...this.#listed].filter((each) => !listed.has(each)).concat(added)) this.#changed.add(path);
    this.#listed = listed;
  }

  /** The value of any secret file, an ignored one too, may have been copied into source. So those are read first. */
  async #learnSecrets(): Promise<void> {
    const paths = [...this.#unexamined];
    this.#unexamined.clear();
    for (let at = 0; at < paths.length; at += SLICE) {
      this.#closed.throwIfAborted();
      this.#sources.files.secrets.files.examine(paths.slice(at, at + SLICE));
      await nextTurn();
    }
  }

  async #readChanged(): Promise<void> {
    for (const path of this.#changed) {
      this.#closed.throwIfAborted();
      this.#changed.delete(path);
      this.#problems.delete(path);
      const old = this.#files.get(path);
      const file = await this.#read(path, old);
      if (old && old !== file) this.#remove(old);
      if (file && old !== file) await this.#add(file);
      await nextTurn();
    }
  }

  async #read(path: string, old: SourceFile | undefined): Promise<SourceFile | undefined> {
    try {
      if (!this.#listed.has(path) || !mayIndex(path, this.#sources)) return undefined;
      if (!old && this.#chunkCount >= MAX_CHUNKS)
        throw new Error(`the index is full at ${MAX_CHUNKS} chunks. List what need not be searched in .ignore.`);
      return await readSource(path, this.#sources, old);
    } catch (error) {
      this.#problems.set(path, `${displayPath(this.#sources.root, path)}: ${A3sError.from(error).message}`);
      return undefined;
    }
  }

  async #add(file: SourceFile): Promise<void> {
    this.#files.set(file.path, file);
    const nameTerms = termsOf(file.name);
    for (const chunk of file.chunks) {
      this.keywords.add(chunk, [...nameTerms, ...termsOf(chunk.text), ...definedSymbols(chunk.text)]);
      this.semantic.add(chunk);
      if (++this.#chunkCount % SLICE === 0) await nextTurn();
    }
  }

  #remove(file: SourceFile): void {
    this.#files.delete(file.path);
    this.#chunkCount -= file.chunks.length;
    for (const chunk of file.chunks) {
      this.keywords.delete(chunk);
      this.semantic.delete(chunk);
    }
  }
}
