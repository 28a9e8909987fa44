import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { A3sError } from '../../base/errors.ts';
import { endpointOfUrl, LOCALHOST, matchesHost, ranges } from '../../base/net/hosts.ts';

export type Resolver = (host: string) => Promise<LookupAddress[]>;

const SPECIAL_IPV4 = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  // Azure's host agent: a private service at a public number.
  '168.63.129.16/32',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
];
const behindNat64 = (subnet: string) => `64:ff9b::${subnet.replace(/\d+$/, (bits) => String(96 + Number(bits)))}`;

/** Teredo and 6to4 carry an IPv4 address that could be any. */
const isSpecial = ranges([
  ...SPECIAL_IPV4,
  ...SPECIAL_IPV4.map(behindNat64),
  '2001::/23',
  '2001:db8::/32',
  '2002::/16',
]);
const isGlobalIpv6 = ranges(['2000::/3', '64:ff9b::/96']);

export function isPublicAddress(address: string): boolean {
  return (isIP(address) === 4 || (isIP(address) === 6 && isGlobalIpv6(address))) && !isSpecial(address);
}

/**
 * The only addresses that a request may connect to, or `undefined` if the user has allowed the host by name.
 * `URL` has already rewritten octal, hexadecimal and short numeric hosts.
 */
export async function checkedAddresses(
  url: URL,
  allowed: string[] = [],
  resolve: Resolver = (host) => lookup(host, { all: true }),
): Promise<LookupAddress[] | undefined> {
  const endpoint = endpointOfUrl(url.href);
  // Here each spelling of the loopback has to be allowed by itself.
  const isSpelled = (pattern: string) => endpoint?.host !== LOCALHOST || pattern.toLowerCase().startsWith(url.hostname);
  const names = allowed.filter((pattern) => !pattern.includes('/') && isSpelled(pattern));
  if (endpoint && names.some((pattern) => matchesHost(pattern, endpoint))) return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const addresses = isIP(host) ? [{ address: host, family: isIP(host) }] : await resolve(host);
  const isAllowed = ranges(allowed);
  const closed = addresses.find(({ address }) => !isPublicAddress(address) && !isAllowed(address));
  if (!closed) return addresses;
  throw new A3sError(
    'TOOL_FAILED',
    `${url.host} is at a private or reserved address, ${closed.address}, so it was not contacted.`,
    `The user can allow it in the config: web { allow_private_hosts = ["${url.host}"] }`,
  );
}
