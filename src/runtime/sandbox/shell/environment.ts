import type { Environment } from '../../base/home.ts';
import { suspectsIn, tokensIn } from '../../base/secret-patterns.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { UserShell } from '../../permissions/boundary/startup-files.ts';
import { isSecretName } from '../../permissions/secrets/values.ts';
import { writeFunctionStubs } from './functions.ts';

/** What a start-up file sets reaches commands only if it is no secret, in the sandbox or out of it. */
export function inheritShell(
  shell: UserShell,
  launched: Environment,
  secrets: Secrets,
  folder: string,
): { env: Record<string, string>; prelude?: string } {
  const added = Object.fromEntries(
    Object.entries(shell.env).filter(([name]) => name === 'PATH' || !(name in launched)),
  );
  const isSuspect = (name: string, value: string) =>
    value.startsWith('/')
      ? tokensIn(value).length > 0
      : suspectsIn(value).length > 0 || (isSecretName(name) && value.length > 1 && !name.startsWith('GIT_CONFIG_'));
  const harmless = Object.entries(secrets.childEnvironment(true, added)).filter(
    ([name, value]) => !isSuspect(name, value),
  );
  const env = Object.fromEntries(harmless);
  const withheld = Object.entries(added).flatMap(([name, value = '']) =>
    name in env || value.length < 8 ? [] : value,
  );
  const isSecret = (text: string) =>
    suspectsIn(text).length > 0 || secrets.leaksIn(text) || withheld.some((value) => text.includes(value));
  return { env, prelude: writeFunctionStubs(shell, folder, isSecret) };
}
