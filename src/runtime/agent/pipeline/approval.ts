import type { PermissionDecision } from '../../permissions/policy/decision.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import type { RunContext } from '../state.ts';
import type { Action } from '../tool.ts';

/** Asks the hooks, then the user. Gives the reason for a refusal, or nothing if the call may run. */
export async function requestApproval(
  call: ToolCall,
  action: Action,
  permission: PermissionDecision,
  context: RunContext,
  signal: AbortSignal,
  isOneOff = false,
  rewrite?: (args: ToolCall['args']) => void,
): Promise<string | undefined> {
  const { state, toolContext, task } = context;
  const { decision, reason, crossesBoundary = false, problem, grants } = permission;
  if (decision === 'allow') return undefined;
  if (decision === 'deny') {
    if (problem) state.emit('notice', { level: 'warning', message: problem.explanation });
    return problem ? `Auto mode runs commands only in a sandbox. ${problem.explanation}` : reason;
  }
  if (crossesBoundary && state.options.confined)
    return [reason ?? [], 'This session is confined, so nobody can approve that.'].flat().join(' ');
  // An edit that cannot apply fails without asking, unless its error would quote a file beyond the boundary.
  const diffs = await action.preview?.().catch((error) => (crossesBoundary ? undefined : Promise.reject(error)));
  const isRoutine = !crossesBoundary && !reason && permission.confinement !== 'none';
  for (const hook of context.hooks) {
    const { denial, isAllowed } = (await hook.beforeAsking?.(call, reason, signal, isRoutine)) ?? {};
    if (denial || isAllowed) return denial?.reason;
  }
  const explanations = await Promise.all(context.hooks.map((hook) => hook.explain?.(call)));
  const request = {
    // Subagents' calls may share an id.
    tool_id: task ? `${task.id}:${call.id}` : call.id,
    task: task && { id: task.id, agent: task.agent },
    tool_name: call.name,
    args: call.args,
    reason: [...explanations, reason].filter(Boolean).join(' ') || undefined,
    diffs,
    grants,
    crosses_boundary: crossesBoundary,
    sandboxed: 'command' in action.access ? permission.confinement !== 'none' : undefined,
  };
  // An answer to an earlier request may cover this one too.
  const isCovered = async () => {
    if (isOneOff) return false;
    const now = await toolContext.checkPermission(call.name.toLowerCase(), action.access);
    return now.decision === 'allow' && now.confinement === permission.confinement;
  };
  // The copy that the command will need is made while the user reads the question.
  if (state.interactions.takesQuestions && (permission.confinement ?? 'read') !== 'read')
    toolContext.checkpoints.prepare();
  const refusal = await state.interactions.confirm(request, signal, isCovered, rewrite);
  if (refusal) toolContext.network.decline(permission.opens);
  for (const hook of context.hooks) await hook.afterAsking?.(call, refusal, signal);
  return refusal;
}
