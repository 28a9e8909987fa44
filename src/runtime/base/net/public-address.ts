import { isIP } from 'node:net';
import { ranges } from './hosts.ts';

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

/** The guard against SSRF: false for loopback, private, link-local and other special-purpose addresses (RFC 6890). */
export function isPublicAddress(address: string): boolean {
  return (isIP(address) === 4 || (isIP(address) === 6 && isGlobalIpv6(address))) && !isSpecial(address);
}
