import { createRequire } from 'node:module';
import { join } from 'node:path';
import { A3sError, attempt } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';

export type FleetSettings = ReturnType<typeof fleetSettings>;

export function fleetSettings({ settings: { fleet = {} } }: Config) {
  const { address, namespace = 'default', taskQueue = 'a3s', timeoutMs = 10_000, pollMs = 100, apiKey } = fleet;
  const { tls = apiKey !== undefined } = fleet;
  if (pollMs > timeoutMs / 4)
    throw new A3sError('CONFIG_INVALID', 'fleet.poll_ms may be at most a quarter of fleet.timeout_ms.', 'Change one.');
  if (address) return { connection: { address, tls, apiKey }, namespace, taskQueue, timeoutMs, pollMs };
  const next = 'Name the Temporal server in your config: fleet { address = "HOST:7233" }.';
  throw new A3sError('CONFIG_INVALID', 'fleet.address is not set.', next);
}

/**
 * Gives the `require` of one of Temporal's packages, which finds it and what it depends on. They are an
 * optional install: beside a3s, or in a folder of the user's. The workspace's own copy is never used.
 */
export function temporalPackage(name: 'client' | 'worker', home: Home): NodeJS.Require {
  const folder = join(home.data, 'fleet');
  for (const place of [import.meta.url, join(folder, 'package.json')]) {
    const entry = attempt(() => createRequire(place).resolve(`@temporalio/${name}`));
    if (entry) return createRequire(entry);
  }
  const wanted = name === 'client' ? '@temporalio/client@1' : '@temporalio/client@1 @temporalio/worker@1';
  const next = `Install it with: npm install --prefix ${JSON.stringify(folder)} ${wanted}`;
  throw new A3sError('FLEET_UNAVAILABLE', `A fleet needs the package @temporalio/${name}, which is optional.`, next);
}

export function unreachable({ connection: { address }, namespace }: FleetSettings, error: unknown): A3sError {
  const { message } = A3sError.from((error as Error).cause ?? error);
  if (/namespace.* not found/i.test(message))
    return new A3sError(
      'FLEET_UNAVAILABLE',
      `Temporal at ${address} has no namespace ${namespace}.`,
      'Create it, or correct fleet.namespace.',
    );
  const next = 'Start it, or correct the fleet block of your config.';
  return new A3sError('FLEET_UNAVAILABLE', `Temporal at ${address} cannot be reached: ${message}`, next);
}
