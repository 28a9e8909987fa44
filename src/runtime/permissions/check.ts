import type { PolicyContext } from './policy/context.ts';
import { type Access, asking, denial, type PermissionDecision, PLAN_DENIAL } from './policy/decision.ts';
import type { Rule } from './rules/rule.ts';

/** Decides whether a call runs, asks or is refused. */
export async function checkPermission(
  tool: string,
  access: Access,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const { root, boundary } = context;
  let decision = await checkAccess(tool, access, context);
  if (access.kind === 'shell') {
    if (decision.confinement === 'write' && decision.decision !== 'deny' && boundary.top !== root)
      decision = await (await import('./commands/subfolder.ts')).withRepository(decision, access, context);
    if (decision.confinement !== 'read')
      for (const folder of boundary.writable) if (boundary.holdsWork(folder)) await context.cover(folder);
  }
  const fallback = context.defaultDecision();
  if (fallback === 'allow') return decision;
  return (await import('./default-decision.ts')).withDefault(fallback, decision, tool, access, context);
}

async function checkAccess(tool: string, access: Access, context: PolicyContext): Promise<PermissionDecision> {
  const { state, files } = context;
  if (access.kind === 'none') {
    const { names = [] } = access;
    const matches = (rule: Rule) => names.some((name) => rule.matchesName(name));
    const denied = files.rules('deny', tool).find((rule) => rule.coversAll || matches(rule));
    if (denied) return denial(denied);
    if (access.changes && state.mode === 'plan') return PLAN_DENIAL;
    // As for a command outside the sandbox, undo finds out what the call changed in the workspace.
    const confinement = access.changes ? 'none' : undefined;
    const asked = files.rules('ask', tool).find(matches);
    if (asked) return asking(state, `The rule ${asked.text} asks first.`, { crossesBoundary: true, confinement });
    const runs =
      !access.changes || state.mode === 'auto' || context.grants.has(tool) || files.rules('allow', tool).some(matches);
    return runs
      ? { decision: 'allow', confinement }
      : { decision: 'ask', confinement, crossesBoundary: true, grants: [tool] };
  }
  if (access.kind === 'custom') return access.check(tool, context);
  if ('paths' in access) {
    await files.prepare(access.paths);
    return files.check(tool, access.kind, access.paths, state, access.masked);
  }

  // Without rules, auto mode decides the same for any sandboxed command, and need not load a parser.
  const { deny = [], ask = [] } = context.config.settings.permissions ?? {};
  const isPlain = state.mode === 'auto' && !state.sandboxOff && access.kind === 'shell' && !access.unsandboxed;
  if (isPlain && deny.length + ask.length === 0 && !(await context.sandboxProblem('write'))) {
    return { decision: 'allow', confinement: 'write' };
  }
  return (await import('./commands/command-policy.ts')).checkCommandPermission(tool, access, context);
}
