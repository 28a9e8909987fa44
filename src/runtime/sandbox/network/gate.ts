import type { LookupAddress } from 'node:dns';
import { isIP, type Socket } from 'node:net';
import { getOrInsert } from '../../base/collections.ts';
import {
  type Endpoint,
  findRestriction,
  formatEndpoint,
  hostGrant,
  LOCALHOST,
  matchesHost,
  normalizeHost,
} from '../../base/net/hosts.ts';
import { isPublicAddress } from '../../base/net/public-address.ts';
import type { Config } from '../../config/load.ts';
import type { NetworkAccess } from './access.ts';
import { dial } from './dial.ts';
import { withDownloadHosts } from './registries.ts';

/** Why a connection was not made. */
export interface Refusal {
  endpoint: Endpoint;
  kind: 'not-allowed' | 'declined' | 'denied' | 'unreachable';
  /** The rule, what the user said, or the system's error. */
  detail?: string;
  /** The allowed name that led to this private address. */
  via?: string;
}

/** A running command, as the gate knows it. */
export interface Client {
  /** What was allowed when it started, which takes in what was approved along with it. */
  allowed: string[];
  /** What the user has said yes to since. */
  approved: string[];
  /** Set while a call waits for the command, and aborts when it no longer does. */
  attended?: AbortSignal;
  refusals: Map<string, Refusal>;
}

export class RefusedError extends Error {}

export const NO_UNDO = 'Undo does not reach there.';

const MAX_REFUSALS = 100;

/** Decides on each connection of a session's commands. They share a sandbox, so what one may reach, all may while it runs. */
export class Gate {
  readonly clients = new Set<Client>();
  readonly #config: Config;
  readonly #access: NetworkAccess;
  readonly #questions = new Map<string, Promise<void>>();

  constructor(config: Config, access: NetworkAccess) {
    this.#config = config;
    this.#access = access;
  }

  get patterns(): string[] {
    return [
      ...this.#access.allowedHosts(),
      ...[...this.clients].flatMap(({ allowed, approved }) => [...allowed, ...approved]),
    ];
  }

  allows(endpoint: Endpoint): boolean {
    const { deny, ask } = this.#config.settings.permissions ?? {};
    if (findRestriction(deny, endpoint)) return false;
    const patterns = findRestriction(ask, endpoint)
      ? [...this.clients].flatMap(({ approved }) => approved)
      : this.patterns;
    return patterns.some((pattern) => matchesHost(pattern, endpoint));
  }

  /** Whether a connection could go through, if need be after a question. If not, that is recorded. */
  mayAllow(endpoint: Endpoint, via?: string): boolean {
    if (this.allows(endpoint)) return true;
    const rule = findRestriction(this.#config.settings.permissions?.deny, endpoint);
    const asker = this.#asker;
    if (!rule && asker) return asker.refusals.get(formatEndpoint(endpoint))?.kind !== 'declined';
    this.#record({ endpoint, kind: rule ? 'denied' : 'not-allowed', detail: rule, via });
    return false;
  }

  /** Rejects with a `RefusedError` if the connection is not allowed. */
  async connect(endpoint: Required<Endpoint>): Promise<Socket> {
    await this.#require(endpoint);
    try {
      return await dial(endpoint, this.#config.env, (addresses) => this.#checkAddresses(endpoint, addresses));
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (!(error instanceof RefusedError)) this.#record({ endpoint, kind: 'unreachable', detail: code ?? message });
      throw error;
    }
  }

  /** An allowed name opens public addresses only. Any other must be allowed in its own right (SSRF). */
  async #checkAddresses({ host, port }: Endpoint, addresses: LookupAddress[]): Promise<LookupAddress[]> {
    if (host === LOCALHOST || isIP(host)) return addresses;
    const at = (address: string) => ({ host: normalizeHost(address), port });
    const isOpen = ({ address }: LookupAddress) =>
      isPublicAddress(address)
        ? !findRestriction(this.#config.settings.permissions?.deny, at(address))
        : this.allows(at(address));
    if (!addresses.some(isOpen)) await this.#require(at(addresses[0]?.address ?? ''), host);
    return addresses.filter(isOpen);
  }

  async #require(endpoint: Endpoint, via?: string): Promise<void> {
    const name = formatEndpoint(endpoint);
    if (this.mayAllow(endpoint, via) && !this.allows(endpoint)) {
      await getOrInsert(this.#questions, name, () =>
        this.#ask(endpoint, via).finally(() => this.#questions.delete(name)),
      );
    }
    if (!this.allows(endpoint)) throw new RefusedError(`${name} is not allowed`);
  }

  async #ask(endpoint: Endpoint, via: string | undefined): Promise<void> {
    const asker = this.#asker;
    if (!asker?.attended) return;
    const host = formatEndpoint(endpoint);
    const endpoints = withDownloadHosts(endpoint);
    const reason = via
      ? `${via} is at the private address ${host}. ${NO_UNDO}`
      : `The command is connecting to ${endpoints.map(formatEndpoint).join(' and ')}. ${NO_UNDO}`;
    const isCautioned = findRestriction(this.#config.settings.permissions?.ask, endpoint);
    const question = { host, reason, grants: isCautioned ? undefined : endpoints.map(hostGrant) };
    const refusal = await this.#access.ask(question, asker.attended, () => this.allows(endpoint));
    if (refusal === undefined) asker.approved.push(...endpoints.map(formatEndpoint));
    else if (asker.attended.aborted) this.#record({ endpoint, kind: 'not-allowed', via }, [asker]);
    else {
      this.#record({ endpoint, kind: 'declined', detail: refusal, via });
      this.#access.decline([hostGrant(endpoint)]);
    }
  }

  get #asker(): Client | undefined {
    return this.#access.canAsk()
      ? [...this.clients].findLast(({ attended }) => attended?.aborted === false)
      : undefined;
  }

  #record(refusal: Refusal, clients: Iterable<Client> = this.clients): void {
    for (const { refusals } of clients)
      if (refusals.size < MAX_REFUSALS) refusals.set(formatEndpoint(refusal.endpoint), refusal);
  }
}
