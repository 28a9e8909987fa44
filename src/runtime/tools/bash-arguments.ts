import { A3sError } from '../base/errors.ts';
import { quote } from '../base/process/programs.ts';

type Args = Record<string, unknown>;

/** Nobody limits a command to less than a second, or to 1.8 or 3.6 of them. */
const looksLikeSeconds = (timeout: number): boolean => timeout < 1000 || timeout === 1800 || timeout === 3600;

/** In milliseconds. */
export function timeoutOf({ timeout, timeout_ms }: { timeout?: number; timeout_ms?: number }, byModel = false) {
  const meant = timeout && byModel && looksLikeSeconds(timeout) ? timeout * 1000 : timeout;
  if (meant && timeout_ms && timeout_ms !== meant && timeout_ms !== timeout)
    throw new A3sError('INVALID_ARGUMENT', 'timeout and timeout_ms differ, so nothing was done.', 'Give only timeout.');
  return timeout_ms ?? meant;
}

export function adaptBashArguments(given: Args): Args {
  const args = { ...given };
  for (const [name, value] of Object.entries(given)) {
    const replace = (meant: string, converted: unknown) => {
      if (meant in args) return;
      delete args[name];
      args[meant] = converted;
    };
    if (/^(command|cmd)$/.test(name) && Array.isArray(value)) args[name] = commandLine(value) ?? value;
    else if (/^timeout_?(s|secs?|seconds)$/i.test(name) && Number(value) > 0)
      replace('timeout_ms', Number(value) * 1000);
    else if (name === 'sandbox_permissions' && (value === 'require_escalated' || value === 'use_default'))
      replace('unsandboxed', value === 'require_escalated');
  }
  return args;
}

/** A program and its arguments as one line. A list of whole commands is not that. */
function commandLine(argv: unknown[]): string | undefined {
  if (!argv.every((word) => typeof word === 'string')) return undefined;
  const [program = '', flag = '', script] = argv;
  if (argv.length === 1) return program;
  if (argv.length === 3 && /(^|\/)(ba)?sh$/.test(program) && /^-l?c$/.test(flag)) return script;
  if (/\s/.test(program) || argv.some((word) => /^([|&;<>]+|2>&1)$/.test(word))) return undefined;
  return argv.map((word) => (/^[\w./=:-]+$/.test(word) ? word : quote(word))).join(' ');
}
