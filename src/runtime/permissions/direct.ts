import { displayPath } from '../base/fs/paths.ts';
import { confinementFor } from '../protocol/modes.ts';
import type { PolicyContext } from './policy/context.ts';
import { type Access, type PermissionDecision, PLAN_DENIAL } from './policy/decision.ts';

const refusal = (reason: string): PermissionDecision => ({ decision: 'deny', reason });

/** Decides about a call of the embedding program's own. No rule counts and nobody is asked, but the boundary holds. */
export async function checkDirectPermission(access: Access, context: PolicyContext): Promise<PermissionDecision> {
  const { state, root, boundary } = context;
  const { read = [], write = [] } = pathsOf(access);
  for (const [use, paths] of [['read', read] as const, ['write', write] as const]) {
    for (const path of paths) {
      const crossing = boundary.crossing(path, use);
      if (crossing) return refusal(`${displayPath(root, path)} ${crossing}.`);
    }
  }
  const reason = access.kind === 'custom' && access.directRefusal?.(context);
  if (reason) return refusal(reason);

  const isPlan = state.mode === 'plan';
  if (access.kind !== 'shell' && access.kind !== 'input') {
    const isUnconfined = 'changes' in access && access.changes;
    if (isPlan && (isUnconfined || write.length > 0)) return PLAN_DENIAL;
    return { decision: 'allow', confinement: isUnconfined ? 'none' : 'read' };
  }

  if (access.kind === 'shell' && access.unsandboxed && !state.sandboxOff)
    return refusal('A direct call stays in the sandbox. session.shell runs a command outside it.');
  const confinement = access.kind === 'input' ? access.confinement : confinementFor(state);
  if (isPlan && confinement !== 'read') return PLAN_DENIAL;
  const problem = confinement === 'none' ? undefined : await context.sandboxProblem(confinement);
  return problem ? refusal(problem.explanation) : { decision: 'allow', confinement };
}

function pathsOf(access: Access): { read?: string[]; write?: string[] } {
  if ('paths' in access) return { [access.kind]: access.paths };
  return (access.kind === 'custom' && access.files) || {};
}
