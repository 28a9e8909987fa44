import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { A3sError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { download, downloadText, type Transfer } from '../../base/install/download.ts';
import { tryParseObject } from '../../base/json.ts';
import { isLoopback, isSecure } from '../../base/net/loopback.ts';
import { TELL_THE_PUBLISHER, UNCHANGED, updateError } from './errors.ts';
import TARGETS from './targets.json' with { type: 'json' };

export interface Archive {
  version: string;
  /** The one folder inside it. */
  folder: string;
  url: URL;
  sha256: string;
}

const VERSION = /^\d+\.\d+\.\d+$/;
const PLAIN_HTTP = 'plain HTTP is accepted only for this machine';

export const isNewer = (version: string, than: string): boolean =>
  version.localeCompare(than, 'en', { numeric: true }) > 0;

/** The version that a user names, or `undefined` for the latest. */
export function pinnedVersion(given = ''): string | undefined {
  const version = given.trim().replace(/^v/i, '');
  if (/^(latest)?$/i.test(version)) return undefined;
  if (VERSION.test(version)) return version;
  throw new A3sError(
    'INVALID_ARGUMENT',
    `${JSON.stringify(given)} is not a version.`,
    'Give one such as 1.2.3, or latest.',
  );
}

/** The checksum of each file that a SHA256SUMS lists. */
export function parseSums(text: string): Map<string, string> {
  const lines = text.matchAll(/^([\da-f]{64})[ \t]+\*?(\S+)[ \t]*$/gim);
  return new Map([...lines].map(([, sum = '', name = '']) => [name, sum.toLowerCase()]));
}

/** A folder that `npm run release` wrote, on the web or on a disk. */
export class Channel {
  readonly #base: URL;
  readonly #transfer: Transfer;

  constructor(address: string, env: Environment, signal: AbortSignal) {
    const base = isAbsolute(address) ? pathToFileURL(address) : URL.canParse(address) ? new URL(address) : undefined;
    if (!base || !(isSecure(base) || base.protocol === 'file:')) {
      const fault = base?.protocol === 'http:' ? `names ${base.host}, and ${PLAIN_HTTP}` : 'is not an address';
      throw updateError(
        'address_invalid',
        `A3S_RELEASE_URL ${fault}.`,
        'Set it to an https:// address, or the full path of a folder.',
      );
    }
    base.pathname = base.pathname.replace(/\/*$/, '/');
    this.#base = base;
    this.#transfer = {
      signal,
      route(url) {
        if (!isSecure(url)) throw new Error(`it redirects to ${url.protocol}//${url.host}, and ${PLAIN_HTTP}`);
        return isLoopback(url) ? undefined : env;
      },
    };
  }

  get isLocal(): boolean {
    return this.#base.protocol === 'file:';
  }

  async latest(): Promise<string> {
    const { schemaVersion, version } =
      tryParseObject(await downloadText(new URL('manifest.json', this.#base), this.#transfer)) ?? {};
    if (schemaVersion === 1 && typeof version === 'string' && VERSION.test(version)) return version;
    if (Number(schemaVersion) > 1)
      throw updateError(
        'manifest_invalid',
        'The release is in a newer format than this a3s reads.',
        'Run its installer again.',
      );
    throw updateError(
      'manifest_invalid',
      'manifest.json names no version of a3s.',
      `${UNCHANGED} Check A3S_RELEASE_URL.`,
    );
  }

  /** This platform's archive. A version that the folder does not list may have a folder of its own. */
  async archive(version: string): Promise<Archive> {
    const platform = `${process.platform}-${process.arch}`;
    const target = (TARGETS as Record<string, string>)[platform] ?? platform;
    const folder = `a3s-v${version}-${target}`;
    const sumsIn = async (place: URL) => parseSums(await downloadText(new URL('SHA256SUMS', place), this.#transfer));

    let place = this.#base;
    let sums = await sumsIn(place);
    if (![...sums.keys()].some((name) => name.startsWith(`a3s-v${version}-`))) {
      const isGitHub = place.pathname.endsWith('/latest/download/');
      place = new URL(`${isGitHub ? '../../download/' : ''}v${version}/`, place);
      sums = await sumsIn(place).catch(({ message }) => {
        throw updateError(
          'version_missing',
          `SHA256SUMS lists no a3s ${version}. ${message}`,
          `${UNCHANGED} Check the version.`,
        );
      });
    }
    for (const name of [`${folder}.tar.gz`, `${folder}.zip`]) {
      const sha256 = sums.get(name);
      if (sha256) return { version, folder, url: new URL(name, place), sha256 };
    }
    throw updateError(
      'platform_unsupported',
      `SHA256SUMS lists no archive of a3s ${version} for ${target}.`,
      TELL_THE_PUBLISHER,
    );
  }

  save({ url, sha256 }: Archive, file: string, progress: (text: string) => void): Promise<void> {
    const checksum = { algorithm: 'sha256', encoding: 'hex', expected: sha256 } as const;
    return download(url, file, checksum, { ...this.#transfer, progress });
  }
}
