import { createHash, randomBytes } from 'node:crypto';
import { A3sError } from '../../base/errors.ts';
import { type LoginOptions, withCallback } from '../../base/net/oauth-callback.ts';
import { showInBrowser } from '../../config/browser.ts';
import type { Config } from '../../config/load.ts';
import { isToken, type OsLogin } from '../../config/os-logins.ts';
import { Secrets } from '../../config/secrets.ts';
import { REDACTED } from '../../protocol/redacted.ts';
import { listModels } from '../../providers/discover.ts';
import { OS_PROVIDER, osAddress } from '../../providers/models/gateway.ts';
import { CLIENT_ID, OsAccount } from '../../providers/models/os-account.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';

export interface OsStatus {
  address: string;
  signedIn: boolean;
  account?: string;
  /** When the present token runs out, as ISO 8601. */
  expiresAt?: string;
  /** It is renewed without the user. */
  refreshes: boolean;
  /** The gateway's, as `a3s-os/id`. */
  models: string[];
  /** Why there is no login, or no list of models. */
  problem?: string;
  summary: string;
}

/** Signs in with `token`, or else in the browser. An earlier login stands until this one succeeds. */
export async function signIn(
  config: Config,
  workspace: string,
  { token, ...options }: LoginOptions & { token?: string },
): Promise<OsStatus> {
  const account = new OsAccount(config, osAddress(config));
  let login: OsLogin | undefined;
  try {
    login = token === undefined ? await inBrowser(account, config, workspace, options) : pasted(token);
    login.account = await account.nameFor(login.accessToken, options.signal).catch((error) => {
      // Only this tests a pasted token. A server that merely keeps no names is no reason to fail.
      const isTold = error instanceof ModelFailure && error.kind !== 'rejected';
      if (token !== undefined && isTold) throw error;
      return undefined;
    });
    options.signal?.throwIfAborted();
    await account.change(() => login);
  } catch (error) {
    if (options.signal?.aborted) throw new A3sError('CANCELLED', 'The sign-in was cancelled.');
    const { code, message, suggestion = 'Try again, in the browser or with a token.' } = A3sError.from(error);
    const cause = login ? message.replaceAll(login.accessToken, REDACTED) : message;
    const kept = code === 'INVALID_ARGUMENT' ? code : 'LOGIN_FAILED';
    throw new A3sError(kept, `The sign-in to ${account.address} failed. ${cause}`, suggestion);
  }
  return statusOf(config);
}

/** Forgets the login, and says so. The server is not told: no way to revoke a token is public. */
export async function signOut(config: Config): Promise<{ address: string; wasSignedIn: boolean; summary: string }> {
  const account = new OsAccount(config, osAddress(config));
  const { address, login } = account;
  if (login) await account.change(() => undefined);
  const summary = login ? `Signed out of ${address}.` : `You were not signed in to ${address}.`;
  return { address, wasSignedIn: login !== undefined, summary };
}

/** Asks the gateway for its models, which tests the login and renews it if that is due. */
export async function statusOf(config: Config): Promise<OsStatus> {
  const account = new OsAccount(config, osAddress(config));
  const { address } = account;
  const { models = [], error, isRefused } = account.login ? await listModels(config, OS_PROVIDER) : {};
  const { account: name, expiresAt, refreshToken, accessToken } = account.login ?? {};
  const signedIn = accessToken !== undefined && !isRefused;
  const state = signedIn ? `Signed in to ${address}${name ? ` as ${name}` : ''}.` : `Not signed in to ${address}.`;
  const problem = error && (isRefused ? error : `Its gateway lists no models: ${error}`);
  return new Secrets(config).redactAll({
    address,
    signedIn,
    account: name,
    expiresAt: new Date(expiresAt ?? Number.NaN).toJSON() ?? undefined,
    refreshes: refreshToken !== undefined,
    models: models.map(({ id }) => `${OS_PROVIDER}/${id}`),
    problem,
    summary: problem ? `${state} ${problem}` : state,
  });
}

function pasted(text: string): OsLogin {
  const accessToken = text
    .trim()
    .replace(/^(["'])(.*)\1$/, '$2')
    .replace(/^Bearer\s+/i, '');
  if (isToken(accessToken)) return { accessToken };
  throw new A3sError('INVALID_ARGUMENT', 'A token is one word of ASCII, up to 16 KiB.', 'Copy it again.');
}

function inBrowser(account: OsAccount, config: Config, workspace: string, options: LoginOptions): Promise<OsLogin> {
  return withCallback({ minutes: 3, signal: options.signal }, async ({ port, state, signal, code }) => {
    const verifier = randomBytes(32).toString('base64url');
    const redirect_uri = `http://127.0.0.1:${port}/callback`;
    const query = new URLSearchParams({
      response_type: 'code',
      client_id: CLIENT_ID,
      redirect_uri,
      state,
      code_challenge: createHash('sha256').update(verifier).digest('base64url'),
      code_challenge_method: 'S256',
      scope: 'profile offline_access',
    });
    const page = `${account.address}/oauth/authorize?${query}`;
    options.onUrl(page);
    showInBrowser(page, config, workspace);
    const grant = { grant_type: 'authorization_code', code: await code(), redirect_uri, code_verifier: verifier };
    return account.exchange(grant, signal);
  });
}
