import type { RunServices } from '../../agent/services.ts';
import type { Config } from '../../config/load.ts';
import { textIn } from '../../protocol/content.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import type { Confinement } from '../../protocol/modes.ts';
import { runCommand } from '../../tools/bash.ts';
import { Detector } from './detect.ts';
import { ProjectFiles } from './project/project-files.ts';

export const CHECK_TIMEOUT_MS = 30 * 60_000;

export interface CheckRun {
  command: string;
  /** `null` if it timed out. */
  exitCode: number | null;
  output: string;
  /** How the sandbox got in its way, for the user. */
  hint?: string;
}

/** Those that the user named, or else those of the project at the root. */
export const checksOf = ({ config, root }: { config: Config; root: string }): string[] =>
  config.settings.verify?.commands ?? new Detector(new ProjectFiles(root)).rootCommands;

export type CheckServices = Pick<RunServices, 'run' | 'emit' | 'secrets' | 'mode' | 'toolContext' | 'runGuarded'>;

/** Runs a check as the host, in the sandbox. */
export async function runCheck(
  { run, emit, secrets, toolContext, runGuarded }: CheckServices,
  confinement: Confinement,
  command: string,
  timeoutMs = CHECK_TIMEOUT_MS,
): Promise<CheckRun> {
  const problem = confinement === 'none' ? undefined : await toolContext.shell.sandboxProblem(confinement);
  if (problem) throw problem;
  const execute = () => runCommand(command, timeoutMs, toolContext, { signal: run.signal, confinement, progress() {} });
  emit('check_start', { command });
  const { result } = await runGuarded({ isSandboxed: confinement !== 'none', signal: run.signal }, execute);
  const exitCode = exitCodeOf(result) ?? null;
  emit('check_end', { command, exit_code: exitCode });
  run.signal.throwIfAborted();
  return { command, exitCode, output: secrets.redact(textIn(result)), hint: result.details?.hint };
}

/** Absent if it was stopped. */
export const exitCodeOf = ({ error, details }: ToolResult): number | undefined =>
  error === 'timeout' || error === 'interrupted' ? undefined : details?.exitCode;
