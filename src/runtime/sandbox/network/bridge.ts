import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { deferred } from '../../base/async/deferred.ts';
import { swallow } from '../../base/logger.ts';
import { quote } from '../../base/process/programs.ts';
import type { Job } from '../launcher/job.ts';
import { countSockets, listenersOf, publishedPorts } from './ports.ts';
import { relay } from './relay.ts';
import { splice } from './splice.ts';

const POLL_MS = 400;
const MAX_PORTS = 32;
/** Where Linux starts the ports that it hands to a server that asks for any. */
const FIRST_EPHEMERAL_PORT = 32_768;
const TICKET_LENGTH = 8;
const CONTROL_TICKET = '0'.repeat(TICKET_LENGTH);

export interface BridgeOptions {
  /** A process inside the sandbox. */
  pid: number;
  channels: string;
  /** The listeners in the sandbox that are a3s's own. */
  ownListeners(): { port: number }[];
  launch(command: string): Promise<Job>;
  onPort(inside: number, outside: number): void;
  /** Whether any command has been left running in the background. */
  usesBackground(): boolean;
}

/** Publishes the servers that commands start in a sandbox on the host's loopback. */
export class Bridge {
  readonly #options: BridgeOptions;
  readonly #published = new Map<number, Server>();
  readonly #waiting = new Map<string, (socket: Socket) => void>();
  readonly #sockets = new Set<Socket>();
  readonly #door: Server;
  readonly #timer: NodeJS.Timeout;
  #control: Promise<Socket> | undefined;
  #controlArrived: (socket: Socket) => void = () => {};
  #seenBefore = new Map<number, string>();
  #tickets = 0;

  constructor(options: BridgeOptions) {
    this.#options = options;
    this.#door = this.#server((socket) => this.#admit(socket));
    this.#timer = setInterval(() => this.#poll(), POLL_MS).unref();
  }

  /** The ports on which the sandbox's own servers listen, with the address to dial. */
  get servers(): Map<number, string> {
    const { pid, ownListeners } = this.#options;
    const own = ownListeners();
    const listening = countSockets(pid) > own.length ? listenersOf(pid) : new Map<number, string>();
    for (const { port } of own) listening.delete(port);
    return listening;
  }

  get usesBackground(): boolean {
    return this.#options.usesBackground();
  }

  /** Whether a server listens on this port in the sandbox, or is published on it. */
  serves(port: number): boolean {
    return this.#serverAt(port) !== undefined;
  }

  /** Connects to the server that `serves` found. */
  dial(port: number): Promise<Socket> {
    const server = this.#serverAt(port);
    return server ? this.#open(...server) : Promise.reject(new Error(`nothing listens on port ${port}`));
  }

  #serverAt(port: number): [number, string] | undefined {
    const servers = [...this.servers];
    const outside = (inside: number) => (this.#published.get(inside)?.address() as AddressInfo | undefined)?.port;
    return servers.find(([inside]) => inside === port) ?? servers.find(([inside]) => outside(inside) === port);
  }

  async #open(port: number, host: string): Promise<Socket> {
    const control = await this.#connect();
    const ticket = String(++this.#tickets).padStart(TICKET_LENGTH, '0');
    control.write(`${ticket} ${host} ${port}\n`);
    return new Promise((resolve) => this.#waiting.set(ticket, resolve));
  }

  /** Starts the relay, unless it runs. A command may kill it, as it may any process in the sandbox. */
  #connect(): Promise<Socket> {
    this.#control ??= (async () => {
      const { channels, launch } = this.#options;
      if (!this.#door.listening) await once(this.#door.listen(join(channels, 'ports')), 'listening');
      const arrival = deferred<Socket>();
      this.#controlArrived = arrival.resolve;
      const program = `(${relay})(require('net'), ${JSON.stringify(channels)})`;
      const job = await launch(
        `NODE_OPTIONS= exec -a a3s-relay ${[process.execPath, '-e', program].map(quote).join(' ')}`,
      );
      job.finished.then(() => {
        this.#control = undefined;
        arrival.reject(new Error("The sandbox's network relay could not start."));
      });
      return arrival.promise;
    })();
    return this.#control;
  }

  close(): void {
    clearInterval(this.#timer);
    for (const server of [this.#door, ...this.#published.values()]) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** A test's server is not published: it is brief, or else on an ephemeral port of a command in the foreground. */
  #poll(): void {
    const listening = this.servers;
    for (const [port, server] of this.#published)
      if (!listening.has(port) && this.#published.delete(port)) server.close();
    for (const [port, host] of listening) {
      if (port >= FIRST_EPHEMERAL_PORT && !this.#options.usesBackground()) continue;
      if (this.#seenBefore.has(port) && !this.#published.has(port) && this.#published.size < MAX_PORTS)
        this.#publish(port, host);
    }
    this.#seenBefore = listening;
  }

  #publish(port: number, host: string): void {
    const server = this.#server((visitor) =>
      this.#open(port, host).then(
        (socket) => splice(visitor, socket),
        () => visitor.destroy(),
      ),
    );
    this.#published.set(port, server);
    server.once('error', () => server.listen(0, '127.0.0.1'));
    server.on('listening', () => {
      const outside = (server.address() as AddressInfo).port;
      publishedPorts.add(outside);
      server.on('close', () => publishedPorts.delete(outside));
      this.#options.onPort(port, outside);
    });
    server.listen(port, '127.0.0.1');
  }

  #admit(socket: Socket): void {
    const ticket = socket.read(TICKET_LENGTH)?.toString();
    if (ticket === undefined) return void socket.once('readable', () => this.#admit(socket));
    const deliver = this.#waiting.get(ticket);
    if (ticket === CONTROL_TICKET) this.#controlArrived(socket);
    else if (deliver && this.#waiting.delete(ticket)) deliver(socket);
    else socket.destroy();
  }

  #server(onConnection: (socket: Socket) => void): Server {
    return createServer({ allowHalfOpen: true }, (socket) => onConnection(this.#track(socket)))
      .on('error', swallow('listen for a published port'))
      .unref();
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket
      .on('error', () => {})
      .on('close', () => this.#sockets.delete(socket))
      .unref();
  }
}
