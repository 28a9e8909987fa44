import type { Agent, IncomingMessage } from 'node:http';
import type { Environment } from '../home.ts';
import { prepareTls } from './tls-trust.ts';

export interface HttpOptions {
  headers?: Record<string, string>;
  /** Makes the request a POST. */
  body?: string | Uint8Array;
  method?: string;
  signal: AbortSignal;
  /** How long the server may stay silent, before or during its answer. */
  silenceMs?: number;
  /** Proxies are used only if this has a proxy variable. */
  proxyEnv?: Environment;
  /** PEM: a client's certificate and key, and the authorities to trust in place of the usual ones. */
  tls?: Partial<Record<'cert' | 'key' | 'ca', string>>;
  /** It must not reach the server twice, so it is never sent again. */
  atMostOnce?: boolean;
}

const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);

const proxyAgents: Record<string, Promise<Agent>> = {};

export const proxiesOf = (env?: Environment): string[] => PROXY_VARIABLES.flatMap((name) => env?.[name] || []);

const usesTls = (address: string): boolean => /^https:/i.test(address);

export async function transportFor(url: URL, env?: Environment) {
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  if ([url.href, ...proxiesOf(env)].some(usesTls)) await prepareTls();
  if (proxiesOf(env).length === 0) return { request };
  // On a socket that it uses again, the agent would send a plain HTTP proxy a path without its host.
  const keepAlive = url.protocol === 'https:';
  proxyAgents[url.protocol] ??= import('proxy-agent').then(({ ProxyAgent }) => new ProxyAgent({ keepAlive }));
  return { request, agent: await proxyAgents[url.protocol] };
}

/** An agent that tunnels through the user's proxy for `url`, if they have one. */
export async function tunnelAgentFor(url: URL, env: Environment, signal?: AbortSignal) {
  const proxy = proxiesOf(env).length > 0 && (await import('proxy-from-env')).getProxyForUrl(url.href);
  if (!proxy) return undefined;
  if (usesTls(proxy)) await prepareTls();
  return proxy.startsWith('socks')
    ? new (await import('socks-proxy-agent')).SocksProxyAgent(proxy)
    : new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { signal });
}

export async function send(url: URL, options: HttpOptions): Promise<IncomingMessage> {
  const { headers, body, signal, silenceMs, method = body ? 'POST' : 'GET' } = options;
  const { request, agent } = await transportFor(url, options.proxyEnv);
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const outgoing = request(url, { method, headers, agent, signal, timeout: silenceMs ?? 0, ...options.tls });
    outgoing.on('response', (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    outgoing.on('timeout', () => {
      const silence = new Error(`no data for ${Number(silenceMs) / 1000} s (llm_api_timeout_ms)`);
      (response ?? outgoing).destroy(silence);
    });
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      // A server may close an idle connection just as it is reused. That is no failure of the request.
      const wasIdle = !response && outgoing.reusedSocket && error.code === 'ECONNRESET';
      if (wasIdle && !options.atMostOnce) resolve(send(url, options));
      else reject(error);
    });
    outgoing.end(body);
  });
}
