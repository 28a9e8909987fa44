import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { type Endpoint, hostGrant, LOCALHOST, parseEndpoint } from '../../base/net/hosts.ts';
import { proxiesOf } from '../../base/net/http.ts';
import { quote } from '../../base/process/programs.ts';
import { readShell } from '../../base/shell-syntax/parse.ts';
import type { Config } from '../../config/load.ts';
import type { Cause, Evidence } from '../hints/explain.ts';
import type { NetworkAccess } from './access.ts';
import { destinationsOf } from './destinations.ts';
import { type Client, Gate } from './gate.ts';
import { Gateway } from './gateway.ts';
import type { NetworkNamespace } from './namespace.ts';
import { countFailures } from './ports.ts';
import { servicesFor } from './services.ts';
import { NO_RETRIES, PROXY_PORT, proxyVariables } from './variables.ts';

/** These may be sent to any port, which only a proxy can follow. Other commands get no variable: tests would notice. */
const WANTS_PROXY = /(^|[\s;&|(])(curl|wget|git (-\S+ \S+ )*(clone|fetch|pull|ls-remote|submodule)) |\bhttps?_proxy\b/i;

/** PostgreSQL, MySQL, Redis and MongoDB, which drivers try when nothing names a port. */
const DATABASE_PORTS = [5432, 3306, 6379, 27017];
const STARTS_DATABASE = /\b(postgres|pg_ctl\w*|pg_virtualenv|(redis|valkey)-server|mongod|mysqld|mariadbd)( |$)/;

/** One command's use of the network. */
export interface NetworkUse {
  /** Shell text that sets its variables. It has no line break, so that the command's lines keep their numbers. */
  preamble: string;
  end(): void;
  /** Each refusal is told once. */
  explain(evidence: Evidence): Promise<Cause[]>;
}

export interface NetworkOptions {
  root: string;
  config: Config;
  access: NetworkAccess;
  /** Absent on macOS, where commands share the host's loopback and reach the proxy there. */
  linux?: { namespace: NetworkNamespace; nsenter?: string; ip?: string };
}

/** The way out of one sandbox. It is loaded for the first command that may want it. */
export class SandboxNetwork {
  readonly gateway: Gateway | undefined;
  readonly #options: NetworkOptions;
  readonly #gate: Gate;
  #proxy: Promise<Server> | undefined;

  constructor(options: NetworkOptions) {
    const { config, access, linux } = options;
    this.#options = options;
    this.#gate = new Gate(config, access);
    this.gateway = linux && new Gateway(linux.namespace, linux, this.#gate, config.env);
  }

  /** Settles once the command can count on the network. The user is asked only for one that `isAwaited`. */
  async begin(command: string, isAwaited: boolean): Promise<NetworkUse> {
    const options = this.#options;
    const { root, config, access } = options;
    const gate = this.#gate;
    const gateway = this.gateway;
    const ending = new AbortController();
    const client: Client = {
      allowed: access.allowedHosts(),
      approved: [],
      attended: isAwaited ? ending.signal : undefined,
      refusals: new Map(),
    };
    const { parts } = readShell(command);
    const { certain, possible, workdirs } = destinationsOf(parts, root, root, config.home, access.env);
    const canAsk = isAwaited && access.canAsk();
    const services = canAsk ? servicesFor(workdirs, root).map(({ endpoint }) => endpoint) : [];
    const expected = [...certain, ...possible];
    gate.clients.add(client);
    const askablePorts = canAsk ? localPortsFor(command, expected, services, workdirs) : [];
    await gateway?.prepare(
      [...expected, ...services],
      askablePorts.filter((port) => !access.declined.has(hostGrant({ host: LOCALHOST, port }))),
    );
    const before = gateway && countFailures(gateway.pid);

    const isShut = (host: string, port?: number) => !gate.allows({ host, port }) && (!canAsk || host === LOCALHOST);
    const hasNoHost = !canAsk && gate.patterns.every((pattern) => parseEndpoint(pattern).host === LOCALHOST);
    const wantsProxy = !gateway || proxiesOf(config.env).length > 0 || WANTS_PROXY.test(command);
    const variables = {
      ...((hasNoHost || expected.some(({ host, port }) => isShut(host, port))) && NO_RETRIES),
      ...(wantsProxy && proxyVariables(gateway ? PROXY_PORT : await this.#listenOnHost())),
    };
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
    return {
      preamble: assignments.length > 0 ? `export ${assignments.join(' ')}; ` : '',
      end() {
        ending.abort();
        gate.clients.delete(client);
      },
      async explain(evidence) {
        const refusals = [...client.refusals.values()];
        client.refusals.clear();
        const now = gateway && countFailures(gateway.pid);
        const failures = {
          refused: Boolean(now && before && now.refused > before.refused),
          unroutable: Boolean(now && before && now.unroutable > before.unroutable),
        };
        if (before) Object.assign(before, now);
        if (refusals.length === 0 && !failures.refused && !failures.unroutable && !evidence.failed) return [];
        const { networkCauses } = await import('./causes.ts');
        return networkCauses({ ...evidence, ...failures, ...options, refusals, expected, workdirs, gate, gateway });
      },
    };
  }

  close(): void {
    this.gateway?.close();
    this.#proxy?.then((server) => server.close());
  }

  async #listenOnHost(): Promise<number> {
    this.#proxy ??= import('./proxy.ts').then(async ({ createProxy }) => {
      const server = createProxy(this.#gate).on('connection', (socket) => socket.unref());
      await once(server.listen(0, '127.0.0.1'), 'listening');
      return server.unref();
    });
    return ((await this.#proxy).address() as AddressInfo).port;
  }
}

/** The ports of localhost on which a command would be a client, and not a server. */
function localPortsFor(command: string, expected: Endpoint[], services: Endpoint[], workdirs: string[]): number[] {
  if (STARTS_DATABASE.test(command)) return [];
  // Such as the registry that the settings name, from which any build may download.
  const implied = expected.filter(({ port }) => !command.includes(String(port)));
  // A script of several programs, or one that names a port twice, may well start the server that it calls.
  const called = expected.filter(({ port }) => workdirs.length === 1 && command.split(String(port)).length === 2);
  return [
    ...(workdirs.length > 0 ? DATABASE_PORTS : []),
    ...[...implied, ...called, ...services].flatMap(({ host, port }) => (host === LOCALHOST && port) || []),
  ];
}
