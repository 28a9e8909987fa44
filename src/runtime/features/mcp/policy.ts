import type { PolicyContext } from '../../permissions/policy/context.ts';
import { asking, askingOnce, denial, type PermissionDecision, PLAN_DENIAL } from '../../permissions/policy/decision.ts';
import { Rule } from '../../permissions/rules/rule.ts';
import { coversUrl } from '../../permissions/rules/url.ts';

export interface McpCall {
  server: string;
  /** `mcp__server__tool` as the user would spell it, before it was made fit for a model. */
  fullName: string;
  /** Its argument of that name. A host that is denied to `web_fetch` is denied to a browser too. */
  url?: string;
  /** What the server declares. One that declares nothing may `change` anything. */
  risk: 'closed-read' | 'open-read' | 'change';
  /** The files that its arguments name, if the server says which those are. An upload is a read too. */
  files?: Record<'read' | 'write' | 'upload', string[]>;
  /** Only a rule that names this very tool lets it run unasked. */
  needsOwnRule?: boolean;
}

/** The files that a call names are checked as the file tools' are, and the strictest decision holds. */
export async function checkMcpPermission(
  tool: string,
  call: McpCall,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const banned = call.url && hostDenial(call.url, context);
  if (banned) return denial(banned);
  const own = checkTool(tool, call, context);
  const decisions = [own];
  for (const use of ['read', 'write'] as const) {
    const paths = call.files?.[use] ?? [];
    await context.files.prepare(paths);
    if (paths.length > 0) decisions.unshift(context.files.check(use, use, paths, context.state));
  }
  const withheld = call.files?.upload.find(
    (path) => context.files.isSensitive(path) || context.files.check('read', 'read', [path]).decision !== 'allow',
  );
  if (withheld)
    return { decision: 'deny', reason: `${withheld} is secret or outside the workspace, and is never uploaded.` };
  const asks = decisions.filter(({ decision }) => decision === 'ask');
  const denied = decisions.find(({ decision }) => decision === 'deny');
  if (denied || asks.length === 0) return denied ?? own;
  return { ...askingOnce(asks), confinement: own.confinement };
}

/** A rule against all fetching is about that tool, and says nothing of hosts. */
function hostDenial(given: string, { config }: PolicyContext): Rule | undefined {
  const url = [given.trim(), `https://${given.trim()}`].find((each) => URL.canParse(each) && new URL(each).host);
  const rules = (config.settings.permissions?.deny ?? []).map((text) => new Rule(text));
  return rules.find(
    (rule) => url && rule.concerns('web_fetch') && !rule.coversAll && coversUrl(rule, new URL(url), true),
  );
}

/** A server works outside the sandbox. What it says of a tool never lifts a rule. */
function checkTool(tool: string, call: McpCall, { state, files, grants }: PolicyContext): PermissionDecision {
  const { server, fullName, risk } = call;
  const rules = (kind: 'deny' | 'ask') =>
    [tool, fullName, `mcp__${server}`].flatMap((name) => files.rules(kind, name.toLowerCase()));
  const [denied] = rules('deny');
  const [asked] = rules('ask');
  if (denied) return denial(denied);
  if (state.mode === 'plan' && risk === 'change') return PLAN_DENIAL;

  // As for a command outside the sandbox, undo finds out what the call changed in the workspace.
  const confinement = risk === 'change' ? 'none' : 'read';
  if (asked) return asking(state, `The rule ${asked.text} asks first.`, { confinement, crossesBoundary: true });
  const allows = (rule: Rule) => rule.coversAll && (!call.needsOwnRule || rule.text.toLowerCase() === tool);
  const isAllowed = grants.has(tool) || files.rules('allow', tool).some(allows);
  if (isAllowed || risk === 'closed-read') return { decision: 'allow', confinement };
  const effect = risk === 'change' ? 'change things' : 'reach other systems';
  const reason = `The MCP server ${server} may ${effect} outside the sandbox, and no rule allows ${tool}.`;
  return asking(state, reason, { confinement, crossesBoundary: true, grants: [tool] });
}
