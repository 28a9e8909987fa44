import type { RunServices } from '../../../agent/services.ts';
import { A3sError } from '../../../base/errors.ts';
import { digestOf } from '../../../base/fs/bytes.ts';
import type { ResearchProgress } from '../../../protocol/events.ts';
import { QuoteFinder } from './quotes.ts';
import { tidy } from './text.ts';
import type { Dropped, Finding, Source } from './types.ts';

const MAX_SOURCE_CHARACTERS = 300_000;
const MAX_CLAIM_CHARACTERS = 800;
const PROSE_FILE = /\.(md|mdx|markdown|txt|rst|adoc|tex|html?)$|(^|\/)(README|LICENSE|NOTES)$/i;

/** A finding as a model gives it. */
export interface Offered {
  claim: string;
  source: string;
  quote: string;
}

/** A model's own marks, such as [2], would pass for citations. `list[2]` is none. */
const MARKS = / ?(?<![\w\])])(?:\[[S^]?\d{1,2}\]|【\d{1,2}】)+/g;

export const claimText = (text: string): string => tidy(tidy(text).replace(MARKS, ''), MAX_CLAIM_CHARACTERS);

/** All that a run has gathered, lost and met with. Nothing becomes a finding without its quote being found. */
export class Ledger {
  readonly sources: Source[] = [];
  readonly findings: Finding[] = [];
  readonly dropped: Dropped[] = [];
  readonly problems: string[] = [];
  readonly #context: Pick<RunServices, 'emit' | 'secrets'>;

  constructor(context: Pick<RunServices, 'emit' | 'secrets'>) {
    this.#context = context;
  }

  report(progress: ResearchProgress): void {
    this.#context.emit('research_progress', this.#context.secrets.redactAll(progress));
  }

  /** What the user's stopping brings about is no problem. */
  noteProblem(subject: string, error: unknown): void {
    const { code, message: cause } = A3sError.from(error);
    const message = tidy(
      this.#context.secrets.redact(cause.includes(subject) ? cause : `${tidy(subject, 160)}: ${cause}`),
      500,
    );
    if (code === 'CANCELLED' || this.problems.includes(message)) return;
    this.problems.push(message);
    this.report({ kind: 'problem', message });
  }

  store(given: Pick<Source, 'kind' | 'address' | 'title' | 'text' | 'truncated'>): Source {
    const { kind, address, title, text: whole } = this.#context.secrets.redactAll(given);
    const text = whole
      .slice(0, MAX_SOURCE_CHARACTERS)
      .replace(/\r(?!\n)/g, '\n')
      .toWellFormed();
    const sha256 = digestOf(text);
    const known = this.sources.find((each) => each.kind === kind && each.address === address);
    if (known) return known;
    const source: Source = {
      id: `S${this.sources.length + 1}`,
      kind,
      address,
      title: tidy(title, 200) || tidy(address, 200),
      retrievedAt: new Date().toISOString(),
      sha256,
      truncated: given.truncated || whole.length > text.length,
      text,
    };
    this.sources.push(source);
    this.report({ kind: 'source', source: source.id, title: source.title, address });
    return source;
  }

  /** Keeps each offer whose quote stands in the source that it names, and gives back the others. */
  admit(offers: Offered[], sourceOf: (name: string) => Source | undefined): (Offered & Dropped)[] {
    // A finder is many times the size of its text, so only one is alive at a time.
    let last: { source: Source; finder: QuoteFinder } | undefined;
    return offers.flatMap((offer) => {
      const source = sourceOf(offer.source.trim());
      const claim = claimText(offer.claim);
      if (!claim) return [];
      if (!source) return { ...offer, claim, reason: 'unknown_source' as const };
      const isCode = source.kind === 'workspace' && !PROSE_FILE.test(source.address);
      if (last?.source !== source) last = { source, finder: new QuoteFinder(source.text, isCode) };
      const quote = last.finder.find(offer.quote);
      if (typeof quote === 'string') return { ...offer, claim, reason: quote };
      const isKnown = this.findings.some((each) => each.source === source && each.quote.text === quote.text);
      if (!isKnown) this.findings.push({ claim, source, quote });
      return [];
    });
  }
}
