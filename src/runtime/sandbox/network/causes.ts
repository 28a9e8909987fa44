import {
  type Endpoint,
  findRestriction,
  formatEndpoint,
  hostGrant,
  LOCALHOST,
  parseEndpoint,
} from '../../base/net/hosts.ts';
import { secretsGrant } from '../../permissions/secrets/reveal.ts';
import type { Cause, Evidence } from '../hints/explain.ts';
import type { Gate, Refusal } from './gate.ts';
import type { Gateway } from './gateway.ts';
import { withPrivateAddresses } from './needs.ts';
import type { NetworkOptions } from './network.ts';
import { hostPorts, listenersOf } from './ports.ts';
import { type Registry, withDownloadHosts } from './registries.ts';
import { servicesFor } from './services.ts';

/** What was seen of a command's connections. Words in its output count only where the kernel's counts agree. */
export interface NetworkEvidence extends Evidence, NetworkOptions {
  refusals: Refusal[];
  /** Whether a connection found no listener, or no route. */
  refused: boolean;
  unroutable: boolean;
  expected: Registry[];
  workdirs: string[];
  gate: Gate;
  gateway?: Gateway;
}

const MAX_NAMED = 4;
const REFUSED = /ECONNREFUSED|refused|(n't|not|failed to|unable to) (connect|reach)/i;
const UNROUTABLE = /ENETUNREACH|Network is unreachable|Couldn't connect to server/i;

const namesOf = (endpoints: Endpoint[]): string =>
  [...new Set(endpoints.map(formatEndpoint))].slice(0, MAX_NAMED).join(', ');

export async function networkCauses(evidence: NetworkEvidence): Promise<Cause[]> {
  const { gateway, refused, unroutable } = evidence;
  if (gateway?.problem)
    return refused || unroutable || /resol|EAI_AGAIN/i.test(evidence.output)
      ? [{ cause: `The sandbox can reach no host, since ${gateway.problem}.` }]
      : [];
  const causes = [await notAllowed(evidence), ...turnedDown(evidence), localServer(evidence), takenPort(evidence)];
  return [...causes, causes.some(Boolean) ? undefined : (otherPort(evidence) ?? noRoute(evidence))].filter(
    (each) => !!each,
  );
}

/** Has the next question offer these, and words the way to allow them. */
function missing(
  cause: string,
  endpoints: Endpoint[],
  { access, config }: NetworkEvidence,
  more: string[] = [],
): Cause {
  const rule = endpoints.map((each) => findRestriction(config.settings.permissions?.deny, each)).find(Boolean);
  if (rule) return { cause: `${cause} The rule ${rule} denies it.`, isFinal: true };
  const some = endpoints.slice(0, MAX_NAMED);
  access.missed.clear();
  for (const endpoint of some) access.missed.set(hostGrant(endpoint), endpoint);
  const grants = [...new Set([...some.map(hostGrant), ...more])];
  for (const grant of grants) access.declined.delete(grant);
  return { cause, grants, isAskedOnRerun: true };
}

async function notAllowed(evidence: NetworkEvidence): Promise<Cause | undefined> {
  const { refusals, expected, gate } = evidence;
  const closed = refusals.filter(({ kind }) => kind === 'not-allowed');
  if (closed.length === 0) return undefined;
  const endpoints = closed.map(
    ({ endpoint }) =>
      expected.find(({ host, port }) => host === endpoint.host && port === (endpoint.port ?? port)) ?? endpoint,
  );
  const needed = await withPrivateAddresses(endpoints.flatMap(withDownloadHosts));
  const { via, endpoint } = closed.find((each) => each.via) ?? {};
  const cause =
    via && endpoint
      ? `The sandbox refused ${via}: its address, ${formatEndpoint(endpoint)}, is private and must be allowed too.`
      : `The sandbox refused ${namesOf(endpoints)}: it reaches only allowed hosts.`;
  const wanted = needed.filter((each) => !gate.allows(each));
  return wanted.length > 0 ? missing(cause, wanted, evidence) : undefined;
}

function turnedDown({ refusals }: NetworkEvidence): Cause[] {
  return refusals
    .filter(({ kind }) => kind !== 'not-allowed')
    .slice(0, 2)
    .map(({ endpoint, kind, detail }) => {
      const name = formatEndpoint(endpoint);
      if (kind === 'declined') return { cause: `The sandbox refused ${name}.`, advice: detail, isFinal: true };
      const cause =
        kind === 'denied'
          ? `The rule ${detail} denies ${name}.`
          : `${name} is allowed, but cannot be reached from outside the sandbox either: ${detail}.`;
      return { cause, isFinal: true };
    });
}

/** A port on which the user's own server listens, and nothing in the sandbox does. */
function localServer(evidence: NetworkEvidence): Cause | undefined {
  const { refused, gateway, command, output, expected, workdirs, root, access } = evidence;
  if (!refused || !gateway) return undefined;
  const inside = listenersOf(gateway.pid);
  const ports = hostPorts().filter((port) => !inside.has(port));
  const complaints = output
    .split('\n')
    .filter((_, n, lines) => REFUSED.test(`${lines[n - 1]} ${lines[n]} ${lines[n + 1]}`));
  const portsIn = (text: string) =>
    [...text.matchAll(/(?:(?:localhost|127\.0\.0\.1|::1)["'`\]]*[:/, ]+|\bport\W{1,3}| -p ?)(\d{2,5})\b/gi)].map(
      ([, port]) => Number(port),
    );
  const services = servicesFor(workdirs, root).filter(({ endpoint }) => endpoint.host === LOCALHOST);
  const told = portsIn(complaints.join('\n'));
  // A complaint that names its port leaves no doubt. Otherwise the command, or else the settings, may tell.
  const named = [...portsIn(command), ...expected.flatMap(({ host, port }) => (host === LOCALHOST && port) || [])];
  const guessed = named.length > 0 || complaints.length === 0 ? named : services.map(({ endpoint }) => endpoint.port);
  const endpoints = ports
    .filter((port) => (told.length > 0 ? told : guessed).includes(port))
    .map((port) => ({ host: LOCALHOST, port }));
  if (endpoints.length === 0) return undefined;
  const secrets = services
    .filter(({ endpoint }) => endpoints.some(({ port }) => port === endpoint.port))
    .flatMap((service) => access.unrevealed(service).map((name) => secretsGrant(service.file, name)));
  const cause = `The sandbox has a localhost of its own, so the user's server at ${namesOf(endpoints)} is out of reach.`;
  return missing(cause, endpoints, evidence, secrets);
}

/** A name was looked up, and then tried on a port that nothing had told of. */
function otherPort(evidence: NetworkEvidence): Cause | undefined {
  const { refused, gateway, output, failed } = evidence;
  const [host] = (refused && (failed || REFUSED.test(output)) && gateway?.unconnectedNames) || [];
  if (!host) return undefined;
  const port = Number(/(?:127\.77\.\d+\.\d+\W{1,3}|\bport\W{1,3})(\d{2,5})\b/.exec(output)?.[1]);
  const cause = `The sandbox reaches ${host} on a port other than 80 and 443 only if that port is allowed by number.`;
  return port ? missing(cause, [{ host, port }], evidence) : { cause, grants: [`host(${host}:PORT)`] };
}

function noRoute(evidence: NetworkEvidence): Cause | undefined {
  const { unroutable, output, command } = evidence;
  const complaint = unroutable && output.split('\n').find((line) => UNROUTABLE.test(line));
  if (!complaint) return undefined;
  const [, address, port] =
    /\b(\d{1,3}(?:\.\d{1,3}){3})\W{1,3}(?:port )?(\d{1,5})\b/.exec(`${complaint}\n${command}`) ?? [];
  const cause = 'The sandbox has no network but for allowed hosts.';
  return address
    ? missing(cause, [parseEndpoint(`${address}:${port}`)], evidence)
    : { cause, grants: ['host(HOST:PORT)'] };
}

function takenPort({ output, gateway }: NetworkEvidence): Cause | undefined {
  if (!/EADDRINUSE|Address already in use/i.test(output)) return undefined;
  const { target } =
    gateway?.listeners.find(({ port }) => port > 1023 && new RegExp(`\\b${port}\\b`).test(output)) ?? {};
  const cause = target && `In the sandbox that port leads to ${formatEndpoint(target)}, outside it.`;
  return cause ? { cause, advice: 'Use another port.', isFinal: true } : undefined;
}
