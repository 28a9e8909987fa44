import { Mutex } from '../../base/async/mutex.ts';
import { retry } from '../../base/async/retry.ts';
import { A3sError } from '../../base/errors.ts';
import type { Entry } from '../../protocol/entries.ts';
import { type SessionKey, type SessionStore, withoutRepeats } from '../../protocol/session-store.ts';
import { fromStored, toStored } from '../../protocol/storable.ts';

const RETRY_DELAYS_MS = [20, 100, 400];

/** A log's entries on their way to the store. None is dropped: each later save tries them again. */
export class Outbox {
  /** A subagent has no later step of its own, so what the store failed is saved with its session's. */
  parent: Outbox | undefined;
  readonly #behind = new Set<Outbox>();
  readonly #store: SessionStore;
  readonly #key: SessionKey;
  readonly #onFailure: (message: string) => void;
  readonly #saving = new Mutex();
  #unsaved: Entry[] = [];

  constructor(store: SessionStore, key: SessionKey, onFailure: (message: string) => void) {
    this.#store = store;
    this.#key = key;
    this.#onFailure = onFailure;
  }

  add(entry: Entry): void {
    this.#unsaved.push(entry);
  }

  save(): Promise<void> {
    return this.#saving.run(async () => {
      await this.#flush().catch((error) => {
        if (this.parent) this.parent.#behind.add(this);
        throw error;
      });
      for (const child of this.#behind) await child.save().then(() => this.#behind.delete(child));
    });
  }

  /** The whole log. With no save under way, each entry is either stored or unsaved. */
  load(): Promise<Entry[]> {
    return this.#saving.run(async () => {
      try {
        const stored = (await this.#store.load(this.#key)) ?? [];
        return withoutRepeats([...stored.map(fromStored), ...(this.#unsaved as never[])]) as Entry[];
      } catch (error) {
        if (error instanceof A3sError) throw error;
        const message = `The session could not be read: ${A3sError.from(error).message}`;
        throw new A3sError('PERSISTENCE_FAILED', message, 'Repair the store, then try again.', { cause: error });
      }
    });
  }

  /** Reports that the store failed, and gives the error to throw. */
  failure(error: unknown): A3sError {
    const { message, suggestion } = A3sError.from(error);
    this.#onFailure(message);
    const next = 'Free some space or repair the store, then go on: unsaved steps are written with the next one.';
    return new A3sError('PERSISTENCE_FAILED', `The session could not be saved: ${message}`, suggestion ?? next, {
      cause: error,
    });
  }

  async #flush(): Promise<void> {
    const save = async () => {
      const batch = [...this.#unsaved];
      if (batch.length > 0) await this.#store.append(this.#key, batch.map(toStored));
      this.#unsaved = this.#unsaved.slice(batch.length);
    };
    try {
      // A store that explains its failure has tried again already, or never will succeed.
      await retry(save, (error, retries) => (error instanceof A3sError ? undefined : RETRY_DELAYS_MS[retries]));
    } catch (error) {
      throw this.failure(error);
    }
  }
}
