import { A3sError } from '../../base/errors.ts';
import { type SessionKey, type StoreEntry, withoutRepeats } from '../../protocol/session-store.ts';
import { fromStored, toStored } from '../../protocol/storable.ts';
import type { SessionLog } from './log.ts';

export interface SideLogOwner {
  log: SessionLog;
  root: string;
  /** Aborted when the session closes. */
  closed: AbortSignal;
}

/** An append-only list under a subpath of a session, behind its lease, with the view that `reduce` makes of it. */
export class SideLog<View> {
  readonly #owner: SideLogOwner;
  readonly #key: SessionKey;
  readonly #reduce: (entries: StoreEntry[]) => View;
  /** It holds until another process has written. */
  #cache: { view: View; handOffs: number } | undefined;

  constructor(owner: SideLogOwner, subpath: string, reduce: (entries: StoreEntry[]) => View) {
    this.#owner = owner;
    this.#key = { projectKey: owner.log.projectKey, sessionId: owner.log.sessionId, subpath };
    this.#reduce = reduce;
  }

  /**
   * Runs `work` alone on the view. It changes the view whole or throws, and gives `save` the entry for the change.
   * It resolves once that is stored.
   */
  use<T>(work: (view: View, save: (entry: StoreEntry) => void) => T): Promise<T> {
    const { log, root, closed } = this.#owner;
    return log.sideWrites.run(async () => {
      closed.throwIfAborted();
      if (log.isHandedOff)
        throw new A3sError('SESSION_BUSY', 'A worker has the session for now.', 'Wait for its run to end.');
      // It takes the lease.
      await log.begin(root);
      const { handOffs } = log;
      const view = this.#cache?.handOffs === handOffs ? this.#cache.view : this.#reduce(await this.#load());
      this.#cache = { view, handOffs };
      const entries: StoreEntry[] = [];
      const result = work(view, (entry) => entries.push(entry));
      if (entries.length === 0) return result;
      // A failed append may have been stored all the same, so the view is then read again.
      this.#cache = undefined;
      await log.store.append(this.#key, entries.map(toStored)).catch(failed);
      this.#cache = { view, handOffs };
      return result;
    });
  }

  async #load(): Promise<StoreEntry[]> {
    return withoutRepeats((await this.#owner.log.store.load(this.#key).catch(failed)) ?? []).map(fromStored);
  }
}

function failed(error: unknown): never {
  if (error instanceof A3sError) throw error;
  const message = `The session's store failed: ${A3sError.from(error).message}`;
  throw new A3sError('PERSISTENCE_FAILED', message, 'Repair the store, then try again.', { cause: error });
}
