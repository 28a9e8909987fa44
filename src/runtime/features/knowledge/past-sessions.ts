import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { SessionServices } from '../../agent/services.ts';
import { contains } from '../../base/fs/paths.ts';
import { textIn } from '../../protocol/content.ts';
import { currentLine, type Entry } from '../../protocol/entries.ts';
import { DiskStore, InWorkspaceStore } from '../../protocol/entry-file.ts';
import type { SessionStore } from '../../protocol/session-store.ts';
import { rethrowWithName } from '../../workspace/search/files.ts';
import { piecesOf, snippetOf } from '../../workspace/search/passages.ts';
import { type Pause, SearchIndex } from '../../workspace/search/search-index.ts';
import { withoutSecrets } from './secret-text.ts';

/** Also the most that one hit brings to a prompt. */
const EXCERPT_CHARACTERS = 6000;

/** A prompt with the replies to it, or a part of a long one. */
export interface Exchange {
  sessionId: string;
  at: number;
  text: string;
}

export interface SessionHit extends Exchange {
  snippet: string;
}

export interface SessionArchive {
  store?: SessionStore;
  projectKey?: string;
}

type ArchiveHost = Pick<SessionServices, 'root' | 'log' | 'emit' | 'secrets'>;

/** What was said in the sessions of this session's store. Tool output is no part of it. */
export class PastSessions {
  readonly #session: ArchiveHost;
  readonly #archive: SessionArchive;
  readonly #index: SearchIndex<Exchange>;

  constructor(session: ArchiveHost, archive: SessionArchive, closed: AbortSignal) {
    this.#archive = archive;
    this.#session = session;
    const list = async () => {
      const others = (await this.#listings()).filter(({ sessionId }) => sessionId !== session.log.sessionId);
      return new Map(others.map(({ sessionId, mtime }) => [sessionId, `${mtime}`]));
    };
    this.#index = new SearchIndex<Exchange>(
      { list, read: (id, pause) => this.#read(id, pause), textOf: ({ text }) => text },
      closed,
    );
  }

  get problems(): string[] {
    return this.#index.problems;
  }

  /** The best exchange of each other session. */
  async search(query: string, limit = 10): Promise<SessionHit[]> {
    await this.#index.refresh();
    return this.#index.search(query, limit).map(({ passage }) => {
      const { text } = this.#masked(passage);
      return { ...passage, text, snippet: snippetOf(text, query).snippet };
    });
  }

  async has(sessionId: string): Promise<boolean> {
    return (await this.#listings()).some((each) => each.sessionId === sessionId);
  }

  /** The exchange of one other session that is most like `text`. */
  async closestIn(sessionId: string, text: string): Promise<string | undefined> {
    await this.#index.refresh();
    const [match] = this.#index.search(text, 1, ({ key }) => key === sessionId);
    return match && this.#masked(match.passage).text;
  }

  /** What was said in this session from `time` on. */
  async ownSince(time: number): Promise<Exchange[]> {
    const { log } = this.#session;
    return this.#from(time, exchangesIn(log.sessionId, await log.entries()));
  }

  /** All that was said from `time` on, in this session too, oldest first. */
  async since(time: number): Promise<Exchange[]> {
    const { log, emit } = this.#session;
    const exchanges = exchangesIn(log.sessionId, await log.entries());
    for (const { sessionId, mtime } of await this.#listings()) {
      if (mtime < time || sessionId === log.sessionId) continue;
      await this.#read(sessionId).then(
        (found) => exchanges.push(...found),
        ({ message }: Error) => emit('notice', { level: 'warning', message }),
      );
    }
    return this.#from(time, exchanges);
  }

  #from(time: number, exchanges: Exchange[]): Exchange[] {
    return exchanges
      .filter(({ at }) => at >= time)
      .sort((a, b) => a.at - b.at)
      .map((each) => this.#masked(each));
  }

  #masked(exchange: Exchange): Exchange {
    const text = withoutSecrets(exchange.text, this.#session.secrets).slice(0, EXCERPT_CHARACTERS).toWellFormed();
    return { ...exchange, text };
  }

  async #listings() {
    const { store, projectKey = '' } = this.#archive;
    return (await store?.listSessions?.(projectKey)) ?? [];
  }

  #read(sessionId: string, pause?: Pause): Promise<Exchange[]> {
    const { store, projectKey = '' } = this.#archive;
    const key = { projectKey, sessionId };
    const read = async () => {
      const loading = store instanceof DiskStore ? streamLog(store.pathOf(key), pause) : store?.load(key);
      const entries = ((await loading) ?? []) as Entry[];
      // One store may serve several workspaces. A store inside this one has moved with it.
      const [header] = entries;
      const isInside =
        store instanceof InWorkspaceStore ||
        (store instanceof DiskStore && contains(join(this.#session.root, '.a3s'), store.pathOf(key)));
      const isForeign = header?.type === 'session' && header.workspace !== this.#session.root && !isInside;
      return isForeign ? [] : exchangesIn(sessionId, entries);
    };
    return read().catch(rethrowWithName(`Session ${sessionId}`));
  }
}

/** `load` parses a log in one go, which for a long one would hold up the keys. */
async function streamLog(path: string, pause?: Pause): Promise<Entry[]> {
  const input = createReadStream(path);
  const entries: Entry[] = [];
  let number = 0;
  let damaged = 0;
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number++;
      if (!line.trim()) continue;
      // Only the last line may be cut short: its writer may still be at work.
      if (damaged) throw new Error(`line ${damaged} is damaged`);
      try {
        entries.push(JSON.parse(line.trim()));
      } catch {
        damaged = number;
      }
      await pause?.();
    }
  } finally {
    input.destroy();
  }
  return entries;
}

function exchangesIn(sessionId: string, entries: Entry[]): Exchange[] {
  const turns: Exchange[] = [];
  for (const entry of currentLine(entries)) {
    if (entry.type !== 'message') continue;
    const { message, at } = entry;
    const text = textIn(message).trim();
    const last = turns.at(-1);
    if (message.role === 'user' && !message.origin) turns.push({ sessionId, at, text: `User: ${text}` });
    else if (message.role === 'assistant' && text && last) last.text += `\nAssistant: ${text}`;
  }
  return turns.flatMap((turn) =>
    Array.from(piecesOf(turn.text, EXCERPT_CHARACTERS), ({ text }) => ({ ...turn, text })),
  );
}
