import { unescape as unescaped } from 'node:querystring';
import { domainToASCII } from 'node:url';
import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import type { Config } from '../../config/load.ts';
import { Rule } from '../rules/rule.ts';
import type { PolicyContext } from './context.ts';
import { asking, denial, type PermissionDecision, type WebAccess } from './decision.ts';
import type { FilePolicy, RuleKind } from './file-policy.ts';
import type { Restriction } from './restrictions.ts';

/** Decides about the web: by the offline switch, deny rules, ask rules, grants and allow rules. All else asks. */
export async function checkWebPermission(
  tool: string,
  { url, saveTo }: WebAccess,
  context: PolicyContext,
): Promise<PermissionDecision> {
  const { files, state, root } = context;
  const web = judgeRequest(tool, url, context);
  if (!saveTo || web.decision === 'deny') return web;

  await files.prepare([saveTo]);
  const file = files.check('write', 'write', [saveTo], state);
  if (file.decision === 'deny') return file;
  const open = [web, file].filter(({ decision }) => decision === 'ask');
  if (open.length === 0) return web;
  const effect = `It ${statOrNothing(saveTo) ? 'replaces' : 'creates'} ${displayPath(root, saveTo)}.`;
  return {
    decision: 'ask',
    reason: [...open.flatMap(({ reason }) => reason ?? []), effect].join(' '),
    crossesBoundary: open.some(({ crossesBoundary }) => crossesBoundary),
    grants: open.every(({ grants }) => grants) ? open.flatMap(({ grants = [] }) => grants) : undefined,
  };
}

function judgeRequest(
  tool: string,
  url: string | undefined,
  { config, state, grants }: PolicyContext,
): PermissionDecision {
  const ban = webBan(config, tool, url);
  if (ban) return { decision: 'deny', reason: ban };
  const { ask, allow } = config.settings.permissions ?? {};
  const caution = findWebRule('ask', ask, tool, url);
  if (caution) return asking(state, `The rule ${caution.text} asks first.`, { crossesBoundary: true });
  const host = url && new URL(url).host;
  const grant = host ? `${tool}(${host})` : tool;
  if (grants.has(grant) || findWebRule('allow', allow, tool, url)) return { decision: 'allow' };
  const reason = `This contacts ${host ?? 'search engines'}, and no rule allows ${grant}.`;
  return asking(state, reason, { crossesBoundary: true, grants: [grant] });
}

/** Why a request may not be made, whoever has agreed to it. */
export function webBan({ offline, settings }: Config, tool: string, url?: string): string | undefined {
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
    .find((rule) => rule.coversAll || (url !== undefined && coversAddress(rule, new URL(url), isWide)));
}

function coversAddress({ text }: Rule, url: URL, withSubdomains: boolean): boolean {
  const pattern = text
    .slice(text.indexOf('(') + 1, -1)
    .trim()
    .replace(/^(domain:|https?:\/\/)/i, '');
  const [, name = '', port = '*', path = ''] = /^([^/]*?)\.?(?::(\d+|\*))?(\/.*)?$/s.exec(pattern) ?? [];
  const host = domainToASCII(name) || name.toLowerCase();
  const fits = (wanted: string, actual: string) => new Rule(`web(${wanted})`).matchesCommand(actual);
  const hostname = url.hostname.replace(/\.+$/, '');
  return (
    (fits(host, hostname) || (withSubdomains && fits(`*.${host}`, hostname))) &&
    fits(port, url.port || (url.protocol === 'http:' ? '80' : '443')) &&
    fits(`${unescaped(path)}*`, unescaped(url.pathname))
  );
}

/** Whether a call goes beyond a narrowed run. What may not fetch or write may not download either. */
export function exceeds(
  { only, deny = [] }: Omit<Restriction, 'source'>,
  tool: string,
  { url, saveTo }: WebAccess,
  files: FilePolicy,
): boolean {
  const seals = (rule: Rule) => saveTo && rule.concerns('write') && files.matches(rule, saveTo);
  if (findWebRule('deny', deny, tool, url) || deny.some((text) => seals(new Rule(text)))) return true;
  return only !== undefined && !findWebRule('allow', only, tool, url);
}
