import type { ToolCall } from '../model/types.ts';
import { confinementFor } from '../policy/modes.ts';
import type { RunContext } from '../session/state.ts';
import { verdictOn } from '../tools/pipeline.ts';

export const SKIPPED_BY_USER = 'You skipped it.';

/** Why a3s may not run a check that the model left out, if it may not. It has the model's rights, and no more. */
export async function refusalOfCheck(context: RunContext, command: string): Promise<string | undefined> {
  const { state, run, hooks } = context;
  const call: ToolCall = { type: 'tool_call', id: `check_${state.log.env.newId()}`, name: 'bash', args: { command } };
  const judge = () => verdictOn(call, { access: { kind: 'shell', command, unsandboxed: false } }, context);
  const { decision, reason, problem, confinement, grants, crossesBoundary = false } = await judge();
  if (problem || (confinement === 'none' && confinementFor(state) !== 'none')) return 'It cannot run in the sandbox.';
  if (decision === 'deny') return reason;
  if (decision === 'ask' && !state.options.offerChecks) return 'It needs approval.';
  for (const hook of hooks) {
    const { denial, args } = (await hook.beforeCall?.(call, run.signal)) ?? {};
    if (denial || (args && args.command !== command)) return denial?.reason ?? 'A hook would change it.';
  }
  if (decision === 'allow') return undefined;

  const request = {
    tool_id: call.id,
    tool_name: call.name,
    args: call.args,
    reason: ['The answer is complete, and this check has not run on the change.', reason ?? []].flat().join(' '),
    grants,
    crosses_boundary: crossesBoundary,
    sandboxed: confinement !== 'none',
  };
  const refusal = await state.interactions.confirm(
    request,
    run.signal,
    async () => (await judge()).decision === 'allow',
  );
  return refusal && SKIPPED_BY_USER;
}
