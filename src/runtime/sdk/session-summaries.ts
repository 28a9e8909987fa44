import { skim } from '../backends/stores/skim.ts';
import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import { swallow } from '../base/logger.ts';
import { anyObject, listOf } from '../base/validate.ts';
import { textIn } from '../protocol/content.ts';
import type { Entry } from '../protocol/entries.ts';
import { DiskStore } from '../protocol/entry-file.ts';
import type { SessionListing, SessionStore } from '../protocol/session-store.ts';
import { openingOf } from '../protocol/title.ts';

/** How the log writes a message from the user. The host's own have an `origin` before the content. */
const PROMPT_LINE = '{"type":"message","message":{"role":"user","content":[';
const TITLE_LINE = '{"type":"title","title":';
const JSON_STRING = /^"(?:[^"\\\n]|\\.)*"/;
const TEXT_START = /"text":("(?:[^"\\\n]|\\[^u]|\\u\w{4}){0,300})/u;
const FIRST_STAGE = 13;

export interface SessionSummary extends SessionListing {
  /** The start of the first prompt, on one line. Empty if the log has none, or cannot be read. */
  prompt: string;
  /** The name that the user gave it, if any. It comes with `turns`. */
  title?: string;
  /** The messages that the user sent, rewound ones too. Absent until they are counted. */
  turns?: Integer;
}

/**
 * Gives the summaries again and again, each time more complete. First prompts come first, as they need
 * only the start of each log; a count needs all of it.
 */
export async function* summariseSessions(
  store: SessionStore,
  listings: SessionListing[],
  projectKey = '',
): AsyncGenerator<SessionSummary[]> {
  listOf(anyObject)(listings, 'listings');
  if (!(store instanceof DiskStore)) return yield* summariseByLoading(store, listings, projectKey);
  const pathOf = ({ sessionId }: SessionListing) => store.pathOf({ projectKey, sessionId });
  const summaries: SessionSummary[] = [];
  for (const stage of stagesOf(listings)) {
    for (const each of stage)
      summaries.push({
        ...each,
        prompt: (await firstPrompt(pathOf(each)).catch(swallow("read a session's first prompt"))) ?? '',
      });
    yield summaries;
  }
  for (const stage of stagesOf(summaries)) {
    for (const each of stage)
      Object.assign(
        each,
        (await turnsAndTitle(pathOf(each)).catch(swallow("count a session's prompts"))) ?? { turns: 0 },
      );
    yield summaries;
  }
}

async function* summariseByLoading(store: SessionStore, listings: SessionListing[], projectKey: string) {
  const summarise = async (listing: SessionListing): Promise<SessionSummary> => {
    const entries = await store.load({ projectKey, sessionId: listing.sessionId }).catch((error) => {
      // A damaged session is listed, so that it can be deleted. A store that is down is said to be.
      if (A3sError.from(error).code !== 'SESSION_CORRUPT') throw error;
    });
    const prompts = ((entries ?? []) as Entry[]).flatMap((entry) =>
      entry.type === 'message' && entry.message?.role === 'user' && !entry.message.origin ? entry.message : [],
    );
    const prompt = prompts[0] ? openingOf(textIn(prompts[0])) : '';
    const title = entries?.findLast(({ type }) => type === 'title')?.title;
    return { ...listing, prompt, turns: prompts.length, ...(typeof title === 'string' && { title }) };
  };
  const summaries: SessionSummary[] = [];
  do {
    const stage = listings.slice(summaries.length, summaries.length + FIRST_STAGE);
    summaries.push(...(await Promise.all(stage.map(summarise))));
    yield summaries;
  } while (summaries.length < listings.length);
}

/** A screenful, then ever more at a time. */
function stagesOf<T>(items: T[], size = FIRST_STAGE): T[][] {
  return items.length <= size ? [items] : [items.slice(0, size), ...stagesOf(items.slice(size), size * 2)];
}

async function firstPrompt(path: string): Promise<string> {
  for await (const line of skim(path, PROMPT_LINE)) {
    const text: string = JSON.parse(`${TEXT_START.exec(line)?.[1]}"`);
    return openingOf(text);
  }
  return '';
}

async function turnsAndTitle(path: string): Promise<Pick<SessionSummary, 'turns' | 'title'>> {
  const found: { turns: number; title?: string } = { turns: 0 };
  for await (const line of skim(path, PROMPT_LINE, TITLE_LINE)) {
    if (line.startsWith(PROMPT_LINE)) found.turns++;
    else found.title = JSON.parse(JSON_STRING.exec(line.slice(TITLE_LINE.length))?.[0] ?? '""') || found.title;
  }
  return found;
}
