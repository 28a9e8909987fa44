import type { Socket as UdpSocket } from 'node:dgram';
import { isIP, type Server, type Socket } from 'node:net';
import { Mutex } from '../../base/async/mutex.ts';
import type { Environment } from '../../base/home.ts';
import { swallow } from '../../base/logger.ts';
import {
  type Endpoint,
  endpointOfUrl,
  LOCALHOST,
  normalizeHost,
  parseEndpoint,
  WEB_PORTS,
} from '../../base/net/hosts.ts';
import { proxiesOf } from '../../base/net/http.ts';
import { resolveHost } from './dial.ts';
import { parseQuery } from './dns.ts';
import { forward } from './forward.ts';
import type { Gate } from './gate.ts';
import type { Binding, NetworkNamespace } from './namespace.ts';
import { hostPorts, listenersOf } from './ports.ts';
import { PROXY_PORT } from './variables.ts';

const MAX_NAMES = 250;
const MAX_LOCAL_PORTS = 64;
/** Tests look such names up to see a failure, and no public server knows them. */
const UNREGISTERED = /^[^.]*$|\.(invalid|test|example|local|localdomain|localhost|internal|arpa)$/;

interface Route extends Binding {
  /** Where its connections go. Without one, it is the resolver or the HTTP proxy. */
  target?: Required<Endpoint>;
}

const keyOf = ({ address, port, udp }: Binding) => `${address} ${port} ${udp}`;

/**
 * Stands in for the network inside a Linux sandbox, so that any client works with no proxy setting. It answers lookups
 * with a loopback address for each name, listens there, and passes what arrives to the gate.
 */
export class Gateway {
  /** Why there is no way out, if the gateway could not start. */
  problem: string | undefined;
  readonly #namespace: NetworkNamespace;
  readonly #programs: { nsenter?: string; ip?: string };
  readonly #gate: Gate;
  readonly #ownProxies: Endpoint[];
  readonly #addresses = new Map<string, string>();
  /** What the running commands are known to need, and the names that they have looked up. */
  #expected: Endpoint[] = [];
  readonly #inUse = new Set<string>();
  readonly #connected = new Set<string>();
  #localPorts: number[] = [];
  readonly #bound = new Map<string, { route: Route; socket?: Server | UdpSocket }>();
  readonly #connections = new Set<Socket>();
  readonly #updates = new Mutex();
  #proxy: Promise<Server> | undefined;
  #isClosed = false;

  constructor(namespace: NetworkNamespace, programs: { nsenter?: string; ip?: string }, gate: Gate, env: Environment) {
    this.#namespace = namespace;
    this.#programs = programs;
    this.#gate = gate;
    this.#ownProxies = proxiesOf(env)
      .filter((url) => !url.startsWith('socks'))
      .flatMap((url) => endpointOfUrl(url.includes('://') ? url : `http://${url}`) ?? []);
  }

  get pid(): number {
    return this.#namespace.pid;
  }

  /** The TCP listeners that are a3s's and no command's. */
  get listeners(): Route[] {
    return [...this.#bound.values()].flatMap(({ route, socket }) => (socket && !route.udp ? route : []));
  }

  /** The names that the latest commands looked up, and for which no connection arrived. */
  get unconnectedNames(): string[] {
    return [...this.#inUse].filter((name) => !this.#connected.has(name));
  }

  /**
   * Makes ready for a command. A port is held no longer than needed, since the sandbox's own servers may want it.
   * `askablePorts` of localhost are held though not allowed, so that a connection there can wait for the user.
   */
  prepare(expected: Endpoint[], askablePorts: number[]): Promise<void> {
    if (this.#gate.clients.size <= 1) {
      this.#expected = [];
      this.#inUse.clear();
      this.#connected.clear();
    }
    this.#expected.push(...expected);
    const isOpen = (port?: number) => this.#gate.allows({ host: LOCALHOST, port });
    const served = isOpen() || askablePorts.length > 0 ? hostPorts() : [];
    const wanted = served.filter((port) => isOpen(port) || askablePorts.includes(port));
    // A server of the sandbox's own keeps its port, on both loopback addresses.
    const isFree = (port: number) =>
      this.listeners.some((each) => each.port === port) || !listenersOf(this.pid).has(port);
    this.#localPorts = wanted.slice(0, MAX_LOCAL_PORTS).filter(isFree);
    return this.#update();
  }

  close(): void {
    this.#isClosed = true;
    for (const { socket } of this.#bound.values()) socket?.close();
    this.#bound.clear();
    for (const connection of this.#connections) connection.destroy();
  }

  #routes(): Route[] {
    const known = [...this.#gate.patterns.map(parseEndpoint), ...this.#expected, ...this.#ownProxies];
    const to = (address: string, host: string) => (port: number) => ({ address, port, target: { host, port } });
    const portsOf = (host: string) =>
      known.flatMap((each) =>
        each.port && (each.host === host || (each.host.startsWith('*') && host.endsWith(each.host.slice(1))))
          ? each.port
          : [],
      );
    const localPorts = [
      ...this.#localPorts,
      ...this.#ownProxies.flatMap((each) => (each.host === LOCALHOST && each.port) || []),
    ];
    return [
      { address: '127.0.0.1', port: 53, udp: true },
      { address: '127.0.0.1', port: PROXY_PORT },
      ...['127.0.0.1', '::1'].flatMap((address) => localPorts.map(to(address, LOCALHOST))),
      ...known.flatMap(({ host, port }) => (isIP(host) ? (port ? [port] : WEB_PORTS).map(to(host, host)) : [])),
      ...[...this.#addresses].flatMap(([name, address]) =>
        [...WEB_PORTS, ...(this.#inUse.has(name) ? portsOf(name) : [])].map(to(address, name)),
      ),
    ];
  }

  #update(): Promise<void> {
    return this.#updates.run(async () => {
      if (this.#isClosed || this.problem) return;
      const wanted = new Map(this.#routes().map((route) => [keyOf(route), route]));
      for (const [key, { socket }] of this.#bound) if (!wanted.has(key) && this.#bound.delete(key)) socket?.close();
      const missing = [...wanted.values()].filter((route) => !this.#bound.has(keyOf(route)));
      if (missing.length === 0) return;
      for (const route of missing) this.#bound.set(keyOf(route), { route });
      const bindings = missing.map(({ address, port, udp }) => ({ address, port, udp }));
      await this.#namespace
        .bind(bindings, this.#programs, (index, socket) => this.#serve(missing[index] as Route, socket))
        .catch(({ message }: Error) => (this.problem = message));
    });
  }

  #serve(route: Route, socket: Server | UdpSocket): void {
    if (this.#isClosed) return void socket.close();
    this.#bound.set(keyOf(route), { route, socket });
    socket.unref().on('error', swallow('serve a sandbox route'));
    if ('send' in socket) {
      socket.on('message', async (packet, { address, port }) => {
        const query = parseQuery(packet);
        const answer = query?.answer(await this.#resolve(query.name));
        if (answer && port && !this.#isClosed) socket.send(answer, port, address);
      });
    } else socket.on('connection', (connection) => void this.#accept(connection, route.target));
  }

  async #resolve(given: string): Promise<string | undefined> {
    const host = normalizeHost(given);
    if (!host || isIP(host)) return undefined;
    if (host === LOCALHOST || host.endsWith('.localhost')) return '127.0.0.1';
    const isProxy = this.#ownProxies.some((each) => each.host === host);
    if (!isProxy && !this.#gate.allows({ host })) {
      const expected = this.#expected.find((each) => each.host === host);
      if (!expected && UNREGISTERED.test(host) && !(await resolveHost(host).catch(() => false))) return undefined;
      if (!this.#gate.mayAllow(expected ?? { host })) return undefined;
    }
    if (!this.#addresses.has(host)) {
      // The oldest name gives way, and its address is not used again soon.
      const [oldest = ''] = this.#addresses.keys();
      if (this.#addresses.size >= MAX_NAMES) this.#addresses.delete(oldest);
      this.#addresses.set(host, nextAddress());
    }
    this.#inUse.add(host);
    await this.#update();
    return this.#addresses.get(host);
  }

  async #accept(connection: Socket, target: Route['target']): Promise<void> {
    this.#connections.add(connection);
    if (target) this.#connected.add(target.host);
    connection.allowHalfOpen = true;
    connection
      .setNoDelay()
      .on('error', () => {})
      .on('close', () => this.#connections.delete(connection))
      .unref();
    // A tool whose own settings name the user's proxy gets a3s's, which goes on through theirs.
    const isProxy = !target || this.#ownProxies.some(({ host, port }) => host === target.host && port === target.port);
    if (!isProxy) return forward(connection, target, this.#gate);
    this.#proxy ??= import('./proxy.ts').then(({ createProxy }) => createProxy(this.#gate));
    (await this.#proxy).emit('connection', connection);
  }
}

let addressesGiven = 0;

function nextAddress(): string {
  const n = addressesGiven++;
  return `127.77.${Math.floor(n / 250) % 250}.${(n % 250) + 1}`;
}
