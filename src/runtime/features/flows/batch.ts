import { clip } from '../../agent/output/truncate.ts';
import { type Execution, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { plural } from '../../base/strings.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import type { Tasks } from '../subagents/tasks.ts';
import { LocalSteps } from './local-steps.ts';
import type { Outcome } from './steps.ts';
import type { BatchArgs } from './tools.ts';

export async function runBatch(
  { invocations, max_concurrency }: BatchArgs,
  execution: Execution,
  tasks: Tasks,
): Promise<ToolResult> {
  const { context, signal } = execution;
  const calls = invocations.map(({ tool, args = {}, id, step = 1 }, n) => ({
    tool,
    args,
    step,
    id: id ?? `#${n + 1}`,
  }));
  // All of it is checked first, so that a slip in the last call does not leave the work half done.
  for (const call of calls) {
    if (calls.find(({ id }) => id === call.id) !== call)
      throw new A3sError('INVALID_ARGUMENT', `Two calls have the id ${call.id}, so nothing was done.`);
    substitute(call.args, (ref) => {
      if (calls.some(({ id, step }) => ref === `${id}.output` && step < call.step)) return '';
      throw new A3sError(
        'INVALID_ARGUMENT',
        `$ref ${ref} is not the "id.output" of an earlier step, so nothing was done.`,
      );
    });
  }

  const steps = new LocalSteps(context, { tasks, parentId: execution.id, width: max_concurrency });
  const outcomes = new Map<string, Outcome>();
  const run = async ({ tool, args }: (typeof calls)[number]): Promise<Outcome> => {
    let failed: string | undefined;
    const filled = substitute(args, (ref) => {
      const earlier = outcomes.get(ref.slice(0, -'.output'.length));
      if (earlier?.error) failed = ref;
      return earlier?.output ?? '';
    });
    if (failed) return { output: `Not run: it needs ${failed}, and that call failed.`, error: 'failed' };
    return steps.execute({ kind: 'tool', name: tool, args: filled }, { signal });
  };
  for (const step of [...new Set(calls.map((call) => call.step))].sort((a, b) => a - b))
    await Promise.all(
      calls.filter((call) => call.step === step).map(async (call) => outcomes.set(call.id, await run(call))),
    );

  const share = Math.floor(context.toolContext.outputLimit().bytes / calls.length);
  const reports = calls.map(({ id, tool }) => {
    const { output, error } = outcomes.get(id) as Outcome;
    return `[${id} ${tool}: ${error ?? 'ok'}]\n${clip(output, share)}`;
  });
  const failures = [...outcomes.values()].filter(({ error }) => error).length;
  const summary = plural(calls.length, 'call') + (failures > 0 ? `, ${failures} failed` : '');
  const error = signal.aborted ? 'interrupted' : failures === calls.length ? 'failed' : undefined;
  return textResult(reports.join('\n\n'), { summary }, error);
}

function substitute(args: Record<string, unknown>, resolve: (ref: string) => string): Record<string, unknown> {
  const fill = (key: string, value?: { $ref?: unknown }) =>
    // A JSON Schema among the arguments has references of its own.
    key && typeof value?.$ref === 'string' && !value.$ref.includes('#/') ? resolve(value.$ref) : value;
  return JSON.parse(JSON.stringify(args, fill));
}
