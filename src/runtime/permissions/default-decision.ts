import type { PolicyContext } from './policy/context.ts';
import { type Access, asking, type PermissionDecision } from './policy/decision.ts';
import { refusalBy } from './policy/restrictions.ts';

/** They only pass a call on, and that call is judged. */
const RELAYS = /^(search|mcp_call|mcp__.*)$/;

/** Tightens the verdict on a call that no `ask` or `allow` rule matches. */
export async function withDefault(
  fallback: 'ask' | 'deny',
  verdict: PermissionDecision,
  tool: string,
  access: Access,
  { config, files, state }: PolicyContext,
): Promise<PermissionDecision> {
  if (verdict.decision === 'deny' || (access.kind === 'none' && RELAYS.test(tool))) return verdict;
  const { ask = [], allow = [] } = config.settings.permissions ?? {};
  if (!(await refusalBy([{ source: '', only: [...ask, ...allow] }], tool, access, files))) return verdict;
  const reason = `No rule allows this, and the permission policy's default is ${fallback}.`;
  if (fallback === 'deny') return { decision: 'deny', reason };
  if (verdict.decision === 'ask' || state.mode === 'accept') return verdict;
  return asking(state, reason, { confinement: verdict.confinement });
}
