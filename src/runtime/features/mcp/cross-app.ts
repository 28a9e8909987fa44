import { boundedFetch } from './fetch.ts';
import type { Account } from './oauth.ts';

const TIMEOUT_MS = 30_000;

/** Token exchange (RFC 8693): the identity provider trades the user's ID token for a grant to one server. */
export async function crossAppGrant(
  { settings, env }: Account,
  audience: string,
  scope?: string,
): Promise<URLSearchParams> {
  const { tokenUrl, clientId, idToken } = settings.oauth?.identityProvider ?? {};
  if (!tokenUrl || !clientId || !idToken)
    throw new Error('Give identity_provider a token_url, a client_id and an id_token.');
  const body = new URLSearchParams({
    grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
    requested_token_type: 'urn:ietf:params:oauth:token-type:id-jag',
    subject_token_type: 'urn:ietf:params:oauth:token-type:id_token',
    subject_token: idToken,
    client_id: clientId,
    resource: settings.url ?? '',
    audience,
    ...(scope && { scope }),
  });
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const response = await boundedFetch(env)(tokenUrl, {
    method: 'POST',
    headers,
    body,
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`The identity provider refused the ID token (HTTP ${response.status}).`);
  const { access_token: assertion } = (await response.json()) as { access_token: string };
  return new URLSearchParams({ grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion });
}
