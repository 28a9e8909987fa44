import { beginUserCall, recordUserCall } from '../agent/loop/user-calls.ts';
import { settle } from '../agent/pipeline/results.ts';
import type { RunContext } from '../agent/state.ts';
import { MAX_TIMER_MS } from '../base/async/timeout.ts';
import type { Integer } from '../base/integer.ts';
import { textIn } from '../protocol/content.ts';
import { runCommand } from '../tools/bash.ts';

/** It is the user's own command: no approval, no sandbox, and what it changes is not the agent's to undo. */
export async function runForUser(context: RunContext, command: string, share: boolean): Promise<ShellResult> {
  const { state, toolContext, run } = context;
  const call = beginUserCall(context, 'bash', { command });
  const { id, name, args } = call;
  state.emit('tool_execution_start', { id, name, args });
  const progress = (delta: string) => state.emit('tool_output_delta', { id, name, delta });
  const running = runCommand(command, MAX_TIMER_MS, toolContext, {
    signal: run.signal,
    confinement: 'none',
    isVerbatim: !share,
    progress,
    detachable: { emit: state.emit, isPrivate: !share },
  });
  const result = await settle(running, toolContext, run.signal);
  await recordUserCall(context, call, `The user ran this command:\n${command}\nIts output:`, result, share);
  return { output: textIn(result), exitCode: result.details?.exitCode };
}

export interface ShellResult {
  output: string;
  exitCode?: Integer;
}
