import { statSync } from 'node:fs';
import { join } from 'node:path';
import { PrivateFile } from '../base/fs/private-file.ts';
import type { Home } from '../base/home.ts';
import { logSwallowed } from '../base/logger.ts';

export interface OsLogin {
  accessToken: string;
  /** A pasted token has none. */
  refreshToken?: string;
  /** In milliseconds since 1970. */
  expiresAt?: number;
  account?: string;
  /** What the gateway last listed, so that a session starts, and knows its window, without asking. */
  models?: { id: string; context?: number }[];
}

/** The logins to A3S OS, by address: a token is never found under another one than gave it. */
export class OsLogins {
  readonly #file: PrivateFile<{ logins: Record<string, OsLogin | undefined> }>;

  constructor(home: Home) {
    this.#file = new PrivateFile(join(home.a3s, 'os-auth.json'));
  }

  get path(): string {
    return this.#file.path;
  }

  /** Differs whenever the file does, and is empty if there is none. */
  get stamp(): string {
    try {
      const stats = statSync(this.path, { throwIfNoEntry: false });
      return stats ? `${stats.ino}:${stats.mtimeMs}:${stats.size}` : '';
    } catch (error) {
      logSwallowed('stat the A3S OS logins', error);
      return '';
    }
  }

  get(address: string): OsLogin | undefined {
    return this.#all().get(address);
  }

  tokens(): string[] {
    return [...this.#all().values()].flatMap(({ accessToken, refreshToken }) =>
      [accessToken, refreshToken ?? []].flat(),
    );
  }

  /** Only under the lock that `OsAccount` takes. */
  set(address: string, login: OsLogin | undefined): void {
    this.#file.update({ logins: { ...Object.fromEntries(this.#all()), [address]: login } });
  }

  #all(): Map<string, OsLogin> {
    const entries = Object.entries(this.#file.read().logins ?? {});
    return new Map(entries.filter((entry): entry is [string, OsLogin] => isLogin(entry[1])));
  }
}

/** What can stand in a header. */
export const isToken = (value: unknown): value is string => typeof value === 'string' && /^[!-~]{1,16384}$/.test(value);

function isLogin(login: OsLogin | undefined): boolean {
  const { accessToken, refreshToken = accessToken, account = '', models = [] } = login ?? {};
  const areModels = Array.isArray(models) && models.every((model) => typeof model?.id === 'string');
  return isToken(accessToken) && isToken(refreshToken) && typeof account === 'string' && areModels;
}
