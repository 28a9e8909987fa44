import { emitResult } from '../agent/log/event-projector.ts';
import { prepareToolCall } from '../agent/pipeline/pipeline.ts';
import type { RunContext } from '../agent/state.ts';
import { unbounded } from '../agent/tool.ts';
import { A3sError, type ErrorCode } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import { textIn } from '../protocol/content.ts';
import type { ToolCall, ToolResult } from '../protocol/messages.ts';
import { isTooDeep, tooDeep } from '../protocol/nesting.ts';
import { exitCodeOf, metadataOf } from '../protocol/tool-evidence.ts';
import { exactText } from '../tools/read.ts';
import { rowsIn } from '../tools/search.ts';

/** Calls that the embedding program makes for itself. They raise events, and are no part of the conversation. */

export interface ToolOutcome extends ToolResult {
  name: string;
  output: string;
  exitCode: Integer;
  /** `details` as JSON, with `a3s_tool_result_evidence`. */
  metadataJson: string;
  /** JSON with a `type`, if the call failed. */
  errorKindJson?: string;
}

export function outcomeOf(name: string, result: ToolResult): ToolOutcome {
  const { error, details } = result;
  return {
    name,
    output: textIn(result),
    exitCode: exitCodeOf(result),
    metadataJson: JSON.stringify(metadataOf(result)),
    errorKindJson: error && JSON.stringify(details?.denial ?? { type: error }),
    ...result,
  };
}

/** A subagent's calls are a model's, so their permission is checked in full. What the model has read of a file is not the host's concern. */
export function withHostRights(context: RunContext): RunContext {
  const { toolContext } = context;
  const checkPermission: typeof toolContext.checkPermission = (tool, access, subagent) =>
    subagent ? toolContext.checkPermission(tool, access, subagent) : toolContext.checkDirectPermission(access);
  return context.derive({
    toolContext: { ...toolContext, checkPermission, showsSecrets: true, seen: () => new Map() },
  });
}

export async function callDirectly(context: RunContext, name: string, args: ToolCall['args']): Promise<ToolOutcome> {
  if (isTooDeep(args)) throw tooDeep();
  const { emit, log, secrets } = context.state;
  const id = `host_${log.env.newId()}`;
  emit('tool_start', { id, name });
  const prepared = await prepareToolCall({ type: 'tool_call', id, name, args }, withHostRights(context));
  const result = secrets.redactAll(await prepared.run(context.run.signal));
  emitResult({ role: 'tool', callId: id, name, ...result }, secrets.redactAll(args), emit, { by_user: true });
  return outcomeOf(name, result);
}

/** For a helper that gives a plain value, and so has to throw. */
export function errorOf({ output, error, details }: ToolOutcome, otherwise: ErrorCode = 'TOOL_FAILED'): A3sError {
  const denials = { hook_denied: 'HOOK_DENIED', budget_exhausted: 'BUDGET_EXHAUSTED' } as const;
  if (details?.denial) return new A3sError(denials[details.denial.type], output);
  const code = error === 'invalid_call' ? 'INVALID_ARGUMENT' : error === 'interrupted' ? 'CANCELLED' : otherwise;
  return new A3sError(code, output);
}

export async function readExactly(context: RunContext, path: string): Promise<string> {
  const outcome = await callDirectly(context, 'read', { file_path: path, limit: 1 });
  if (outcome.error) throw errorOf(outcome);
  return exactText(path, outcome.details?.seen, context.toolContext);
}

/** All the lines of a `grep` or a `glob`, not only as many as a model is shown. */
export async function findAll(context: RunContext, name: 'grep' | 'glob', args: ToolCall['args']): Promise<string[]> {
  const outcome = await callDirectly(unbounded(context), name, args);
  if (outcome.error) throw errorOf(outcome);
  const { rows, isCut } = rowsIn(outcome);
  if (!isCut) return rows;
  throw new A3sError(
    'LIMIT_REACHED',
    `${name} found more than ${rows.length} lines.`,
    'Narrow the pattern or the path.',
  );
}
