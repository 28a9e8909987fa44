import { BlockList, isIP } from 'node:net';

/** Where a connection goes. Without a port, the web's. */
export interface Endpoint {
  host: string;
  port?: number;
}

export const LOCALHOST = 'localhost';
export const WEB_PORTS = [80, 443];

const DEFAULT_PORTS: Record<string, number> = {
  amqp: 5672,
  amqps: 5671,
  git: 9418,
  mariadb: 3306,
  mongodb: 27017,
  mysql: 3306,
  nats: 4222,
  postgres: 5432,
  postgresql: 5432,
  redis: 6379,
  rediss: 6379,
  ssh: 22,
  http: 80,
  https: 443,
  ws: 80,
  wss: 443,
};

/** One spelling for each host: lower case, ASCII, no brackets or final dot, and `localhost` for its addresses. */
export function normalizeHost(given: string): string {
  const address = `http://${isIP(given) === 6 ? `[${given}]` : given}`;
  const host = (URL.canParse(address) ? new URL(address).hostname : given).replace(/^\[|\]$|\.$/g, '');
  return /^(127\.0\.0\.1|0\.0\.0\.0|::1?|::ffff:7f00:1)$/.test(host) ? LOCALHOST : host;
}

/** `name`, `name:port` or `[IPv6]:port`. */
export function parseEndpoint(text: string): Endpoint {
  const [, host = text, port] = (!isIP(text) && /^(.*):(\d+)$/.exec(text)) || [];
  return { host: host.includes('/') ? host : normalizeHost(host), port: port ? Number(port) : undefined };
}

/** Takes what drivers write too, such as `jdbc:postgresql://…` and `postgresql+asyncpg://…`. */
export function endpointOfUrl(text: string): Endpoint | undefined {
  const [, scheme = '', authority] =
    /^(?:[a-z]+:)?([a-z][a-z\d+]*):\/\/(?:[^/\s]*@)?((?:[\p{L}\d._-]+|\[[\da-f:]+\])(?::\d{1,5})?)(?=[/?#;,]|$)/iu.exec(
      text,
    ) ?? [];
  if (!authority) return undefined;
  const { host, port } = parseEndpoint(authority);
  const usual = scheme.split('+').map((part) => DEFAULT_PORTS[part.toLowerCase()]);
  const known = port ?? usual.findLast(Boolean);
  return known && known < 65_536 ? { host, port: known } : undefined;
}

/** As a rule or flag names it. A web server goes by its name alone, but an address always has its port. */
export function formatEndpoint({ host, port }: Endpoint): string {
  const isNamed = host !== LOCALHOST && !isIP(host);
  if (!port || (isNamed && WEB_PORTS.includes(port))) return host;
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}

export const hostGrant = (endpoint: Endpoint): string => `host(${formatEndpoint(endpoint)})`;

export const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

export function ranges(subnets: string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [start = '', bits] of subnets.map((subnet) => subnet.split('/'))) {
    if (isIP(start) && Number(bits) <= (isIP(start) === 6 ? 128 : 32))
      list.addSubnet(start, Number(bits), familyOf(start));
  }
  return (address) => list.check(address, familyOf(address));
}

/**
 * A pattern is a name, `*.name`, `*`, an address or a subnet, with or without a port. A wildcard stands only for names.
 * An endpoint without a port matches on any.
 */
export function matchesHost(pattern: string, { host, port }: Endpoint): boolean {
  const wanted = parseEndpoint(pattern.trim());
  if (wanted.port && port && wanted.port !== port) return false;
  if (wanted.host.includes('/')) return ranges([wanted.host])(host === LOCALHOST ? '127.0.0.1' : host);
  if (!/^\*(\.|$)/.test(wanted.host)) return host === wanted.host;
  return host !== LOCALHOST && !isIP(host) && host.endsWith(wanted.host.slice(1));
}

/** A rule that holds back reaches further than one that allows: to subdomains, and with `*` to addresses. */
export function findRestriction(rules: string[] = [], endpoint: Endpoint): string | undefined {
  return rules.find((rule) => {
    const [isHostRule, pattern = '*'] = /^\s*host\s*(?:\((.*)\))?\s*$/i.exec(rule) ?? [];
    if (!isHostRule || (!endpoint.port && parseEndpoint(pattern).port)) return false;
    return pattern === '*' || matchesHost(pattern, endpoint) || matchesHost(`*.${pattern.trim()}`, endpoint);
  });
}
