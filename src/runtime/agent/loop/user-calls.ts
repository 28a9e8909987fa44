import { resolve } from 'node:path';
import { statOrNothing } from '../../base/fs/paths.ts';
import { textPart } from '../../protocol/content.ts';
import { splitLineRange } from '../../protocol/line-range.ts';
import type { ToolCall, ToolResult } from '../../protocol/messages.ts';
import { isTooDeep, tooDeep } from '../../protocol/nesting.ts';
import type { LoopHook } from '../extension.ts';
import { emitUserCall } from '../log/event-projector.ts';
import { clip } from '../output/truncate.ts';
import { prepareToolCall } from '../pipeline/pipeline.ts';
import type { RunContext } from '../state.ts';

/** Calls that the user makes, not the model. The model reads of them in a message, as it never asked for them. */

export function beginUserCall({ state }: RunContext, name: string, args: ToolCall['args']): ToolCall {
  if (isTooDeep(args)) throw tooDeep();
  const id = `user_${state.log.env.newId()}`;
  state.emit('tool_start', { id, name });
  return { type: 'tool_call', id, name, args };
}

export async function recordUserCall(
  context: RunContext,
  call: ToolCall,
  preface: string,
  result: ToolResult,
  share = true,
) {
  const { log, emit, secrets } = context.state;
  const { id, name, args } = call;
  const message = { role: 'user' as const, origin: 'host' as const, content: [textPart(preface), ...result.content] };
  const made = { id, name, args, details: result.details, error: result.error };
  if (share) await log.append({ type: 'message', message, call: made });
  else emitUserCall(secrets.redactAll(made), message, emit, true);
}

export const attachments = (context: RunContext): LoopHook => ({
  afterPrompt: ({ files }) => attachFiles(context, files),
});

/** A file is read as the model would read it, so rules and the boundary hold. A folder is listed. */
export async function attachFiles(context: RunContext, paths: string[] = []): Promise<void> {
  const { state, run } = context;
  for (const path of paths) {
    const stats = statOrNothing(resolve(state.root, path));
    const range = stats ? undefined : splitLineRange(path);
    const lines = range && { file_path: range.path, offset: range.first, limit: range.last - range.first + 1 };
    const call = stats?.isDirectory()
      ? beginUserCall(context, 'glob', { pattern: '**', path })
      : beginUserCall(context, 'read', lines ?? { file_path: path });
    const prepared = await prepareToolCall({ ...call, byModel: true }, context);
    await recordUserCall(context, call, `The user attached ${path}:`, await prepared.run(run.signal));
  }
}

/** Any tool, under the session's rules. */
export async function callForUser(
  context: RunContext,
  name: string,
  args: ToolCall['args'],
  around = (run: () => Promise<ToolResult>) => run(),
): Promise<ToolResult> {
  const call = beginUserCall(context, name, args);
  const run = async () => (await prepareToolCall(call, context)).run(context.run.signal);
  const result = await around(run);
  await recordUserCall(
    context,
    call,
    `The user called ${name} with ${clip(JSON.stringify(args), 2000)}. Its result:`,
    result,
  );
  return result;
}
