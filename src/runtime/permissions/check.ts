import type { A3sError } from '../base/errors.ts';
import type { Config } from '../config/load.ts';
import type { Confinement } from '../protocol/modes.ts';
import type { NetworkAccess } from '../sandbox/network/access.ts';
import type { GitIndex } from '../workspace/git/git-index.ts';
import {
  type Access,
  asking,
  denial,
  type PermissionDecision,
  PLAN_DENIAL,
  type PolicyState,
} from './policy/decision.ts';
import type { FilePolicy } from './policy/file-policy.ts';
import type { Grants } from './rules/grants.ts';
import type { Rule } from './rules/rule.ts';

export interface PolicyContext {
  root: string;
  state: PolicyState;
  config: Config;
  files: FilePolicy;
  grants: Grants;
  network: NetworkAccess;
  index: GitIndex;
  sandboxProblem(confinement: Confinement): Promise<A3sError | undefined>;
}

/** Decides whether a call runs, asks or is refused. */
export async function checkPermission(
  tool: string,
  access: Access,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const { state, files } = context;
  if (access.kind === 'none') {
    const { names = [] } = access;
    const fits = (rule: Rule) => names.some((name) => rule.matchesName(name));
    const denied = files.rules('deny', tool).find((rule) => rule.coversAll || fits(rule));
    if (denied) return denial(denied);
    if (access.changes && state.mode === 'plan') return PLAN_DENIAL;
    // As for a command outside the sandbox, undo finds out what the call changed in the workspace.
    const confinement = access.changes ? 'none' : undefined;
    const asked = files.rules('ask', tool).find(fits);
    if (asked) return asking(state, `The rule ${asked.text} asks first.`, { crossesBoundary: true, confinement });
    const runs =
      !access.changes || state.mode === 'auto' || context.grants.has(tool) || files.rules('allow', tool).some(fits);
    return runs
      ? { decision: 'allow', confinement }
      : { decision: 'ask', confinement, crossesBoundary: true, grants: [tool] };
  }
  if (access.kind === 'web') return (await import('./policy/web-policy.ts')).checkWebPermission(tool, access, context);
  if (access.kind === 'mcp')
    return (await import('../features/mcp/policy.ts')).checkMcpPermission(tool, access, context);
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
