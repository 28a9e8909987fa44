import { readFileSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';

/** In /proc/net/tcp: the local address and port of a socket that listens. */
const LISTENER = /^ *\d+: (\w+):(\w{4}) \w+:0000 0A /gm;
const IPV6_LOOPBACK = '00000000000000000000000001000000';
/** `127.0.0.1`, plain or mapped, `::1`, or any address. */
const REACHES_LOCALHOST = /^(0+|(0+FFFF0000)?0100007F|0{24}01000000)$/;

/** The ports of the host on which this process publishes a sandbox's own servers. */
export const publishedPorts = new Set<number>();

/** A table is empty if the process has ended, or the system has no such table. */
const readTables = (pid: number | 'self', ...names: string[]): string =>
  names.map((name) => attempt(() => readFileSync(`/proc/${pid}/net/${name}`, 'latin1')) ?? '').join('\n');

/** For each port that listens on a process's localhost, the address to dial. */
export function listenersOf(pid: number | 'self'): Map<number, string> {
  return new Map(
    [...readTables(pid, 'tcp6', 'tcp').matchAll(LISTENER)]
      .filter(([, address = '']) => REACHES_LOCALHOST.test(address))
      .map(([, address, port = '']) => [Number.parseInt(port, 16), address === IPV6_LOOPBACK ? '::1' : '127.0.0.1']),
  );
}

/** The full tables are slow to read, and this count is not. */
export const countSockets = (pid: number): number =>
  sumOf(readTables(pid, 'sockstat', 'sockstat6'), /^TCP6?: inuse (\d+)/gm);

/** The ports of the user's own servers. */
export const hostPorts = (): number[] => [...listenersOf('self').keys()].filter((port) => !publishedPorts.has(port));

/** How many connections have failed in a process's network, by the kernel's count. */
export function countFailures(pid: number): { refused: number; unroutable: number } {
  const tables = readTables(pid, 'snmp', 'snmp6');
  return {
    // AttemptFails, and OutNoRoutes.
    refused: sumOf(tables, /^Tcp:(?: -?\d+){6} (\d+)/gm),
    unroutable: sumOf(tables, /^(?:Ip:(?: \d+){11}|Ip6OutNoRoutes)\s+(\d+)/gm),
  };
}

const sumOf = (text: string, pattern: RegExp): number =>
  [...text.matchAll(pattern)].reduce((sum, [, count]) => sum + Number(count), 0);
