import type { PolicyContext } from './policy/context.ts';
import { type Access, asking, type PermissionDecision } from './policy/decision.ts';
import { refusalBy } from './policy/restrictions.ts';

/** Tightens the decision on a call that no `ask` or `allow` rule matches. */
export async function withDefault(
  fallback: 'ask' | 'deny',
  permission: PermissionDecision,
  tool: string,
  access: Access,
  { config, files, state }: PolicyContext,
): Promise<PermissionDecision> {
  const isRelay = files.tools.get(tool)?.isRelay || tool.startsWith('mcp__');
  if (permission.decision === 'deny' || (access.kind === 'none' && isRelay)) return permission;
  const { ask = [], allow = [] } = config.settings.permissions ?? {};
  if (!(await refusalBy([{ source: '', only: [...ask, ...allow] }], tool, access, files))) return permission;
  const reason = `No rule allows this, and the permission policy's default is ${fallback}.`;
  if (fallback === 'deny') return { decision: 'deny', reason };
  if (permission.decision === 'ask' || state.mode === 'accept') return permission;
  return asking(state, reason, { confinement: permission.confinement });
}
