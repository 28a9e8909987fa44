import { activateSelf, update as install } from '../../runtime/features/update/index.ts';
import { configOf } from '../../runtime/sdk/config-sections.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

export async function update(
  flags: Flags & { check?: boolean; rollback?: boolean },
  report: Report,
  version?: string,
): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  // No config file is read, so that an update can mend a version that chokes on one.
  const { env, offline } = configOf(undefined, process.env);
  const { restart: _, ...result } = await install({
    check: flags.check,
    rollback: flags.rollback,
    version,
    env,
    offline: offline || Boolean(flags.offline),
    signal: stop.signal,
    progress(message) {
      report.progress(message);
      report.event({ type: 'progress', message });
    },
  });
  const next =
    result.status === 'available' ? ` To install it, run \`a3s update${version ? ` ${result.to}` : ''}\`.` : '';
  report.succeed(result, result.message + next);
}

export async function activate(): Promise<void> {
  await activateSelf(process.env.A3S_RELEASE_URL ?? '');
}
