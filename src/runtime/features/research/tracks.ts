import { bytesFor } from '../../protocol/content.ts';
import { claimText, type Offered } from './evidence/ledger.ts';
import { passagesOf, termsOf } from './evidence/passages.ts';
import type { Source, Track } from './evidence/types.ts';
import { en } from './output/words.ts';
import { READ } from './questions.ts';
import type { ResearchContext } from './research-context.ts';
import { structuredQuery } from './structured-query.ts';

const MAX_READ_BYTES = 48_000;
const MAX_OFFERS = 12;

/** Has the model read sources that the host holds. Gives how many of its findings stood the check. */
export async function read(
  research: ResearchContext,
  track: Track,
  sources: Source[],
  signal: AbortSignal,
): Promise<number> {
  if (sources.length === 0) return 0;
  const { context } = research;
  const terms = termsOf([track.question, ...track.searches].join(' '));
  const maxBytes = Math.min(MAX_READ_BYTES, bytesFor(context.client.window * 0.4)) / sources.length;
  const shown = sources.map(({ id, title, address, text }) => {
    const passages = passagesOf(text, terms, maxBytes).replaceAll('</source', '<\\/source');
    return `<source id="${id}" title=${JSON.stringify(title)} address=${JSON.stringify(address)}>\n${passages}\n</source>`;
  });
  const ask = structuredQuery(context, READ, signal);
  const { findings } = await ask([...shown, briefOf(research, track)].join('\n\n'));
  return admit(research, findings, {
    open: (name) => sources.find(({ id, address }) => id === idIn(name) || address === name),
    repair: async (complaint) => (await ask(complaint)).findings,
  });
}

/** Has a subagent look through the workspace. The host reads each file that it cites afresh. */
export async function explore(research: ResearchContext, track: Track, signal: AbortSignal): Promise<number> {
  const { workspace } = research;
  const ask = (more: string) => workspace.explore(`${briefOf(research, track)}\n${more}`, track.question, signal);
  const hints = track.searches.length > 0 ? `Words to try: ${track.searches.join(', ')}` : '';
  return admit(research, await ask(hints), {
    open: (name) => workspace.open(name.replace(/:[\d-]+$/, '')),
    repair: ask,
  });
}

/** Models write S1 as "s1", "[S1]", "1" or "Source S1". */
const idIn = (name: string): string => `S${/^\[?(?:source\s*)?s?(\d+)\]?$/i.exec(name)?.[1]}`;

const briefOf = ({ request: { query } }: ResearchContext, { question }: Track): string =>
  question === query ? `Query: ${query}` : `Query: ${query}\nYour part of it: ${question}`;

interface EvidenceSource {
  open(name: string): Source | undefined | Promise<Source | undefined>;
  repair(complaint: string): Promise<Offered[]>;
}

/** What fails the check goes back once. What is not repaired then is dropped, and listed. */
async function admit(
  { ledger }: ResearchContext,
  offered: Offered[],
  { open, repair }: EvidenceSource,
): Promise<number> {
  const check = async (offers: Offered[]) => {
    const names = [...new Set(offers.map(({ source }) => source.trim()))];
    const sources = await Promise.all(names.map(open));
    return ledger.admit(offers, (name) => sources[names.indexOf(name)]);
  };
  const offers = offered.slice(0, MAX_OFFERS);
  let failed = await check(offers);
  if (failed.length === 0) return offers.length;
  const faults = failed.map(({ reason, ...offer }) => `${JSON.stringify(offer)}\n${en.dropReasons[reason]}`);
  try {
    const again = await repair(
      `These findings failed the check:\n\n${faults.join('\n\n')}\n\nGive only these again, each claim word for word, with a whole sentence copied exactly from a real source. Leave out any that no source states.`,
    );
    const repaired = again.slice(0, MAX_OFFERS);
    const stillFailed = await check(repaired);
    const passed = repaired.filter(
      ({ quote, source }) => !stillFailed.some((each) => each.quote === quote && each.source === source),
    );
    failed = failed.filter(({ claim }) => !passed.some((each) => claimText(each.claim) === claim));
  } catch (error) {
    ledger.noteProblem('Repairing quotes', error);
  }
  ledger.dropped.push(...failed.map(({ claim, reason }) => ({ claim, reason })));
  return offers.length - failed.length;
}
