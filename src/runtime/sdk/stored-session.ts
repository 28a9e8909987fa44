import { rmSync } from 'node:fs';
import { restoreProjector } from '../agent/log/event-projector.ts';
import { A3sError } from '../base/errors.ts';
import { type Environment, type Home, locateHome } from '../base/home.ts';
import { fields, identifier, text, withMethods } from '../base/validate.ts';
import { Boundary } from '../permissions/boundary/boundary.ts';
import { currentLine, type Entry } from '../protocol/entries.ts';
import type { SessionKey, SessionStore } from '../protocol/session-store.ts';
import { fromStored, toStored } from '../protocol/storable.ts';
import { checkpointsFolder, Journal } from '../workspace/checkpoints/store/journal.ts';
import { configOf } from './config-sections.ts';

/** What can be done to a stored session without opening it. */

export interface StoredSession {
  id: string;
  workspace: string;
  model?: string;
  effort?: string;
  /** US dollars, where the price is known. */
  cost?: number;
  /** The whole log. */
  entries: Entry[];
  /** The entries that no rewind has cut. */
  conversation: Entry[];
}

function checkPlace(store: SessionStore, key: SessionKey): void {
  withMethods('append', 'load')(store, 'The store');
  fields({ projectKey: text, sessionId: identifier, subpath: text }, ['projectKey', 'sessionId'])(key, 'key');
}

/** It takes no lease and writes nothing, so the session may be open elsewhere. */
export async function readSession(store: SessionStore, key: SessionKey): Promise<StoredSession> {
  checkPlace(store, key);
  const entries = ((await store.load(key)) ?? []).map(fromStored) as Entry[];
  const { workspace = '', choice, spent } = restoreProjector(entries, key.sessionId).history;
  const { model, effort } = choice ?? {};
  return { id: key.sessionId, workspace, model, effort, cost: spent.cost, entries, conversation: currentLine(entries) };
}

/** Copies the log and the undo history. Entries keep their ids, which the undo history refers to. */
export async function copySession(store: SessionStore, key: SessionKey, copyId: string, home: Home): Promise<void> {
  const copy = { ...key, sessionId: copyId };
  if (await store.load(copy)) throw new A3sError('INVALID_ARGUMENT', `Session ${copyId} already exists.`);
  const { entries } = await readSession(store, key);
  try {
    await journalOf(key, home).copyTo(journalOf(copy, home));
    await store.append(copy, entries.map(toStored));
  } catch (error) {
    journalOf(copy, home).delete();
    await store.delete?.(copy);
    const message = `The session could not be copied: ${A3sError.from(error).message}`;
    throw new A3sError('PERSISTENCE_FAILED', message, 'Free some space or repair the store, then try again.');
  }
}

/** Removes the log, the undo history and the saved tool output. Throws `SESSION_LOCKED` if the session is open. */
export async function deleteSession(
  store: SessionStore,
  key: SessionKey,
  env: Environment = process.env,
): Promise<void> {
  checkPlace(store, key);
  if (!store.delete) throw new A3sError('INVALID_ARGUMENT', 'This store cannot delete sessions.');
  const home = locateHome(env);
  const release = await store.lease?.(key);
  try {
    const { outputFolder } = new Boundary(home.user, key.sessionId, configOf(undefined, env), []);
    rmSync(outputFolder, { recursive: true, force: true });
    journalOf(key, home).delete();
    await store.delete(key);
  } finally {
    await release?.();
  }
}

const journalOf = ({ sessionId }: SessionKey, home: Home): Journal =>
  new Journal(checkpointsFolder(home), sessionId, '');
