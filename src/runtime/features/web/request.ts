import type { LookupAddress } from 'node:dns';
import { type IncomingMessage, type RequestOptions, STATUS_CODES } from 'node:http';
import { isIP } from 'node:net';
import manifest from '../../../../package.json' with { type: 'json' };
import { unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { send, transportFor, tunnelAgentFor } from '../../base/net/http.ts';
import type { Config } from '../../config/load.ts';
import type { Secrets } from '../../config/secrets.ts';
import { checkedAddresses, type Resolver } from './address.ts';
import { webAddress } from './input.ts';
import { webDenial } from './policy.ts';

export const USER_AGENT = `Mozilla/5.0 (compatible; a3s/${manifest.version})`;

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface WebOptions {
  config: Config;
  secrets: Secrets;
  signal: AbortSignal;
  /** Throws if a redirect may not be followed. Deny rules and the address guard hold without it. */
  admitRedirect?(to: URL): Promise<void>;
  resolve?: Resolver;
  /** The folders that the agent can write to. No browser is taken from them. */
  writable?: string[];
}

/** A successful answer to a GET, each hop of which has passed the deny rules of `tool` and the address guard. */
export async function get(
  tool: string,
  address: string,
  headers: Record<string, string>,
  options: WebOptions,
): Promise<{ url: URL; response: IncomingMessage }> {
  const { config, secrets, signal } = options;
  let url = webAddress(address, secrets);
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const denied = webDenial(config, tool, url.href);
    if (denied) throw new A3sError('TOOL_FAILED', `${url.host} was not contacted. ${denied}`);
    if (hops > 0) await options.admitRedirect?.(url);
    signal.throwIfAborted();
    const response = await unlessAborted(signal, connect(url, { 'user-agent': USER_AGENT, ...headers }, options));
    const { statusCode = 0 } = response;
    if (statusCode >= 200 && statusCode < 300) return { url, response };
    response.destroy();
    // Node reads a header as Latin-1, and servers send this one as UTF-8.
    const location = Buffer.from(response.headers.location ?? '', 'latin1').toString();
    if (!REDIRECTS.includes(statusCode) || !location || !URL.canParse(location, url.href))
      throw new A3sError('TOOL_FAILED', `${url.href} answered ${statusOf(response)}.`);
    url = webAddress(new URL(location, url).href, secrets);
  }
  throw new A3sError('TOOL_FAILED', `${address} redirects in a loop, or more than ${MAX_REDIRECTS} times.`);
}

export const statusOf = ({ statusCode = 0 }: IncomingMessage): string =>
  `HTTP ${statusCode} ${STATUS_CODES[statusCode] ?? ''}`.trim();

/** One request that has passed the address guard. A body makes it a POST. */
export async function connect(url: URL, headers: Record<string, string>, options: WebOptions, body?: string) {
  const { config, signal, resolve } = options;
  const addresses = await checkedAddresses(url, config.settings.web?.allowPrivateHosts, resolve);
  signal.throwIfAborted();
  if (!addresses) return send(url, { headers, body, signal, proxyEnv: config.env });
  const agent = await tunnelAgentFor(url, config.env, signal);
  const route = agent ? { agent, ...tunnelled(url, addresses) } : direct(addresses);
  const { request } = await transportFor(url);
  return new Promise<IncomingMessage>((answered, failed) => {
    request(url, { ...route, method: body ? 'POST' : 'GET', headers: { ...headers, host: url.host }, signal }, answered)
      .on('error', failed)
      .end(body);
  });
}

/** Against DNS rebinding: the name is not resolved again, and no pooled connection to another address is used. */
function direct(addresses: LookupAddress[]): RequestOptions {
  const [{ address, family }] = addresses as [LookupAddress];
  return {
    agent: false,
    lookup: (_, { all }, done) => process.nextTick(() => (all ? done(null, addresses) : done(null, address, family))),
  };
}

/** A proxy is told the checked address. Given the name, it could resolve that to another. */
function tunnelled(url: URL, addresses: LookupAddress[]) {
  const { address } = addresses.find(({ family }) => family === 4) ?? (addresses[0] as LookupAddress);
  const isNumeric = isIP(url.hostname) || url.hostname.startsWith('[');
  return { hostname: address, servername: isNumeric ? undefined : url.hostname };
}
