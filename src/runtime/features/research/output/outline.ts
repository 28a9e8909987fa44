import { tidy } from '../evidence/text.ts';
import type { Claim, Finding, Source } from '../evidence/types.ts';
import { claimsOf, type Report } from './report.ts';
import { type Words, wordsFor } from './words.ts';

export type Part = { heading: string } & (
  | { kind: 'claims'; claims: Claim[] }
  | { kind: 'list'; items: { text: string; remark?: string }[]; note?: string }
  | { kind: 'quotes' | 'sources' | 'method' }
);

/** What both forms of a report show, and in which order. */
export class Outline {
  readonly report: Report;
  readonly words: Words;
  readonly title: string;
  /** In the order of their first use. */
  readonly citations: Finding[];

  constructor(report: Report) {
    this.report = report;
    this.words = wordsFor(report.query);
    this.title = tidy(report.query);
    this.citations = [...new Set(claimsOf(report).flatMap(({ evidence }) => evidence))];
  }

  get facts(): string[] {
    const { report, words, citations } = this;
    return [
      report.createdAt.slice(0, 10),
      ...words.tally(report.sources.length, citations.length),
      words.scope(report.web),
    ];
  }

  /** As plain text, a claim to a line. */
  get summary(): string {
    const line = (claim: Claim) =>
      `${claim.text} ${this.marksOf(claim)}${this.isUnjudged(claim) ? ` (${this.words.unjudged})` : ''}`;
    return this.report.summary.map(line).join('\n');
  }

  /** All that follows the summary. */
  get parts(): Part[] {
    const { report, words, citations } = this;
    const list = (heading: string, items: { text: string; remark?: string }[], note?: string): Part[] =>
      items.length > 0 ? [{ kind: 'list', heading, items, note }] : [];
    const unnamed = report.recovery ? words.findings : words.details;
    const dropped = report.dropped.map(({ claim, reason }) => ({ text: claim, remark: words.dropReasons[reason] }));
    return [
      ...report.sections.map(({ heading, claims }): Part => ({ kind: 'claims', heading: heading || unnamed, claims })),
      ...list(
        words.openQuestions,
        report.openQuestions.map((text) => ({ text })),
        words.openNote,
      ),
      ...(citations.length > 0 ? [{ kind: 'quotes', heading: words.quotes } as const] : []),
      ...(report.sources.length > 0 ? [{ kind: 'sources', heading: words.sources } as const] : []),
      ...list(words.dropped, dropped, words.droppedNote),
      ...list(
        words.problems,
        report.problems.map((problem) => ({ text: words.problem(problem) })),
      ),
      { kind: 'method', heading: words.method },
    ];
  }

  get method(): string[] {
    const { report, words } = this;
    const claims = claimsOf(report);
    const support = words.support(claims.filter(({ isSupported }) => isSupported).length, claims.length);
    return [
      words.provenance,
      ...(report.recovery ? [] : [support, words.unchecked]),
      words.route(report.model, report.path === 'direct', report.rounds),
      words.storage,
    ];
  }

  numbersOf({ evidence }: Claim): number[] {
    return evidence.map((finding) => this.citations.indexOf(finding) + 1).sort((a, b) => a - b);
  }

  marksOf(claim: Claim): string {
    return this.numbersOf(claim)
      .map((n) => `[${n}]`)
      .join('');
  }

  numbersFrom(source: Source): number[] {
    return this.citations.flatMap((finding, n) => (finding.source === source ? n + 1 : []));
  }

  /** A Recovery Report has only its sources' words, which need no judge. */
  isUnjudged(claim: Claim): boolean {
    return !claim.isSupported && !this.report.recovery;
  }

  placeOf({ source, quote }: Finding): string {
    return source.kind === 'web' ? new URL(source.address).host : this.words.line(quote.line);
  }
}

export const timeOf = ({ retrievedAt }: Source): string => `${retrievedAt.slice(0, 16).replace('T', ' ')} UTC`;

export const linkOf = ({ kind, address }: Source): string | undefined =>
  kind === 'web' && /^https?:\/\//.test(address) ? address : undefined;
