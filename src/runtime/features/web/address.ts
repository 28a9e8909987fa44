import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { A3sError } from '../../base/errors.ts';
import { endpointOfUrl, LOCALHOST, matchesHost, ranges } from '../../base/net/hosts.ts';
import { isPublicAddress } from '../../base/net/public-address.ts';

export type Resolver = (host: string) => Promise<LookupAddress[]>;

/**
 * The SSRF guard: the only addresses that a request may connect to, or `undefined` if the user has allowed the host by name.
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
