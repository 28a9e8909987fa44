import type { Budget } from './clock.ts';
import { termsOf } from './evidence/passages.ts';
import { tidy } from './evidence/text.ts';
import type { Source, Track } from './evidence/types.ts';
import type { Report } from './output/report.ts';
import { PLAN, REVIEW } from './questions.ts';
import type { ResearchContext } from './research-context.ts';
import { structuredQuery } from './structured-query.ts';
import { explore, read } from './tracks.ts';

const MAX_TRACKS = 4;
const MAX_FOLLOW_UPS = 2;
const MAX_SEARCHES = 2;
const SEED_PAGES = 6;
const SEED_FILES = 4;
/** The share of the direct stage that slow pages are waited for. */
const SEED_PATIENCE = 0.6;
const MAX_GREP_MS = 5000;
const PAGES_PER_SEARCH = 3;

/**
 * Collects findings: a seed, then the direct path or parallel tracks, then follow-up rounds, or one fallback round.
 *
 * Only the host makes requests, and only for the query's own links and for search results. A call that words a search
 * has seen nothing of the workspace, so prompt injection in a page cannot exfiltrate a file.
 */
export class Gathering {
  path: Report['path'] = 'direct';
  rounds = 0;
  readonly #research: ResearchContext;
  readonly #tried: Track[] = [];

  constructor(research: ResearchContext) {
    this.#research = research;
  }

  async run(): Promise<void> {
    const { request, clock, ledger, web } = this.#research;
    const { query } = request;
    ledger.report({ kind: 'stage', stage: web ? 'Searching' : 'Searching the workspace only' });
    const [pages = [], plan] = await Promise.all([
      web?.seed(query, SEED_PAGES, clock.signal('direct'), clock.left('direct') * SEED_PATIENCE),
      this.#plan(),
    ]);
    const files = await this.#seedFiles(plan.keywords);
    const whole = (where: Track['where']): Track => ({ question: query, where, searches: [] });
    const local = { ...whole('workspace'), searches: plan.keywords };

    let began = Date.now();
    if (plan.tracks.length > 1) {
      this.path = 'tracks';
      const tracks = [...plan.tracks, ...(web && files.length > 0 ? [local] : [])];
      await this.#round('Following tracks', 'gather', tracks, (track, signal) => this.#follow(track, signal, pages));
    } else {
      const tracks = [...(pages.length > 0 ? [whole('web')] : []), ...(files.length > 0 ? [local] : [])];
      await this.#round('Reading', 'gather', tracks, (track, signal) =>
        read(this.#research, track, track.where === 'web' ? pages : files, signal),
      );
    }

    if (ledger.findings.length === 0) {
      const searches = [...(plan.tracks[0]?.searches ?? []), termsOf(query).slice(0, 8).join(' ')];
      const tracks = [...(web ? [{ ...whole('web'), searches }] : []), local];
      return this.#round('Trying once more', 'fallback', tracks, (track, signal) => this.#follow(track, signal, pages));
    }
    // A round is begun only with as much time left as the last one took.
    while (this.rounds < plan.tracks.length && clock.left('gather') > Date.now() - began) {
      began = Date.now();
      const tracks = await this.#review();
      const known = ledger.findings.length;
      await this.#round('Following up', 'gather', tracks, (track, signal) => this.#follow(track, signal));
      if (ledger.findings.length === known) return;
    }
  }

  /** Without a plan, the query takes the direct path. */
  async #plan(): Promise<{ tracks: Track[]; keywords: string[] }> {
    const { context, clock, ledger, request } = this.#research;
    try {
      const plan = await structuredQuery(context, PLAN, clock.signal('direct'))(`Query: ${request.query}`);
      const keywords = (plan.keywords ?? []).slice(0, 6).map((word) => tidy(word, 60).toLowerCase());
      return { tracks: this.#tracksOf(plan.tracks, MAX_TRACKS), keywords: keywords.filter(Boolean) };
    } catch (error) {
      ledger.noteProblem('Planning', error);
      return { tracks: [], keywords: [] };
    }
  }

  async #seedFiles(keywords: string[]): Promise<Source[]> {
    const { workspace, clock, ledger, request, web } = this.#research;
    const terms = [...new Set([...keywords, ...termsOf(request.query)])];
    // A workspace as large as a home folder must not use up the run.
    const timeout = AbortSignal.timeout(Math.max(0, Math.floor(Math.min(MAX_GREP_MS, clock.left('gather') / 4))));
    const signal = AbortSignal.any([clock.signal('gather'), timeout]);
    // Most questions for the web have nothing to do with the workspace, so a file has to match well.
    const least = web ? Math.max(2, Math.ceil(terms.length / 2)) : 1;
    return workspace.search(terms, SEED_FILES, least, signal).catch((error) => {
      ledger.noteProblem('Searching the workspace', timeout.aborted ? 'It is too large to search in time.' : error);
      return [];
    });
  }

  async #review(): Promise<Track[]> {
    const { context, clock, ledger, request, web } = this.#research;
    const mayBeSeen = (kind: Source['kind']) => !web || kind === 'web';
    const findings = ledger.findings.filter(({ source }) => mayBeSeen(source.kind));
    const tried = this.#tried.filter(({ where }) => mayBeSeen(where)).flatMap(({ searches }) => searches);
    const rows = findings.map(({ claim, source }) => `- ${claim} (${source.id})`);
    ledger.report({ kind: 'stage', stage: 'Looking for gaps' });
    try {
      const prompt = `Query: ${request.query}\nTried: ${JSON.stringify(tried)}\nFindings:\n${rows.join('\n')}`;
      const { tracks } = await structuredQuery(context, REVIEW, clock.signal('gather'))(prompt);
      return this.#tracksOf(tracks, MAX_FOLLOW_UPS);
    } catch (error) {
      ledger.noteProblem('Looking for gaps', error);
      return [];
    }
  }

  #tracksOf(proposed: Omit<Track, 'where'>[], max: number): Track[] {
    return proposed
      .filter(({ question }) => tidy(question))
      .slice(0, max)
      .map(({ question, searches }) => ({
        question: tidy(question, 300),
        where: this.#research.web ? 'web' : 'workspace',
        searches: (searches.length > 0 ? searches : [question]).map((search) => tidy(search, 300)),
      }));
  }

  async #follow(track: Track, signal: AbortSignal, seed: Source[] = []): Promise<number> {
    const { web, clock } = this.#research;
    if (!web || track.where === 'workspace') return explore(this.#research, track, signal);
    // Slow pages must leave the model time to read the others.
    const timeoutMs = clock.left('fallback') / 4;
    const searches = track.searches.filter(Boolean).slice(0, MAX_SEARCHES);
    const found = await Promise.all(searches.map((search) => web.search(search, PAGES_PER_SEARCH, signal, timeoutMs)));
    return read(this.#research, track, [...new Set([...found.flat(), ...seed])], signal);
  }

  async #round(
    stage: string,
    budget: Budget,
    tracks: Track[],
    work: (track: Track, signal: AbortSignal) => Promise<number>,
  ): Promise<void> {
    const { clock, ledger } = this.#research;
    if (tracks.length === 0 || clock.left(budget) <= 0) return;
    this.rounds++;
    ledger.report({ kind: 'stage', stage });
    const follow = async (track: Track) => {
      const { question, where } = track;
      const named = { kind: 'track', track: this.#tried.push(track), question: tidy(question, 300), where } as const;
      ledger.report({ ...named, state: 'running', findings: 0 });
      try {
        ledger.report({ ...named, state: 'done', findings: await work(track, clock.signal(budget)) });
      } catch (error) {
        ledger.noteProblem(`Track ${named.track} (${where})`, error);
        ledger.report({ ...named, state: 'failed', findings: 0 });
      }
    };
    await Promise.all(tracks.map(follow));
  }
}
