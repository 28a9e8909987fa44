import { clip } from '../../agent/output/truncate.ts';
import { type Execution, textResult } from '../../agent/tool.ts';
import { reportIfBug } from '../../base/diagnostics/crash-report.ts';
import { A3sError } from '../../base/errors.ts';
import { plural } from '../../base/strings.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import type { Tasks } from '../subagents/tasks.ts';
import { LocalSteps } from './local-steps.ts';
import { runScript, ScriptTimeout, textOfValue } from './script.ts';
import { labelOf, type Step } from './steps.ts';
import type { ProgramArgs } from './tools.ts';

const MAX_LISTED = 20;

export async function runProgram(args: ProgramArgs, execution: Execution, tasks: Tasks): Promise<ToolResult> {
  const { id, context, signal } = execution;
  const { timeoutMs = 30_000, maxToolCalls = 20, maxOutputBytes = 65_536 } = args.limits ?? {};
  const source = await loadSource(args, execution, tasks);
  const steps = new LocalSteps(context, { tasks, parentId: id, allowedTools: args.allowed_tools });
  const logs: string[] = [];
  const changes: string[] = [];
  let calls = 0;
  const perform = async (step: Step, _: number, stop: AbortSignal) => {
    calls++;
    return { outcome: await steps.execute(step, { signal: stop, beforeChange: () => changes.push(labelOf(step)) }) };
  };
  try {
    const value = await runScript(
      {
        source,
        name: args.path ?? 'script',
        inputs: args.inputs ?? {},
        timeoutMs,
        maxSteps: maxToolCalls,
        maxOutputBytes,
        isWaitCounted: () => !steps.waitsForUser,
        perform,
        log: (line) => logs.push(line),
      },
      signal,
    );
    const text = [...logs, textOfValue(value)].join('\n').trim() || '[No output.]';
    return textResult(text, { summary: plural(calls, 'call'), preview: clip(text, 2000) });
  } catch (error) {
    const { explanation } = A3sError.from(error);
    const begun =
      changes.length > 0
        ? `These calls had begun, and what they changed stays: ${changes.slice(-MAX_LISTED).join('; ')}`
        : [];
    return failureResult([explanation, begun, ...logs].flat(), error, 'a script', execution);
  } finally {
    await steps.close();
  }
}

export function failureResult(lines: string[], error: unknown, what: string, { context, signal }: Execution) {
  const hint = signal.aborted ? undefined : reportIfBug(error, what, context.toolContext.home);
  const kind = signal.aborted ? 'interrupted' : error instanceof ScriptTimeout ? 'timeout' : 'failed';
  return textResult(lines.join('\n'), hint ? { hint } : undefined, kind);
}

/** A script in a file is read under the rules of `read`. */
export async function loadSource(
  { source, path }: { source?: string; path?: string },
  { id, context, signal }: Execution,
  tasks: Tasks,
): Promise<string> {
  if (source !== undefined && path === undefined) return source;
  if (path === undefined || source !== undefined) throw new A3sError('INVALID_ARGUMENT', 'Give either source or path.');
  const { output, error } = await new LocalSteps(context, { tasks, parentId: id }).execute(
    { kind: 'file', path },
    { signal },
  );
  if (error) throw new A3sError('TOOL_FAILED', output);
  return output;
}
