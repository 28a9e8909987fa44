import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import type { Config } from '../../config/load.ts';
import type { PolicyContext } from '../../permissions/policy/context.ts';
import { asking, askingOnce, denial, type PermissionDecision } from '../../permissions/policy/decision.ts';
import type { FilePolicy, RuleKind } from '../../permissions/policy/file-policy.ts';
import type { Restriction } from '../../permissions/policy/restrictions.ts';
import { Rule } from '../../permissions/rules/rule.ts';
import { coversUrl } from '../../permissions/rules/url.ts';
import type { WebRequest } from './access.ts';

/** Decides about the web: by the offline switch, deny rules, ask rules, grants and allow rules. All else asks. */
export async function checkWebPermission(
  tool: string,
  { url, saveTo }: WebRequest,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const { files, state, root } = context;
  const web = checkRequest(tool, url, context);
  if (!saveTo || web.decision === 'deny') return web;

  await files.prepare([saveTo]);
  const file = files.check('write', 'write', [saveTo], state);
  if (file.decision === 'deny') return file;
  const open = [web, file].filter(({ decision }) => decision === 'ask');
  if (open.length === 0) return web;
  const effect = `It ${statOrNothing(saveTo) ? 'replaces' : 'creates'} ${displayPath(root, saveTo)}.`;
  return askingOnce(open, effect);
}

function checkRequest(
  tool: string,
  url: string | undefined,
  { config, state, grants }: PolicyContext,
): PermissionDecision {
  const denied = webDenial(config, tool, url);
  if (denied) return { decision: 'deny', reason: denied };
  const { ask, allow } = config.settings.permissions ?? {};
  const askRule = findWebRule('ask', ask, tool, url);
  if (askRule) return asking(state, `The rule ${askRule.text} asks first.`, { crossesBoundary: true });
  const host = url && new URL(url).host;
  const grant = host ? `${tool}(${host})` : tool;
  if (grants.has(grant) || findWebRule('allow', allow, tool, url)) return { decision: 'allow' };
  const reason = `This contacts ${host ?? 'search engines'}, and no rule allows ${grant}.`;
  return asking(state, reason, { crossesBoundary: true, grants: [grant] });
}

/** Why a request may not be made, whoever has agreed to it. */
export function webDenial({ offline, settings }: Config, tool: string, url?: string): string | undefined {
  if (offline) return 'The web tools are off, because of --offline or A3S_OFFLINE.';
  const rule = findWebRule('deny', settings.permissions?.deny, tool, url);
  return rule && denial(rule).reason;
}

/** A rule that holds back reaches further than one that allows: to subdomains, and from `web_fetch` to `download`. */
export function findWebRule(kind: RuleKind, texts: string[] | undefined, tool: string, url?: string): Rule | undefined {
  const isWide = kind !== 'allow';
  return texts
    ?.map((text) => new Rule(text))
    .filter((rule) => rule.concerns(tool) || (isWide && tool === 'download' && rule.concerns('web_fetch')))
    .find((rule) => rule.coversAll || (url !== undefined && coversUrl(rule, new URL(url), isWide)));
}

/** Whether a call goes beyond a narrowed run. What may not fetch or write may not download either. */
export function exceeds(
  { only, deny = [] }: Omit<Restriction, 'source'>,
  tool: string,
  { url, saveTo }: WebRequest,
  files: FilePolicy,
): boolean {
  const deniesFile = (rule: Rule) => saveTo && rule.concerns('write', files.tools) && files.matches(rule, saveTo);
  if (findWebRule('deny', deny, tool, url) || deny.some((text) => deniesFile(new Rule(text)))) return true;
  return only !== undefined && !findWebRule('allow', only, tool, url);
}
