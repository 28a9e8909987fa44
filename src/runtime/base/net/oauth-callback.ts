import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { deferred, unlessAborted } from '../async/deferred.ts';
import { Deadline } from '../async/timeout.ts';

export interface LoginOptions {
  /** Gets the address to show, for when no browser opens. */
  onUrl(url: string): void;
  signal?: AbortSignal;
}

/** Where a browser comes back to from a login page. */
export interface Callback {
  port: number;
  state: string;
  /** Aborts when the user gives up, or the time is over. */
  signal: AbortSignal;
  /** The authorization code, from the first request that carries this login's `state`. */
  code(): Promise<string>;
  /** Who says it gave that code (RFC 9207). */
  issuer(): Promise<string | undefined>;
}

/** Listens on the loopback while `login` runs. A wrong `state` is refused, and cannot end the wait either. */
export async function withCallback<T>(
  { port = 0, minutes, signal: given }: { port?: number; minutes: number; signal?: AbortSignal },
  login: (callback: Callback) => Promise<T>,
): Promise<T> {
  const state = randomUUID();
  const answer = deferred<URLSearchParams>();
  const listener = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
    const isOurs = query.get('state') === state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' });
    // The listener may close as soon as it has its answer.
    if (isOurs) response.on('close', () => answer.resolve(query));
    response.end(isOurs ? 'You can close this page and go back to a3s.' : 'This is not the login that a3s waits for.');
  });
  const deadline = new Deadline(
    minutes * 60_000,
    given,
    () => new Error(`Nobody logged in within ${minutes} minutes.`),
  );
  const { signal } = deadline;
  const code = async () => {
    const query = await unlessAborted(signal, answer.promise);
    const granted = query.get('code');
    if (granted) return granted;
    throw new Error(`It was refused: ${query.get('error_description') ?? query.get('error') ?? 'no code came back'}.`);
  };
  const issuer = async () => (await unlessAborted(signal, answer.promise)).get('iss') ?? undefined;
  try {
    await once(listener.listen(port, '127.0.0.1'), 'listening');
    return await login({ port: (listener.address() as AddressInfo).port, state, signal, code, issuer });
  } finally {
    deadline.clear();
    listener.close().closeAllConnections();
  }
}
