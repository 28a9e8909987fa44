import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { isSecure } from '../../base/net/loopback.ts';
import { type Check, count, duration, fields, is, spelled, words } from '../../base/validate.ts';

/** A server that runs git for a workspace that has no `.git`. */
export interface RemoteGitOptions {
  baseUrl: string;
  repoId: string;
  bearerToken?: string;
  /** For mutual TLS. Each of these three is PEM text, or the path of a file that holds it. */
  clientCertPem?: string;
  clientKeyPem?: string;
  /** The authority that signed the server's certificate, if it is a private one. */
  caPem?: string;
  /** 30 s by default. */
  requestTimeoutMs?: Integer;
  /** A longer diff is cut. 1 MiB by default. */
  maxDiffBytes?: Integer;
  /** How far back `log` goes. 200 commits by default. */
  maxLogEntries?: Integer;
}

const checkFields = fields(
  {
    baseUrl: is(
      'an http or https URL with no password or query',
      (value) => typeof value === 'string' && /^https?:\/\/[^@?#]+$/i.test(value) && URL.canParse(value),
    ),
    repoId: spelled('a name', /^(?!\.{0,2}$)\P{Cs}+$/u),
    bearerToken: spelled('a token with no space or line break', /^[!-~]+$/),
    clientCertPem: words,
    clientKeyPem: words,
    caPem: words,
    requestTimeoutMs: duration,
    maxDiffBytes: count,
    maxLogEntries: count,
  } satisfies Record<keyof RemoteGitOptions, Check>,
  ['baseUrl', 'repoId'],
);

export const checkRemoteGit: Check = (given, path) => {
  checkFields(given, path);
  const { baseUrl, bearerToken, clientCertPem, clientKeyPem, caPem } = given as RemoteGitOptions;
  const url = new URL(baseUrl);
  const invalid = (message: string, next: string) => new A3sError('INVALID_ARGUMENT', `${path} ${message}`, next);
  if (!clientCertPem !== !clientKeyPem)
    throw invalid('has half of a client certificate.', 'Give both clientCertPem and clientKeyPem.');
  if ((clientCertPem || caPem) && url.protocol !== 'https:')
    throw invalid('has a certificate, which plain HTTP cannot use.', 'Give an https baseUrl.');
  if (bearerToken && !isSecure(url)) throw invalid('would send its token unencrypted.', 'Give an https baseUrl.');
};
