import { isAbsolute } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import type { Config } from '../../config/load.ts';
import type { Model } from '../../providers/models/resolve.ts';

/** What a session hands to a fleet. This file is all of the fleet that a session without one loads. */
export type Placement = 'nothing' | 'flows' | 'all';

export function placementOf({ settings }: Config, { fleet }: { fleet?: boolean | 'flows' }): Placement {
  if (fleet === true) return 'all';
  return fleet === false || !settings.fleet ? 'nothing' : (fleet ?? 'all');
}

export const cannotCross = (what: string): A3sError =>
  new A3sError(
    'INVALID_ARGUMENT',
    `${what} cannot be sent to a fleet's worker.`,
    "Set it up in the workers' config, or keep this session in the process with fleet: false.",
  );

/** Stands for a model that only the workers can call. Without a name, they choose it. */
export const fleetModel = (ref = ''): Model => ({
  ref,
  provider: 'fleet',
  id: ref,
  api: 'chat',
  baseUrl: 'https://fleet.invalid',
  credentialSource: 'fleet',
  assertCallable() {
    const message = "This needs a model in this process, and the session's model is on its fleet's workers.";
    throw new A3sError('MODEL_NOT_CONFIGURED', message, 'Open the session with fleet: false.');
  },
});

export function requireSharedStore({ settings: { storageBackend = 'file', sessionsDir = '' } }: Config): void {
  if (storageBackend === 'file' ? isAbsolute(sessionsDir) || sessionsDir.startsWith('~/') : storageBackend !== 'memory')
    return;
  const next = 'Set storage_backend to postgres, redis or s3, or sessions_dir to the full path of a shared folder.';
  throw new A3sError('CONFIG_INVALID', 'A fleet needs a store that its submitters and workers share.', next);
}
