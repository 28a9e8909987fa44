import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { deferred, keepingAlive } from '../deferred.ts';
import { ifExists } from '../errors.ts';
import type { Job } from '../shell/job.ts';
import { quote } from '../shell/programs.ts';
import { splice } from './proxy.ts';
import { relay } from './relay.ts';

const POLL_MS = 400;
const MAX_PORTS = 32;
const TICKET_LENGTH = 8;
const CONTROL_TICKET = '0'.repeat(TICKET_LENGTH);
/** In /proc/net/tcp: the local address and port of a socket that listens. */
const LISTENER = /^ *\d+: (\w+):(\w{4}) \w+:0000 0A /gm;
const IPV6_LOOPBACK = '00000000000000000000000001000000';

export interface BridgeOptions {
  /** A process inside the sandbox. */
  pid: number;
  channels: string;
  /** The proxy, and the port at which commands expect it. */
  proxy?: { server: Server; port: number };
  launch(command: string): Promise<Job>;
  onPort(inside: number, outside: number): void;
}

/** Joins a sandbox's own loopback to the host's: the proxy inwards, and the servers that commands start outwards. */
export class Bridge {
  readonly #options: BridgeOptions;
  readonly #published = new Map<number, Server>();
  readonly #waiting = new Map<string, Socket>();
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
    options.proxy?.server
      .on('connection', (socket) => this.#track(socket))
      .on('error', () => {})
      .listen(join(options.channels, 'proxy'))
      .unref();
  }

  /** Starts the relay, unless it runs. A command may kill it, as it may any process in the sandbox. */
  connect(): Promise<Socket> {
    this.#control ??= (async () => {
      const { channels, proxy, launch } = this.#options;
      if (!this.#door.listening) await once(this.#door.listen(join(channels, 'ports')), 'listening');
      const arrival = deferred<Socket>();
      this.#controlArrived = arrival.resolve;
      const program = `(${relay})(require('net'), ${JSON.stringify(channels)}, ${proxy?.port ?? 0})`;
      const job = await launch(
        `NODE_OPTIONS= exec -a a3s-relay ${[process.execPath, '-e', program].map(quote).join(' ')}`,
      );
      job.finished.then(() => {
        this.#control = undefined;
        arrival.reject(new Error("The sandbox's network relay could not start."));
      });
      return keepingAlive(arrival.promise);
    })();
    return this.#control;
  }

  close(): void {
    clearInterval(this.#timer);
    for (const server of [this.#door, this.#options.proxy?.server, ...this.#published.values()]) server?.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** A port is published once it has been seen twice, so that a test's brief server is not. */
  #poll(): void {
    const listening = listenersOf(this.#options.pid);
    listening.delete(this.#options.proxy?.port ?? 0);
    for (const [port, server] of this.#published)
      if (!listening.has(port) && this.#published.delete(port)) server.close();
    for (const [port, host] of listening) {
      if (this.#seenBefore.has(port) && !this.#published.has(port) && this.#published.size < MAX_PORTS)
        this.#publish(port, host);
    }
    this.#seenBefore = listening;
  }

  #publish(port: number, host: string): void {
    const server = this.#server(async (visitor) => {
      const ticket = String(++this.#tickets).padStart(TICKET_LENGTH, '0');
      this.#waiting.set(ticket, visitor);
      await this.connect().then(
        (control) => control.write(`${ticket} ${host} ${port}\n`),
        () => visitor.destroy(),
      );
    });
    this.#published.set(port, server);
    server.once('error', () => server.listen(0, '127.0.0.1'));
    server.on('listening', () => this.#options.onPort(port, (server.address() as AddressInfo).port));
    server.listen(port, '127.0.0.1');
  }

  #admit(socket: Socket): void {
    const ticket = socket.read(TICKET_LENGTH)?.toString();
    if (ticket === undefined) return void socket.once('readable', () => this.#admit(socket));
    const visitor = this.#waiting.get(ticket);
    if (ticket === CONTROL_TICKET) this.#controlArrived(socket);
    else if (visitor && this.#waiting.delete(ticket)) splice(visitor, socket);
    else socket.destroy();
  }

  #server(onConnection: (socket: Socket) => void): Server {
    return createServer({ allowHalfOpen: true }, (socket) => onConnection(this.#track(socket)))
      .on('error', () => {})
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

/** The address to dial for each port that listens in a process's network. */
function listenersOf(pid: number): Map<number, string> {
  try {
    const read = (names: string[]) => names.map((name) => readTable(`/proc/${pid}/net/${name}`)).join('\n');
    // The full tables are slow to read, and the counts are not.
    if (!/^TCP6?: inuse [1-9]/m.test(read(['sockstat', 'sockstat6']))) return new Map();
    return new Map(
      [...read(['tcp6', 'tcp']).matchAll(LISTENER)].map(([, address, port = '']) => [
        Number.parseInt(port, 16),
        address === IPV6_LOOPBACK ? '::1' : '127.0.0.1',
      ]),
    );
  } catch {
    // The sandbox has ended.
    return new Map();
  }
}

const readTable = (path: string): string => ifExists(() => readFileSync(path, 'latin1')) ?? '';
