import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { EventEmitter, once } from 'node:events';
import type { ClientRequest } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import type { Environment } from '../../base/home.ts';
import { type Endpoint, LOCALHOST, WEB_PORTS } from '../../base/net/hosts.ts';
import { tunnelAgentFor } from '../../base/net/http.ts';

const LOOPBACK = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

export const resolveHost = async (host: string): Promise<LookupAddress[]> =>
  host === LOCALHOST ? LOOPBACK : lookup(host, { all: true });

/**
 * Connects to an allowed endpoint, through the user's own proxy if they have one for it. The name is resolved once
 * (against DNS rebinding), and `check` throws or gives the addresses that may be used.
 */
export async function dial(
  { host, port }: Required<Endpoint>,
  env: Environment,
  check: (addresses: LookupAddress[]) => Promise<LookupAddress[]>,
): Promise<Socket> {
  const url = new URL(`${port === 80 ? 'http' : 'https'}://${isIP(host) === 6 ? `[${host}]` : host}:${port}`);
  const agent = host === LOCALHOST ? undefined : await tunnelAgentFor(url, env);
  // Behind a proxy, often only the proxy can resolve a name.
  const found = await resolveHost(host).catch((error) => (agent ? [] : Promise.reject(error)));
  const addresses = found.length > 0 ? await check(found) : [];
  if (!agent) return connectTo(addresses, port);

  // The command speaks TLS itself, so only the agent's socket is wanted. There is no request but to hear its events.
  const socket = await agent.connect(new EventEmitter() as ClientRequest, { host, port, secureEndpoint: false });
  if (socket.writable) return socket;
  // Most proxies tunnel only to the web's ports, and a database's own client would not have asked one.
  if (addresses.length > 0 && !WEB_PORTS.includes(port)) return connectTo(addresses, port);
  throw new Error("the user's proxy refused the tunnel");
}

async function connectTo(addresses: LookupAddress[], port: number): Promise<Socket> {
  const socket = connect({
    host: 'checked',
    port,
    allowHalfOpen: true,
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_host, _options, callback) => process.nextTick(callback, null, addresses),
  });
  try {
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    // Node gives each address but the last only 250 ms, which a busy or distant server may need.
    const attempts: { code?: string; address?: string }[] = error instanceof AggregateError ? error.errors : [];
    const slow = attempts.slice(0, -1).find(({ code }) => code === 'ETIMEDOUT')?.address;
    if (!slow) throw error;
    return connectTo([{ address: slow, family: isIP(slow) }], port);
  }
}
