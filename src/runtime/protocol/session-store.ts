import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import { tryParseObject } from '../base/json.ts';

export interface SessionKey {
  projectKey: string;
  sessionId: string;
  /** Absent for the main transcript. */
  subpath?: string;
}

export interface StoreEntry {
  type: string;
  /** Entries that share a `uuid` are one entry, which makes a retried append harmless. */
  uuid?: string;
  [field: string]: unknown;
}

export interface SessionListing {
  sessionId: string;
  /** Milliseconds since the epoch. */
  mtime: Integer;
}

/** An append-only list of entries per key. */
export interface SessionStore {
  append(key: SessionKey, entries: StoreEntry[]): Promise<void>;
  /** Gives `null` for a key that was never written. */
  load(key: SessionKey): Promise<StoreEntry[] | null>;
  listSessions?(projectKey: string): Promise<SessionListing[]>;
  /** Deleting a main transcript deletes its subpaths too. */
  delete?(key: SessionKey): Promise<void>;
  listSubkeys?(key: Omit<SessionKey, 'subpath'>): Promise<string[]>;
  /** Makes the caller the session's only writer, or throws `SESSION_LOCKED`. Gives the function that ends the lease. */
  lease?(key: SessionKey): Promise<() => void | Promise<void>>;
}

export function withoutRepeats(entries: StoreEntry[]): StoreEntry[] {
  const seen = new Set<string>();
  return entries.filter(({ uuid }) => uuid === undefined || (!seen.has(uuid) && seen.add(uuid)));
}

/** Refuses what `parseEntry` would, as one such line would keep the whole log from loading. */
export function linesOf(entries: StoreEntry[]): string[] {
  if (entries.every((entry) => typeof entry?.type === 'string')) return entries.map((entry) => JSON.stringify(entry));
  throw new A3sError('INVALID_ARGUMENT', 'An entry must be an object with a string `type`.');
}

export function parseEntry(text: string): StoreEntry | undefined {
  const entry = tryParseObject(text);
  return typeof entry?.type === 'string' ? (entry as StoreEntry) : undefined;
}

/** A name without dots or separators, so that no key can reach another's place. */
export const escapeName = (part: string): string => encodeURIComponent(part).replaceAll('.', '%2E');
