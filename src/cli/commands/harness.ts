import { randomBytes } from 'node:crypto';
import { mkdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { startService } from '../../hosts/service/service.ts';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { TimeoutError, withTimeout } from '../../runtime/base/async/timeout.ts';
import { writeAtomically } from '../../runtime/base/fs/bytes.ts';
import { readSmallFile } from '../../runtime/base/fs/files.ts';
import { plural } from '../../runtime/base/strings.ts';
import { number } from '../../runtime/base/validate.ts';
import { AgentReleaseManifest } from '../../runtime/features/release/manifest.ts';
import { A3sError, type Config } from '../../runtime/index.ts';
import { loadConfig, SANDBOX_OFF } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

interface HarnessFlags extends Flags {
  manifest: string;
  listen: string;
  port?: string;
  maxRuns: string;
  rate: string;
}

export async function harness(flags: HarnessFlags, report: Report): Promise<void> {
  const { mode, model, effort, sandbox, verifier: verifierEnabled, appendSystemPrompt: extra } = flags;
  const manifest = await AgentReleaseManifest.fromFile(flags.manifest);
  const { port, shutdownGraceSeconds } = manifest.release.health;
  const limits = {
    port: wholeNumber('--port', flags.port ?? port, 0, 65_535),
    maxRuns: wholeNumber('--max-runs', flags.maxRuns, 1, 10_000),
    rate: wholeNumber('--rate', flags.rate, 1, 1_000_000),
  };
  // Node would take an empty address for all of them.
  if (!flags.listen.trim()) throw new A3sError('INVALID_ARGUMENT', '--listen needs an address, such as 127.0.0.1.');
  const config = await loadConfig(flags, report);
  const { token, source } = findToken(config);

  const stopped = deferred<void>();
  const hurry = new AbortController();
  let signals = 0;
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (signals++ ? hurry.abort() : stopped.resolve()));
  const { address, drain } = await startService({
    ...limits,
    manifest,
    config,
    token,
    workspace: realpathSync.native('.'),
    host: flags.listen,
    session: { mode, model, effort, sandbox, verifierEnabled, extra },
    warn: (message) => report.warn(message),
  });
  if (!/^(127\.|::1$)/.test(address.address))
    report.warn('Other machines can reach the service, over plain HTTP. Put a proxy with TLS in front of it.');
  if (sandbox === 'off') report.warn(SANDBOX_OFF);
  const url = `http://${address.family === 'IPv6' ? `[${address.address}]` : address.address}:${address.port}`;
  report.event({ type: 'listening', url, identity: manifest.identity() });
  report.progress(`Listening on ${url}. The token is in ${source}.`);

  await stopped.promise;
  report.progress('Taking no more runs, and finishing those under way. Stop it again to cancel them.');
  const next = 'Raise health.shutdown_grace_seconds to give runs more time.';
  const cancelled = await withTimeout(shutdownGraceSeconds * 1000, () => drain(hurry.signal)).catch((error) => {
    if (!(error instanceof TimeoutError)) throw error;
    throw new A3sError('RUN_ABANDONED', 'The grace period ended before the service had cleaned up.', next);
  });
  if (cancelled > 0) throw new A3sError('RUN_ABANDONED', `The shutdown cancelled ${plural(cancelled, 'run')}.`, next);
  report.succeed({ url }, '');
}

function wholeNumber(flag: string, given: string | number, min: number, max: number): number {
  const value = /^\d+$/.test(`${given}`) ? Number(given) : given;
  number(`a whole number from ${min} to ${max}`, (each) => each >= min && each <= max)(value, flag);
  return Number(value);
}

/** The user's, or else a random one in a file that only they can read. It is kept, so that clients outlast a restart. */
function findToken({ env, home }: Config): { token: string; source: string } {
  const file = join(home.state, 'service', 'token');
  if (!env.A3S_SERVICE_TOKEN && !readSmallFile(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeAtomically(file, `${randomBytes(32).toString('base64url')}\n`, { mode: 0o600 });
  }
  const source = env.A3S_SERVICE_TOKEN ? 'A3S_SERVICE_TOKEN' : file;
  const token = (env.A3S_SERVICE_TOKEN || readSmallFile(file))?.trim() ?? '';
  if (/^[!-~]{16,1024}$/.test(token)) return { token, source };
  const message = `The token in ${source} must be one word of 16 to 1024 ASCII characters.`;
  throw new A3sError('CONFIG_INVALID', message, 'Remove it, and a3s makes one.');
}
