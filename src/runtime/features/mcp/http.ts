import {
  type FetchLike,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { hasOwnKey } from './declaration.ts';
import { boundedFetch } from './fetch.ts';
import { type Account, CHECKS_ISSUER, Credentials } from './oauth.ts';

export function httpTransport(account: Account, isSse: boolean, fail: (reason: string) => void): Transport {
  const { url = '', headers = {} } = account.settings;
  const address = new URL(url);
  const authProvider = hasOwnKey(account.settings) ? undefined : new Credentials(account);
  const bounded = boundedFetch(account.env, fail);
  const fetch: FetchLike = async (target, init) => {
    const sent = new Headers(init?.headers);
    // The server's headers are not for its authorization server.
    if (new URL(target).origin === address.origin)
      for (const [name, value] of Object.entries(headers)) sent.set(name, value);
    const response = await bounded(target, { ...init, headers: sent });
    authProvider?.noteChallenge(response);
    return response;
  };
  return new (isSse ? SSEClientTransport : StreamableHTTPClientTransport)(address, {
    authProvider,
    fetch,
    ...CHECKS_ISSUER,
  });
}
