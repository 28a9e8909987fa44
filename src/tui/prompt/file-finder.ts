import { setImmediate as yieldToKeys } from 'node:timers/promises';
import fuzzysort from 'fuzzysort';
import { logSwallowed } from '../../runtime/base/logger.ts';
import { escapeRegExp } from '../../runtime/base/strings.ts';
import type { Session } from '../../runtime/index.ts';

/** Names looked at between two keys. */
const SLICE = 4000;
/** Fuzzy scoring is too slow for a whole large workspace, so it only orders a shortlist. */
const SHORTLIST = 300;
const SHOWN = 50;
const MAX_QUERY_LENGTH = 200;

/** Finds files and folders by a few of their letters. It answers while the workspace is still being listed. */
export class FileFinder {
  results: string[] = [];
  /** Settles once `results` is final for the latest query. */
  settled: Promise<void> = Promise.resolve();
  isSettled = false;
  readonly #names: string[] = [];
  readonly #onResults: () => void;
  #listing: Promise<boolean>;
  #search: object | undefined = {};

  constructor(session: Session, onResults: () => void) {
    this.#onResults = onResults;
    this.#listing = this.#take(session.files(), new Set());
  }

  find(query: string): void {
    this.isSettled = false;
    this.settled = this.#find(query.slice(0, MAX_QUERY_LENGTH));
  }

  close(): void {
    this.#search = undefined;
    fuzzysort.cleanup();
  }

  /** Gives false once there is nothing more. */
  async #take(batches: AsyncGenerator<string[]>, folders: Set<string>): Promise<boolean> {
    const { done, value = [] } = await batches
      .next()
      .catch((error) => logSwallowed('list files', error) ?? { done: true, value: [] });
    for (const name of value as string[]) {
      for (let end = name.lastIndexOf('/'); end > 0; end = name.lastIndexOf('/', end - 1)) {
        const folder = name.slice(0, end + 1);
        if (folders.has(folder)) break;
        folders.add(folder);
        this.#names.push(folder);
      }
      this.#names.push(name);
    }
    if (done) return false;
    if (this.#search) this.#listing = yieldToKeys().then(() => this.#take(batches, folders));
    else await batches.return(undefined);
    return true;
  }

  async #find(query: string): Promise<void> {
    const search = {};
    this.#search = search;
    const costOf = roughCost(query);
    let [best, bar, seen, shownAt] = [[] as { name: string; cost: number }[], Infinity, 0, 0];
    const show = () => {
      const names = best.map(({ name }) => name);
      const ranked = query ? fuzzysort.go(query, names, { limit: SHOWN, threshold: 0 }) : undefined;
      this.results = ranked?.map(({ target }) => target) ?? names.slice(0, SHOWN);
      shownAt = Date.now();
      this.#onResults();
    };
    for (let more = true; more; ) {
      more = seen < this.#names.length ? await yieldToKeys(true) : await this.#listing;
      if (this.#search !== search) return;
      const slice = this.#names.slice(seen, seen + SLICE);
      seen += slice.length;
      for (const name of slice) {
        const cost = costOf(name);
        if (cost < bar) best.push({ name, cost });
      }
      best = best.sort((a, b) => a.cost - b.cost || (a.name < b.name ? -1 : 1)).slice(0, SHORTLIST);
      bar = best[SHORTLIST - 1]?.cost ?? Infinity;
      if (this.results.length === 0 && best.length > 0 && Date.now() - shownAt > 50) show();
    }
    this.isSettled = true;
    show();
  }
}

/** Lowest where the query is in the file's own name, then where it is in one piece, then for short paths. */
function roughCost(query: string): (name: string) => number {
  if (!query) return (name) => name.slice(0, -1).split('/').length * 2 + Number(name.startsWith('.'));
  const letters = [...query].map(escapeRegExp);
  // Each gap excludes the letter that ends it, so the pattern never backtracks.
  const scattered = new RegExp(`^${letters.map((letter) => `[^${letter}]*${letter}`).join('')}`, 'iu');
  const [whole, inName] = [escapeRegExp(query), `${escapeRegExp(query)}[^/]*/?$`].map(
    (source) => new RegExp(source, 'iu'),
  );
  return (name) =>
    scattered.test(name) ? name.length + (inName?.test(name) ? 0 : whole?.test(name) ? 1e3 : 2e3) : Infinity;
}
