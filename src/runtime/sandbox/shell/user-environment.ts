import { trustedPath } from '../../base/process/programs.ts';
import type { ShellOptions } from './sandbox-pool.ts';

/** For a program that runs outside the sandbox, for the user: no model key, and no PATH folder that the agent can write to. */
export function userEnvironment({
  secrets,
  boundary,
}: Pick<ShellOptions, 'secrets' | 'boundary'>): Record<string, string> {
  const env = secrets.childEnvironment(false);
  return { ...env, PATH: trustedPath(env, boundary.writable) };
}
