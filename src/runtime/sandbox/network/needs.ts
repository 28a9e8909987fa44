import { isIP } from 'node:net';
import {
  type Endpoint,
  findRestriction,
  formatEndpoint,
  hostGrant,
  LOCALHOST,
  normalizeHost,
} from '../../base/net/hosts.ts';
import { isPublicAddress } from '../../base/net/public-address.ts';
import type { ShellPart } from '../../base/shell-syntax/parse.ts';
import type { Config } from '../../config/load.ts';
import type { Needs } from '../../permissions/policy/context.ts';
import { secretsGrant } from '../../permissions/secrets/reveal.ts';
import type { NetworkAccess } from './access.ts';
import { destinationsOf } from './destinations.ts';
import { resolveHost } from './dial.ts';
import { Gate, NO_UNDO } from './gate.ts';
import { isOffline } from './offline.ts';
import { hostPorts } from './ports.ts';
import type { Registry } from './registries.ts';
import { servicesFor } from './services.ts';

const listOf = (items: string[]): string => new Intl.ListFormat('en').format(new Set(items));

/** What a script is known to need and does not have, so that the user is asked before it fails and not after. */
export async function networkNeedsOf(
  parts: ShellPart[],
  cwd: string,
  { root, config }: { root: string; config: Config },
  network: NetworkAccess,
): Promise<Needs | undefined> {
  if (!network.canAsk()) return undefined;
  const { deny, ask } = config.settings.permissions ?? {};
  const { certain, workdirs } = destinationsOf(parts, cwd, root, config.home, network.env);
  const gate = new Gate(config, network);
  const isServed = ({ host, port = 0 }: Endpoint) =>
    host === LOCALHOST && hostPorts().includes(port) && !network.sandboxPorts().includes(port);
  // An ask rule has its own question, when the connection is made.
  const mayOffer = (endpoint: Endpoint) =>
    !findRestriction([...(deny ?? []), ...(ask ?? [])], endpoint) && !network.declined.has(hostGrant(endpoint));
  const isClosed = (endpoint: Endpoint) => !config.settings.sandbox?.network && !gate.allows(endpoint);

  const reachable = certain.filter((each) => each.host !== LOCALHOST || isServed(each));
  const services = servicesFor(workdirs, root)
    .filter(({ endpoint }) => isServed(endpoint) && mayOffer(endpoint))
    .map((service) => ({
      ...service,
      secrets: network.unrevealed(service).filter((name) => !network.declined.has(secretsGrant(service.file, name))),
    }))
    .filter(({ endpoint, secrets }) => isClosed(endpoint) || secrets.length > 0);
  const mayConnect = ({ words }: ShellPart) => words[0] !== 'git' && !isOffline(words[0] ?? '');
  const missed = certain.length > 0 || parts.some(mayConnect) ? [...network.missed.values()] : [];
  const hosts = [...(await withPrivateAddresses(reachable)), ...missed]
    .filter((each) => isClosed(each) && mayOffer(each) && (each.host !== LOCALHOST || isServed(each)))
    .filter((each) => !services.some(({ endpoint }) => hostGrant(endpoint) === hostGrant(each)));
  if (hosts.length + services.length === 0) return undefined;

  const described = services.map(
    ({ product, endpoint, variable, file }) => `${product} at ${formatEndpoint(endpoint)} (${variable} in ${file})`,
  );
  const secrets = services.flatMap(({ file, secrets }) => secrets.map((name) => secretsGrant(file, name)));
  const variables = services.flatMap((service) => service.secrets);
  const sentences = [
    hosts.length > 0 && `It connects to ${listOf(hosts.map(formatEndpoint))}.`,
    services.length > 0 &&
      `It may use ${listOf(described)}${secrets.length > 0 ? `, with the real value of ${listOf(variables)}` : ''}.`,
    NO_UNDO,
  ];
  const endpoints = [...hosts, ...services.map(({ endpoint }) => endpoint).filter(isClosed)];
  return {
    grants: [...new Set([...endpoints.map(hostGrant), ...secrets])],
    reason: sentences.filter(Boolean).join(' '),
  };
}

/**
 * A company's registry needs its address allowed too, which then costs no second question. Any other name is looked up
 * only once it is allowed, since a lookup can itself carry data out.
 */
export async function withPrivateAddresses(registries: Registry[]): Promise<Endpoint[]> {
  const expand = async ({ host, port, isUsersOwn }: Registry) => {
    const found = isUsersOwn && !isIP(host) ? await resolveHost(host).catch(() => []) : [];
    const addresses = found.some(({ address }) => isPublicAddress(address)) ? [] : found.slice(0, 1);
    return [{ host, port }, ...addresses.map(({ address }) => ({ host: normalizeHost(address), port }))];
  };
  return (await Promise.all(registries.map(expand))).flat();
}
