import { expandPath } from '../../base/home.ts';
import type { Connection } from './connection.ts';
import { type Declaration, isLocal } from './declaration.ts';
import type { ServerHost } from './server.ts';
import type { TokenFile } from './tokens.ts';

/** The HTTP status of a transport's error, or the code of a server's. */
export const statusOf = (error: unknown): number => {
  const { status, code } = error as { status?: number; code?: unknown };
  return Number(status ?? code);
};

/** Unsupported version; invalid request, method or parameters. Any other answer is the server's own trouble. */
const wantsStateless = (error: unknown): boolean => [-32022, -32600, -32601, -32602].includes(statusOf(error));

/**
 * Opens `connection` over stdio or HTTP. `initialize` goes first, as some servers exit on any other opening. One that
 * refuses it is tried as a stateless one, and then with SSE:
 * https://modelcontextprotocol.io/specification/2025-06-18/basic/transports#backwards-compatibility
 */
export async function handshake(
  connection: Connection,
  declared: Declaration,
  { root, home, env }: ServerHost,
  file: TokenFile,
): Promise<void> {
  const { settings, folder = root } = declared;
  const { transport = 'http', command = '', args = [], cwd = '.' } = settings;
  if (isLocal(settings)) {
    const { ProcessTransport } = await import('./stdio.ts');
    const argv = [command.startsWith('~/') ? expandPath(command, folder, home) : command, ...args];
    const program = { argv, cwd: expandPath(cwd, folder, home), env: { ...env, ...settings.env } };
    const start = (isStateless: boolean) => connection.open(new ProcessTransport(program, connection.end), isStateless);
    return start(false).catch((error) => (wantsStateless(error) ? start(true) : Promise.reject(error)));
  }
  const { httpTransport } = await import('./http.ts');
  const open = (isSse: boolean, isStateless = false) =>
    connection.open(httpTransport({ settings, env, file }, isSse, connection.end), isStateless);
  if (transport === 'sse') return open(true);
  const isRefusal = (error: unknown) => [400, 404, 405].includes(statusOf(error));
  await open(false)
    .catch((error) => (isRefusal(error) || wantsStateless(error) ? open(false, true) : Promise.reject(error)))
    .catch((error) => (transport === 'http' && isRefusal(error) ? open(true) : Promise.reject(error)));
}
