import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { MessageTooLargeError, ndJsonStream } from '@agentclientprotocol/sdk';
import manifest from '../../../package.json' with { type: 'json' };
import type { EditorHost } from '../../hosts/acp/host.ts';
import { AcpServer } from '../../hosts/acp/server.ts';
import { A3sError, Agent, discoverConfig } from '../../runtime/index.ts';
import { discoveryFor, SANDBOX_OFF, untrustedWarnings } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { SavedSessions } from '../saved-sessions.ts';
import { WorkspaceSessions } from '../sessions.ts';

export async function acp(flags: Flags & { setup?: boolean }, report: Report): Promise<void> {
  if (flags.setup) return (await import('./chat.ts')).setup(flags);
  if (process.stdin.isTTY) report.progress('Waiting for an editor to speak the Agent Client Protocol. Ctrl+C quits.');
  const server = new AcpServer(hostFor(flags));
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
  const connection = server.connect(ndJsonStream(claimStdout(), input));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => connection.close());
  await connection.closed;
  await server.close();
  const { reason } = connection.signal;
  if (reason instanceof MessageTooLargeError)
    throw new A3sError('INVALID_ARGUMENT', 'The editor sent a message larger than 32 MiB.', 'Attach less at a time.');
}

/** From here on, whatever else is printed, by a library too, goes to stderr. */
function claimStdout(): WritableStream<Uint8Array> {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return new WritableStream({
    write: (bytes) => new Promise((done, fail) => write(bytes, (error) => (error ? fail(error) : done()))),
  });
}

function hostFor(given: Flags): EditorHost {
  // A named file is trusted, so a relative name must not come to mean a file of each project.
  const named = given.config ?? process.env.A3S_CONFIG_FILE;
  const config = named && resolve(named);
  return {
    version: manifest.version,
    async open(cwd, sessionId) {
      const flags = { ...given, config, cwd };
      const agent = await Agent.create(await discoverConfig(discoveryFor(flags)));
      const options = { confirmationPolicy: { enabled: true }, abandonsLastRun: true };
      const sessions = new WorkspaceSessions(agent, flags, options);
      const close = () => agent.close().finally(sessions.saved.close);
      const opening = sessionId === undefined ? sessions.start() : sessions.resume(sessionId);
      const { session, warnings } = await opening.catch((error) => close().then(() => Promise.reject(error)));
      if (flags.sandbox === 'off') warnings.push(SANDBOX_OFF);
      return { agent, session, close, warnings: [...untrustedWarnings(agent.config), ...warnings] };
    },
    async saved(cwd, start, end) {
      const saved = new SavedSessions(await discoverConfig(discoveryFor({ ...given, config, cwd })), cwd);
      return saved.finishedSummaries((await saved.list()).slice(start, end)).finally(saved.close);
    },
  };
}
