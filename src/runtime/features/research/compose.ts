import { claimText } from './evidence/ledger.ts';
import { linksIn, tidy } from './evidence/text.ts';
import type { Claim, Dropped, Finding } from './evidence/types.ts';
import { claimsOf, type Draft, type RecoveryCause } from './output/report.ts';
import { JUDGE, WRITE } from './questions.ts';
import type { ResearchContext } from './research-context.ts';
import { structuredQuery } from './structured-query.ts';

const MAX_FINDINGS = 18;
const MAX_SOURCES = 12;
const MAX_CLAIMS = 12;
const MAX_SECTIONS = 8;

type Composed = Draft & { recovery?: RecoveryCause };

/** Turns findings into a report's text. Where that fails, the quotes stand alone, with the cause. */
export async function compose(research: ResearchContext): Promise<Composed> {
  const { ledger, context } = research;
  const digest = digestOf(ledger.findings);
  const recover = (cause: RecoveryCause): Composed => {
    // Nothing has checked the model's reading of these quotes, so they speak for themselves.
    const claims = digest.map((finding) => ({
      text: `“${finding.quote.text}”`,
      evidence: [finding],
      isSupported: false,
    }));
    const sections = claims.length > 0 ? [{ heading: '', claims }] : [];
    return { summary: [], sections, openQuestions: [], recovery: context.run.signal.aborted ? 'stopped' : cause };
  };
  if (digest.length === 0) return recover(ledger.sources.length === 0 ? 'no_sources' : 'no_findings');

  const droppedBefore = ledger.dropped.length;
  const written = await write(research, digest).catch((error) => ledger.noteProblem('Writing', error));
  if (!written) return recover('not_written');
  const draft = await judge(research, written);
  const isMostlyLost = ledger.dropped.length - droppedBefore > claimsOf(draft).length;
  return draft.summary.length === 0 || isMostlyLost ? recover('untraceable') : draft;
}

/** Takes from the sources round-robin, so that none crowds out the others. Workspace files and late finds get a place too. */
function digestOf(findings: Finding[]): Finding[] {
  const cited = [...new Set(findings.map(({ source }) => source))];
  const half = MAX_SOURCES / 2;
  const sources = cited.length > MAX_SOURCES ? [...cited.slice(0, half), ...cited.slice(-half)] : cited;
  const turnOf = (finding: Finding) => findings.filter(({ source }) => source === finding.source).indexOf(finding);
  const eligible = findings.filter(({ source }) => sources.includes(source));
  const chosen = eligible.toSorted((a, b) => turnOf(a) - turnOf(b)).slice(0, MAX_FINDINGS);
  return eligible.filter((finding) => chosen.includes(finding));
}

const quoted = ({ source, quote: { before, text, after } }: Finding) => ({
  source: source.title,
  before,
  quote: text,
  after,
});

/** The writer cites findings by number, so it cannot bring in a quote of its own. */
async function write({ context, clock, ledger, request }: ResearchContext, digest: Finding[]): Promise<Draft> {
  ledger.report({ kind: 'stage', stage: 'Writing' });
  const ask = structuredQuery(context, WRITE, clock.signal('write'));
  const isKnown = (link: string) =>
    request.query.includes(link) ||
    ledger.sources.some(({ address, text }) => address.startsWith(link) || text.includes(link));
  const draftFrom = async (prompt: string) => {
    const answer = await ask(prompt);
    const lost: Dropped[] = [];
    const traced = (given: typeof answer.summary): Claim[] =>
      given.slice(0, MAX_CLAIMS).flatMap(({ text: raw, findings }) => {
        const text = claimText(raw);
        const evidence = [...new Set(findings)].flatMap((n) => digest[n - 1] ?? []);
        const reason = evidence.length === 0 ? 'uncited' : linksIn(text).every(isKnown) ? undefined : 'unknown_source';
        if (text && reason) lost.push({ claim: text, reason });
        return text && !reason ? { text, evidence, isSupported: false } : [];
      });
    const draft: Draft = {
      summary: traced(answer.summary),
      sections: answer.sections
        .slice(0, MAX_SECTIONS)
        .map(({ heading, claims }) => ({ heading: tidy(heading, 100), claims: traced(claims) })),
      openQuestions: (answer.open_questions ?? []).slice(0, MAX_CLAIMS).map(claimText).filter(Boolean),
    };
    return { draft, lost };
  };

  const rows = digest.map((finding, n) => JSON.stringify({ finding: n + 1, claim: finding.claim, ...quoted(finding) }));
  const first = await draftFrom(`${rows.join('\n')}\n\nQuery: ${request.query}`);
  let { draft, lost } = first;
  if (lost.length > 0 || draft.summary.length === 0) {
    const complaint = `The summary needs a claim, and every claim a finding from the list and no other source. These have none: ${JSON.stringify(lost.map(({ claim }) => claim))}\nGive the whole report again.`;
    ({ draft, lost } = await draftFrom(complaint).catch((error) => {
      ledger.noteProblem('Repairing the report', error);
      return first;
    }));
  }
  const told = [...claimsOf(draft).map(({ text }) => text), ...lost.map(({ claim }) => claim)];
  ledger.dropped.push(...lost, ...first.lost.filter(({ claim }) => !told.includes(claim)));
  return draft;
}

/** A call that has not seen the report being written says whether the quotes bear out each claim. */
async function judge({ context, clock, ledger }: ResearchContext, draft: Draft): Promise<Draft> {
  const claims = claimsOf(draft);
  const rows = claims.map(({ text, evidence }, n) =>
    JSON.stringify({ claim: n + 1, text, quotes: evidence.map(quoted) }),
  );
  let verdicts: { claim: number; supported: boolean }[] = [];
  try {
    if (claims.length > 0) {
      ledger.report({ kind: 'stage', stage: 'Checking support' });
      const answer = await structuredQuery(context, JUDGE, clock.signal('write'))(rows.join('\n'));
      // Counted from 0, each verdict would fall on its neighbour's claim.
      const shift = answer.verdicts.some(({ claim }) => claim === 0) ? 1 : 0;
      verdicts = answer.verdicts.map(({ claim, supported }) => ({ claim: claim + shift, supported }));
    }
  } catch (error) {
    ledger.noteProblem('Checking support', error);
  }
  const sifted = (some: Claim[]) =>
    some.flatMap((claim) => {
      const own = verdicts.filter((verdict) => claims[verdict.claim - 1] === claim);
      if (own.every(({ supported }) => supported)) return { ...claim, isSupported: own.length > 0 };
      ledger.dropped.push({ claim: claim.text, reason: 'unsupported' });
      return [];
    });
  const summary = sifted(draft.summary);
  const sections = draft.sections.map((section) => ({ ...section, claims: sifted(section.claims) }));
  return { ...draft, summary, sections: sections.filter((section) => section.claims.length > 0) };
}
