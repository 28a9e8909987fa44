import type { PolicyContext } from '../../permissions/policy/context.ts';
import {
  asking,
  denial,
  type McpAccess,
  type PermissionDecision,
  PLAN_DENIAL,
} from '../../permissions/policy/decision.ts';
import { findWebRule } from '../../permissions/policy/web-policy.ts';
import { Rule } from '../../permissions/rules/rule.ts';
import { INSTALL_TOOL } from '../use/protocol.ts';

/** The files that a call names are judged as the file tools' are, and the strictest verdict holds. */
export async function checkMcpPermission(
  tool: string,
  access: McpAccess,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const banned = access.url && hostDenial(access.url, context);
  if (banned) return denial(banned);
  const own = judgeTool(tool, access, context);
  const verdicts = [own];
  for (const use of ['read', 'write'] as const) {
    const paths = access.files?.[use] ?? [];
    await context.files.prepare(paths);
    if (paths.length > 0) verdicts.unshift(context.files.check(use, use, paths, context.state));
  }
  const asks = verdicts.filter(({ decision }) => decision === 'ask');
  const denied = verdicts.find(({ decision }) => decision === 'deny');
  if (denied || asks.length === 0) return denied ?? own;
  return {
    decision: 'ask',
    reason: asks.flatMap(({ reason }) => reason ?? []).join(' ') || undefined,
    confinement: own.confinement,
    crossesBoundary: asks.some(({ crossesBoundary }) => crossesBoundary),
    grants: asks.every(({ grants }) => grants) ? asks.flatMap(({ grants }) => grants ?? []) : undefined,
  };
}

/** A rule against all fetching is about that tool, and says nothing of hosts. */
function hostDenial(given: string, { config }: PolicyContext): Rule | undefined {
  const url = [given.trim(), `https://${given.trim()}`].find((each) => URL.canParse(each) && new URL(each).host);
  const rules = config.settings.permissions?.deny?.filter((text) => !new Rule(text).coversAll);
  return url ? findWebRule('deny', rules, 'web_fetch', url) : undefined;
}

/** A server works outside the sandbox. What it says of a tool never lifts a rule. */
function judgeTool(tool: string, access: McpAccess, { state, files, grants }: PolicyContext): PermissionDecision {
  const { server, fullName, risk } = access;
  const rules = (kind: 'deny' | 'ask') =>
    [tool, fullName, `mcp__${server}`].flatMap((name) => files.rules(kind, name.toLowerCase()));
  const [[denied], [asked]] = [rules('deny'), rules('ask')];
  if (denied) return denial(denied);
  if (state.mode === 'plan' && risk === 'change') return PLAN_DENIAL;

  // As for a command outside the sandbox, undo finds out what the call changed in the workspace.
  const confinement = risk === 'change' ? 'none' : 'read';
  if (asked) return asking(state, `The rule ${asked.text} asks first.`, { confinement, crossesBoundary: true });
  const allows = (rule: Rule) => rule.coversAll && (!INSTALL_TOOL.test(tool) || rule.text.toLowerCase() === tool);
  const isAllowed = grants.has(tool) || files.rules('allow', tool).some(allows);
  if (isAllowed || risk === 'closed-read') return { decision: 'allow', confinement };
  const effect = risk === 'change' ? 'change things' : 'reach other systems';
  const reason = `The MCP server ${server} may ${effect} outside the sandbox, and no rule allows ${tool}.`;
  return asking(state, reason, { confinement, crossesBoundary: true, grants: [tool] });
}
