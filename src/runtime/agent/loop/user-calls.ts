import { resolve } from 'node:path';
import { MAX_TIMER_MS } from '../../base/async/timeout.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import type { ToolCall, ToolResult } from '../../protocol/messages.ts';
import { isTooDeep, tooDeep } from '../../protocol/nesting.ts';
import { runCommand } from '../../tools/bash.ts';
import { emitUserCall } from '../log/event-projector.ts';
import { clip } from '../output/truncate.ts';
import { prepareToolCall } from '../pipeline/pipeline.ts';
import { settle } from '../pipeline/results.ts';
import type { RunContext } from '../state.ts';

/** Calls that the user makes, not the model. The model reads of them in a message, as it never asked for them. */

function begin({ state }: RunContext, name: string, args: ToolCall['args']): ToolCall {
  if (isTooDeep(args)) throw tooDeep();
  const id = `user_${state.log.env.newId()}`;
  state.emit('tool_start', { id, name });
  return { type: 'tool_call', id, name, args };
}

async function record(context: RunContext, call: ToolCall, preface: string, result: ToolResult, share = true) {
  const { log, emit, secrets } = context.state;
  const { id, name, args } = call;
  const message = { role: 'user' as const, origin: 'host' as const, content: [textPart(preface), ...result.content] };
  const made = { id, name, args, details: result.details, error: result.error };
  if (share) await log.append({ type: 'message', message, call: made });
  else emitUserCall(secrets.redactAll(made), message, emit, true);
}

/** A file is read as the model would read it, so rules and the boundary hold. A folder is listed. */
export async function attachFiles(context: RunContext, paths: string[] = []): Promise<void> {
  const { state, run } = context;
  for (const path of paths) {
    const call = statOrNothing(resolve(state.root, path))?.isDirectory()
      ? begin(context, 'glob', { pattern: '**', path })
      : begin(context, 'read', { file_path: path });
    const prepared = await prepareToolCall({ ...call, byModel: true }, context);
    await record(context, call, `The user attached ${path}:`, await prepared.run(run.signal));
  }
}

/** Any tool, under the session's rules. */
export async function callForUser(
  context: RunContext,
  name: string,
  args: ToolCall['args'],
  around = (run: () => Promise<ToolResult>) => run(),
): Promise<ToolResult> {
  const call = begin(context, name, args);
  const run = async () => (await prepareToolCall(call, context)).run(context.run.signal);
  const result = await around(run);
  await record(context, call, `The user called ${name} with ${clip(JSON.stringify(args), 2000)}. Its result:`, result);
  return result;
}

/** It is the user's own command: no approval, no sandbox, and what it changes is not the agent's to undo. */
export async function runForUser(context: RunContext, command: string, share: boolean): Promise<ShellResult> {
  const { state, toolContext, run } = context;
  const call = begin(context, 'bash', { command });
  const { id, name, args } = call;
  state.emit('tool_execution_start', { id, name, args });
  const progress = (delta: string) => state.emit('tool_output_delta', { id, name, delta });
  const running = runCommand(command, MAX_TIMER_MS, toolContext, {
    signal: run.signal,
    confinement: 'none',
    isVerbatim: !share,
    progress,
  });
  const result = await settle(running, toolContext, run.signal);
  await record(context, call, `The user ran this command:\n${command}\nIts output:`, result, share);
  return { output: textIn(result), exitCode: result.details?.exitCode };
}

export interface ShellResult {
  output: string;
  exitCode?: number;
}
