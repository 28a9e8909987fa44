import { parseEntry, type StoreEntry } from './session-store.ts';

/** In JSON text. An escaped backslash is matched too, so that what follows it is not taken for an escape. */
const ESCAPES = /\\(?:\\|u(0000|d[89a-f]..))/g;

/**
 * Many databases refuse a NUL or a lone surrogate, PostgreSQL's `jsonb` among them. An entry that has one is stored with
 * U+FFFD in its place, and with the whole entry as JSON text in `verbatim`, since a resumed call must get its very arguments.
 */
export function toStored<Entry extends { type: string }>(entry: Entry): StoreEntry {
  const verbatim = JSON.stringify(entry);
  const clean = verbatim.replace(ESCAPES, (match, refused) => (refused ? '\ufffd' : match));
  return clean === verbatim ? entry : { ...JSON.parse(clean), verbatim };
}

export const fromStored = (entry: StoreEntry): StoreEntry =>
  (typeof entry?.verbatim === 'string' && parseEntry(entry.verbatim)) || entry;
