import type { Integer } from '../../runtime/base/integer.ts';
import { swallow } from '../../runtime/base/logger.ts';
import {
  A3sError,
  type Config,
  FileSessionStore,
  MemorySessionStore,
  openStore,
  type SessionStore,
} from '../../runtime/index.ts';
import { configOf, parseConfig, printAcl } from '../../runtime/sdk/config-sections.ts';

/** As in the config's `storage` block. */
interface Remote {
  timeoutMs?: Integer;
  leaseMs?: Integer;
}

/** A store that the bridge opens, or the client's own functions. */
export type SessionStoreChoice =
  | { type: 'file'; dir: string }
  | { type: 'memory'; name?: string }
  | ({ type: 'postgres'; url: string; password?: string; table?: string } & Remote)
  | ({ type: 'redis'; url: string; password?: string; prefix?: string } & Remote)
  | ({
      type: 's3';
      bucket: string;
      url?: string;
      prefix?: string;
      region?: string;
      accessKeyId?: string;
      secretAccessKey?: string;
      sessionToken?: string;
      forcePathStyle?: boolean;
    } & Remote)
  | ({ type: 'custom' } & Omit<SessionStore, 'lease'>);

/** The in-process objects that a client chooses by value, under the names of their types in Node. */
export const MAKERS = {
  SessionStore(choice: SessionStoreChoice): SessionStore & { close?(): Promise<void> } {
    if (choice.type === 'custom') return choice;
    if (choice.type === 'file') return new FileSessionStore(choice.dir);
    if (choice.type === 'memory') return new MemorySessionStore();
    const { type: storageBackend, ...storage } = choice;
    try {
      const { sessionStore, close } = openStore(configFor({ storageBackend, storage }), '.');
      return { ...sessionStore, close };
    } catch (error) {
      const { message, suggestion } = A3sError.from(error);
      throw new A3sError('INVALID_ARGUMENT', message, suggestion, { cause: error });
    }
  },
};

/** By way of ACL, so that the values are checked as a config's would be. */
function configFor(settings: Config['settings']): Config {
  const text = printAcl({ ...settings });
  return configOf(parseConfig('session_store', text, process.env), process.env);
}

/** The objects that one bridge has made. Equal values give the same object, so that sessions can share it. */
export class ObjectCache {
  readonly #objects = new Map<string, unknown>();

  readonly make = (name: string, value: unknown): unknown => {
    const maker = MAKERS[name as keyof typeof MAKERS] as (value: unknown) => unknown;
    // One that holds the client's functions is never sent twice, and keeping it would keep them.
    if (Object.values(value as object).some((each) => typeof each === 'function')) return maker(value);
    const key = name + JSON.stringify(value);
    if (!this.#objects.has(key)) this.#objects.set(key, maker(value));
    return this.#objects.get(key);
  };

  async close(): Promise<void> {
    const closable = [...this.#objects.values()] as { close?(): unknown }[];
    await Promise.all(
      closable.map(async (object) => object.close?.()).map((each) => each.catch(swallow('close a store'))),
    );
  }
}
