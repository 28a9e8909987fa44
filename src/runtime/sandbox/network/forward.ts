import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Endpoint } from '../../base/net/hosts.ts';
import { type Gate, RefusedError } from './gate.ts';
import { splice } from './splice.ts';

const TLS_HANDSHAKE = 0x16;
/** A fatal `access_denied` alert. */
const TLS_REFUSAL = Buffer.of(0x15, 3, 3, 0, 2, 2, 49);
/** How long a client has to speak first. */
const GREETING_MS = 300;

/** Joins a command's connection to where it was meant to go, if the gate lets it. */
export async function forward(client: Socket, target: Required<Endpoint>, gate: Gate): Promise<void> {
  try {
    splice(client, (await gate.connect(target)).unref());
  } catch (error) {
    refuse(client, error as Error);
  }
}

/** A connection that is merely dropped looks like a hiccup, so where it can be it is refused in its own protocol. */
function refuse(client: Socket, error: Error): void {
  client.setTimeout(GREETING_MS, () => client.destroy());
  client.once('data', (greeting: Buffer) => {
    if (greeting[0] === TLS_HANDSHAKE) client.end(TLS_REFUSAL);
    else if (/^[A-Z]+ \S+ HTTP\/1/.test(greeting.toString('latin1'))) endWithStatus(client, error);
    else client.resetAndDestroy();
  });
}

export const statusOf = (error: Error): number => (error instanceof RefusedError ? 403 : 502);

export const bodyOf = ({ message }: Error): string => `a3s sandbox: ${message}.\n`;

export function endWithStatus(client: Duplex, error: Error): void {
  const status = statusOf(error) === 403 ? '403 Forbidden' : '502 Bad Gateway';
  client.end(`HTTP/1.1 ${status}\r\nConnection: close\r\n\r\n${bodyOf(error)}`);
}
