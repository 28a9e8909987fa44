import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Endpoint, formatEndpoint, LOCALHOST } from '../../base/net/hosts.ts';
import type { Config } from '../../config/load.ts';
import type { NetworkAccess } from '../../sandbox/network/access.ts';
import { Gate, RefusedError } from '../../sandbox/network/gate.ts';
import { hostPorts } from '../../sandbox/network/ports.ts';
import { createProxy } from '../../sandbox/network/proxy.ts';
import type { SandboxAnswer } from './protocol.ts';

const STARTUP_MS = 8000;
const POLL_MS = 100;

/**
 * The browser's way to the sandbox's servers. Their pages are the agent's code, so through this proxy localhost is the
 * sandbox's, and any other host is reached only if commands may reach it.
 */
export class SandboxProxy {
  readonly #access: NetworkAccess;
  readonly #isOffline: boolean;
  readonly #gate: Gate;
  readonly #servers: Server[] = [];
  #address: Promise<string> | undefined;

  constructor(config: Config, access: NetworkAccess, isOffline: boolean) {
    this.#access = access;
    this.#isOffline = isOffline;
    this.#gate = new Gate(config, access);
  }

  /** Gives the address at which the browser asks, with `GET /3000`, whether a port is the sandbox's. */
  start(): Promise<string> {
    this.#address ??= this.#listen(createProxy({ connect: (endpoint) => this.#connect(endpoint) })).then((proxy) =>
      this.#listen(
        createServer(async ({ url = '' }, response) => {
          const answer: SandboxAnswer = (await this.#waitForServer(Number(url.slice(1)))) ? { proxy } : {};
          response.end(JSON.stringify(answer));
        }),
      ),
    );
    return this.#address;
  }

  close(): void {
    for (const server of this.#servers) server.close().closeAllConnections();
  }

  async #listen(server: Server): Promise<string> {
    this.#servers.push(server.on('connection', (socket) => socket.unref()));
    await once(server.unref().listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  /** The newest sandbox comes first. An older one may still run a server. */
  #bridgeTo(port: number) {
    return [...this.#access.bridges].findLast((bridge) => bridge.serves(port));
  }

  /** A server that was started in the background a moment ago may not listen yet. */
  async #waitForServer(port: number): Promise<boolean> {
    const mayStart = () =>
      [...this.#access.bridges].some((bridge) => bridge.usesBackground) && !hostPorts().includes(port);
    const deadline = performance.now() + STARTUP_MS;
    while (!this.#bridgeTo(port) && mayStart() && performance.now() < deadline) await sleep(POLL_MS);
    return this.#bridgeTo(port) !== undefined;
  }

  async #connect({ host: name, port }: Required<Endpoint>): Promise<Socket> {
    const host = name.endsWith('.localhost') ? LOCALHOST : name;
    const bridge = host === LOCALHOST && this.#bridgeTo(port);
    if (bridge) return bridge.dial(port);

    // Without a bridge, as on macOS, commands share this localhost, and could use the proxy to leave the sandbox.
    if (this.#access.bridges.size === 0 || (this.#isOffline && host !== LOCALHOST))
      throw new RefusedError(`${formatEndpoint({ host, port })} is not allowed`);
    return this.#gate.connect({ host, port });
  }
}
