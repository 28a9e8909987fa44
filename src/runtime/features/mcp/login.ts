import { auth, type FetchLike } from '@modelcontextprotocol/client';
import { type LoginOptions, withCallback } from '../../base/net/oauth-callback.ts';
import { openAddress } from '../../base/process/open-url.ts';
import { boundedFetch } from './fetch.ts';
import { type Account, CHECKS_ISSUER, Credentials } from './oauth.ts';
import type { Login } from './tokens.ts';

/** The authorization code flow, with a loopback redirect (RFC 8252). An earlier login stands until this one succeeds. */
export async function logIn({ settings, file, env }: Account, options: LoginOptions): Promise<void> {
  const { url: serverUrl = '', oauth } = settings;
  await withCallback(
    { port: oauth?.callbackPort, minutes: 5, signal: options.signal },
    async ({ port, state, signal, code, issuer }) => {
      const { challenge, client } = file.read();
      // A dynamic client registration (RFC 7591) holds only for the port that it named, so each login makes its own.
      const fresh: Login = { client: oauth?.clientId ? client : undefined };
      const staged = { read: () => fresh, update: (change: Login) => void Object.assign(fresh, change) };
      // A client that was registered for Claude Code names localhost.
      const host = oauth?.callbackPort ? 'localhost' : '127.0.0.1';
      const redirectUrl = `http://${host}:${port}/callback`;
      const open = ({ protocol, href }: URL) => {
        if (!/^https?:$/.test(protocol)) throw new Error('Its login page is not a web address.');
        options.onUrl(href);
        openAddress(href, env);
      };
      const provider = new Credentials({ settings, env, file: staged }, { redirectUrl, state, open });
      const fetchFn: FetchLike = (target, init) => boundedFetch(env)(target, { ...init, signal });
      const request = {
        serverUrl,
        fetchFn,
        ...CHECKS_ISSUER,
        scope: [...(oauth?.scopes ?? []), challenge?.scope ?? ''].join(' ').trim(),
        resourceMetadataUrl: challenge?.metadataUrl ? new URL(challenge.metadataUrl) : undefined,
      };
      if ((await auth(provider, request)) === 'REDIRECT')
        await auth(provider, { ...request, authorizationCode: await code(), iss: await issuer() });
      file.update(fresh);
    },
  );
}
