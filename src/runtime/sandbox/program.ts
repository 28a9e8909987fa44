import type { Environment } from '../base/home.ts';
import { findProgram } from '../base/process/programs.ts';

/** The system's sandbox program, if it is installed outside the folders that the agent can write to. */
export const sandboxProgram = (env: Environment, writable: string[]): string | undefined =>
  findProgram(process.platform === 'linux' ? 'bwrap' : '/usr/bin/sandbox-exec', env, writable);
