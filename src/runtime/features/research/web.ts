import type { RunServices } from '../../agent/services.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import type { Config } from '../../config/load.ts';
import { fetchPage, type Page } from '../web/fetch.ts';
import { searchWeb } from '../web/search.ts';
import type { Ledger } from './evidence/ledger.ts';
import { linksIn, tidy } from './evidence/text.ts';
import type { Source } from './evidence/types.ts';

const MAX_SEARCH_CHARACTERS = 300;
const MAX_SECONDS = 15;
/** Results beyond the wanted number stand in for pages that fail. */
const CANDIDATES_PER_PAGE = 2;

type Services = Pick<RunServices, 'run' | 'secrets' | 'toolContext'>;

/** Evidence from the web. The run is the consent, so nobody is asked; deny rules and the SSRF guard still hold. */
export class WebEvidence {
  readonly #context: Services;
  readonly #config: Config;
  readonly #ledger: Ledger;
  /** Tracks often find the same page. It is fetched once. */
  readonly #pages = new Map<string, Promise<Source | undefined>>();

  constructor(context: Services, config: Config, ledger: Ledger) {
    this.#config = config;
    this.#context = context;
    this.#ledger = ledger;
  }

  /** The pages that the query links to, and those that a search for its words finds. */
  async seed(query: string, count: number, signal: AbortSignal, timeoutMs: number): Promise<Source[]> {
    const links = linksIn(query);
    const words = links.reduce((rest, link) => rest.replace(link, ' '), query).trim();
    const found = await Promise.all([
      ...links.slice(0, count).map((link) => this.#open(link, signal, Date.now() + timeoutMs)),
      words ? this.search(words, count, signal, timeoutMs) : [],
    ]);
    return [...new Set(found.flat())].filter((source) => source !== undefined);
  }

  /** Gives what has arrived within `timeoutMs`, of which the engines get half. */
  async search(words: string, count: number, signal: AbortSignal, timeoutMs: number): Promise<Source[]> {
    const config = this.#config;
    const until = Date.now() + timeoutMs;
    try {
      signal.throwIfAborted();
      const timeout = Math.min(config.settings.search?.timeout ?? Infinity, secondsIn(timeoutMs / 2));
      const { writable } = this.#context.toolContext.boundary;
      const options = { config, signal, timeout, writable, limit: count * CANDIDATES_PER_PAGE };
      const { results, failures } = await searchWeb(tidy(words, MAX_SEARCH_CHARACTERS), options);
      if (this.#context.run.signal.aborted) return [];
      for (const { engine, reason } of failures) this.#ledger.noteProblem(`Searching (${engine})`, reason);
      const next = async (): Promise<Source | undefined> => {
        const url = Date.now() < until && !signal.aborted && results.shift()?.url;
        return url ? ((await this.#open(url, signal, until)) ?? next()) : undefined;
      };
      return (await Promise.all(Array.from({ length: count }, next))).filter((source) => source !== undefined);
    } catch (error) {
      this.#ledger.noteProblem('Searching', error);
      return [];
    }
  }

  #open(url: string, signal: AbortSignal, until: number): Promise<Source | undefined> {
    const config = this.#config;
    const { secrets } = this.#context;
    const fetched = async () => {
      try {
        const page = await unlessAborted(
          signal,
          fetchPage(url, { config, secrets, signal, timeout: secondsIn(until - Date.now()) }),
        );
        const text = proseOf(page);
        if (!text.trim()) throw new Error('It has no text.');
        return this.#ledger.store({
          kind: 'web',
          address: page.url,
          title: page.title,
          text,
          truncated: page.truncated,
        });
      } catch (error) {
        this.#ledger.noteProblem(url, error);
        return undefined;
      }
    };
    const page = this.#pages.get(url) ?? fetched();
    this.#pages.set(url, page);
    return page;
  }
}

const secondsIn = (ms: number): number => Math.min(MAX_SECONDS, Math.max(0.1, Math.floor(ms / 100) / 10));

/** Links' targets and footnote marks cost tokens, and stand in the middle of sentences that are to be quoted. */
function proseOf({ text, contentType }: Page): string {
  if (!/html|markdown/.test(contentType)) return text;
  return text
    .replace(
      /(!?)(?<!\\)\[((?:\\.|\[\d{1,3}\]|[^[\]\\\n]){0,400})\]\((?:https?:|mailto:|[#/])(?:\([^()\s]{0,200}\)|[^()\s]){0,2000}\)/g,
      (_, isImage: string, label: string) => (isImage ? '' : label),
    )
    .replace(/\^\[(\d{1,3}|[a-z]|note \d+)\]/g, '');
}
