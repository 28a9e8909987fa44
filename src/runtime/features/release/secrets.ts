import { A3sError } from '../../base/errors.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import type { Environment } from '../../base/home.ts';
import { hideEverywhere } from '../../config/secrets.ts';
import type { AgentRelease } from './schema.ts';

/** Fails unless the deployment has supplied each secret, and keeps the values out of all text from then on. */
export function requireSecrets({ secrets }: AgentRelease, env: Environment): void {
  for (const { name, target, destination } of secrets) {
    const value = (target === 'file' ? readSmallFile(destination) : env[destination])?.trim();
    if (!value) throw new A3sError('CONFIG_INVALID', `The secret ${name} is missing.`, `Supply it as ${destination}.`);
    hideEverywhere(value);
  }
}
