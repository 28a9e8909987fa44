import { expandPath } from '../../base/home.ts';
import type { Connection } from './connection.ts';
import { type Declaration, isLocal } from './declaration.ts';
import type { ServerHost } from './server.ts';
import type { TokenFile } from './tokens.ts';

/** The HTTP status of a transport's error. */
export const statusOf = (error: unknown): number => Number((error as { code?: unknown }).code);

/**
 * Opens `connection` over stdio or HTTP. An older server refuses streamable HTTP, and is tried with SSE:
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
    return connection.open(new ProcessTransport(program, connection.end));
  }
  const { httpTransport } = await import('./http.ts');
  const open = (isLegacy: boolean) => connection.open(httpTransport({ settings, env, file }, isLegacy, connection.end));
  await open(transport === 'sse').catch((error) =>
    transport === 'http' && [400, 404, 405].includes(statusOf(error)) ? open(true) : Promise.reject(error),
  );
}
