import type { ToolContext } from '../../agent/tool.ts';
import { trustedPath } from '../../base/process/programs.ts';

/** For a program that runs outside the sandbox, for the user: no model key, and no PATH folder that the agent can write to. */
export function userEnvironment({ secrets, boundary }: ToolContext): Record<string, string> {
  const env = secrets.childEnvironment(false);
  return { ...env, PATH: trustedPath(env, boundary.writable) };
}
