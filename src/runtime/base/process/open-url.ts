import { spawn } from 'node:child_process';
import type { Environment } from '../home.ts';
import { logSwallowed, swallow } from '../logger.ts';
import { findProgram } from './programs.ts';

/** With no desktop of the user's own, as over SSH, there is none. No shell reads the address, which may hold `&`. */
export function browserCommand(address: string, env: Environment, platform = process.platform): string[] {
  if (env.BROWSER) return [env.BROWSER, address];
  if (platform === 'darwin') return env.SSH_CONNECTION ? [] : ['open', address];
  if (platform === 'win32' || env.WSL_DISTRO_NAME)
    return env.SSH_CONNECTION ? [] : ['rundll32.exe', 'url.dll,FileProtocolHandler', address];
  return env.DISPLAY || env.WAYLAND_DISPLAY ? ['xdg-open', address] : [];
}

/** Asks the user's browser to open an address. That may fail unseen, so the caller shows the address too. */
export function openAddress(address: string, env: Record<string, string>): void {
  const [name, ...args] = browserCommand(address, env);
  const program = name && findProgram(name, env, []);
  if (!program) return;
  try {
    spawn(program, args, { env, stdio: 'ignore', detached: true }).on('error', swallow('open the browser')).unref();
  } catch (error) {
    // Windows throws for a program that only a shell can run.
    logSwallowed('open the browser', error);
  }
}
