import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { contains, realLocation } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { type Config, requireConfig } from '../../config/load.ts';
import { publicAddress } from '../../config/print.ts';
import type { Settings } from '../../config/schema.ts';
import type { SessionKey, SessionStore } from '../../protocol/session-store.ts';
import { FileSessionStore } from './file.ts';
import { MemorySessionStore } from './memory.ts';
import { MirroredSessionStore } from './mirrored.ts';
import type { Connection } from './remote/connect.ts';

/** `sessionStore` and `projectKey` are the session options of those names. */
export interface ConfiguredStore {
  sessionStore: Required<SessionStore>;
  /** The workspace's sessions are filed under it. A remote store serves any other key as well. */
  projectKey: string;
  backend: NonNullable<Settings['storageBackend']>;
  /** It is on a server, which other machines may share. */
  isRemote: boolean;
  /** For people: it holds no credential. */
  address: string;
  /** Ends the connections. Close the sessions first. */
  close(): Promise<void>;
}

const SCHEMES = { postgres: /^postgres/, redis: /^redis/, s3: /^http/ };

/** The store that a config names for a workspace. No driver is loaded and no server asked until it is used. */
export function openStore(config: Config, workspace: string): ConfiguredStore {
  requireConfig(config);
  const { storageBackend: backend = 'file', sessionsDir, storage = {} } = config.settings;
  const root = realLocation(workspace);
  const name = basename(root).replace(/[^\w-]+/g, '_');
  const projectKey = storage.project ?? `${name.slice(0, 40)}-${digestOf(root).slice(0, 12)}`;
  const local = { backend, projectKey, isRemote: false, close: async () => {} };
  if (backend === 'memory') return { ...local, sessionStore: new MemorySessionStore(), address: 'memory' };
  if (backend === 'file') {
    if (!config.settings.storageBackend && (storage.url || storage.bucket))
      throw invalid('The config has a storage block, but no storage_backend.', 'Set it to postgres, redis or s3.');
    const folder = expandPath(sessionsDir ?? '.a3s/tui/sessions/v1/sessions', root, config.home);
    const files = new IgnoredFolderStore(folder, sessionsDir ? folder : join(root, '.a3s', 'tui'));
    if (!contains(root, folder)) return { ...local, sessionStore: files, address: folder };
    // A folder in the workspace serves no other, and moves with it.
    const sessionStore = new MirroredSessionStore(files, root, config.home);
    return { ...local, sessionStore, address: folder, projectKey: '' };
  }

  const { url, bucket } = storage;
  const needed = backend === 's3' ? 'bucket' : 'url';
  if (!storage[needed]) {
    const next = `Add storage { ${needed} = "…" }. If it reads a variable, set that.`;
    throw invalid(`storage_backend is ${backend}, but storage.${needed} is not set.`, next);
  }
  if (url && !SCHEMES[backend].test(url))
    throw invalid(`storage_backend is ${backend}, but storage.url is ${publicAddress(url)}.`, 'Correct one of them.');
  const address = [backend === 's3' && `s3://${bucket}`, url && publicAddress(url)].filter(Boolean).join(' at ');
  const connect = async () => (await import('./remote/connect.ts'))[backend]({ ...storage, address }, config.env);
  return { backend, projectKey, address, isRemote: true, ...onFirstUse(connect) };
}

const invalid = (message: string, next: string) => new A3sError('CONFIG_INVALID', message, next);

function onFirstUse(connect: () => Promise<Connection>): Pick<ConfiguredStore, 'sessionStore' | 'close'> {
  let connecting: Promise<Connection> | undefined;
  const store = async () => {
    connecting ??= connect().catch((error) => {
      connecting = undefined;
      throw error;
    });
    return (await connecting).store;
  };
  return {
    sessionStore: {
      append: async (key, entries) => (await store()).append(key, entries),
      load: async (key) => (await store()).load(key),
      listSessions: async (projectKey) => (await store()).listSessions(projectKey),
      delete: async (key) => (await store()).delete(key),
      listSubkeys: async (key) => (await store()).listSubkeys(key),
      lease: async (key) => (await store()).lease(key),
    },
    async close() {
      const connection = connecting?.catch(() => undefined);
      connecting = undefined;
      await (await connection)?.close?.();
    },
  };
}

/** The folder that a3s makes for sessions ignores itself in git. */
class IgnoredFolderStore extends FileSessionStore {
  readonly #ignored: string;

  constructor(folder: string, ignored: string) {
    super(folder);
    this.#ignored = ignored;
  }

  override async lease(key: SessionKey): Promise<() => void> {
    if (mkdirSync(this.#ignored, { recursive: true, mode: 0o700 }))
      writeFileSync(join(this.#ignored, '.gitignore'), '*\n', { mode: 0o600 });
    return super.lease(key);
  }
}
