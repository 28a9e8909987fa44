import type { Config } from '../../config/load.ts';
import { parseRules } from '../../config/rule-syntax.ts';
import { toolsOf } from '../../config/section.ts';
import type { ToolTable } from '../../protocol/tool-info.ts';
import { Rule } from '../rules/rule.ts';
import type { Access, PermissionDecision } from './decision.ts';
import type { FilePolicy } from './file-policy.ts';

/** Takes away from what the session's policy allows. Nothing here can add to it. */
export interface Restriction {
  /** Who imposes it, as in "the agent explore". */
  source: string;
  /** Rules, one of which each call has to match. */
  only?: string[];
  deny?: string[];
}

/** It touches nothing. */
const ALWAYS_ALLOWED = 'update_plan';

const parseAll = (texts: string[] | undefined, tools: ToolTable) => texts?.flatMap((text) => parseRules(text, tools));

const rulesFor = (tool: string, texts: string[] | undefined, tools: ToolTable): Rule[] =>
  (parseAll(texts, tools) ?? []).map((text) => new Rule(text)).filter((rule) => rule.concerns(tool, tools));

export function rulesOut({ only, deny }: Restriction, tool: string, { tools }: FilePolicy): boolean {
  const isListed = !only || tool === ALWAYS_ALLOWED || rulesFor(tool, only, tools).length > 0;
  return !isListed || rulesFor(tool, deny, tools).some((rule) => rule.coversAll);
}

export async function refusalBy(
  restrictions: Restriction[],
  tool: string,
  access: Access,
  files: FilePolicy,
): Promise<PermissionDecision | undefined> {
  for (const restriction of restrictions) {
    if (rulesOut(restriction, tool, files) || (await breaks(restriction, tool, access, files)))
      return { decision: 'deny', reason: `This is beyond what ${restriction.source} may do.` };
  }
  return undefined;
}

async function breaks({ only, deny }: Restriction, tool: string, access: Access, files: FilePolicy): Promise<boolean> {
  const { tools } = files;
  if (access.kind === 'custom') {
    if (access.exceeds)
      return access.exceeds({ only: parseAll(only, tools), deny: parseAll(deny, tools) }, tool, files);
    const isDenied = ([use, paths]: [string, string[]]) =>
      rulesFor(use, deny, tools).some((rule) => paths.some((path) => rule.coversAll || files.matches(rule, path)));
    return Object.entries(access.files ?? {}).some(isDenied);
  }
  const allowed = rulesFor(tool, only, tools);
  const denied = rulesFor(tool, deny, tools);
  const isOpen = !only || allowed.some((rule) => rule.coversAll);
  if (isOpen && denied.length === 0) return false;
  if (access.kind === 'none') {
    const { names = [] } = access;
    const fits = (rules: Rule[]) => (name: string) => rules.some((rule) => rule.matchesName(name));
    return names.some(fits(denied)) || !(isOpen || names.every(fits(allowed)));
  }
  if ('paths' in access) {
    const fits = (rules: Rule[]) => (path: string) => rules.some((rule) => files.matches(rule, path));
    return access.paths.some(fits(denied)) || !(isOpen || access.paths.every(fits(allowed)));
  }
  return 'command' in access && commandBreaks(access.command, denied, isOpen ? undefined : allowed);
}

/** Whether deny rules keep a command from running, for one that no tool call checks. */
export async function deniesCommand(config: Config, command: string): Promise<boolean> {
  const denied = rulesFor('bash', config.settings.permissions?.deny, toolsOf(config));
  return denied.some((rule) => rule.coversAll) || (denied.length > 0 && commandBreaks(command, denied));
}

async function commandBreaks(command: string, denied: Rule[], allowed?: Rule[]): Promise<boolean> {
  const { parts, suspects, writes, obscure, irregular } = (await import('../../base/shell-syntax/parse.ts')).readShell(
    command,
  );
  const fits = (rules: Rule[]) => (part: (typeof parts)[number]) =>
    rules.some((rule) => rule.matchesCommand(part.words.join(' ')));
  const mayBeDenied = [...parts, ...suspects].some(
    (part) => fits(denied)(part) || denied.some((rule) => rule.mightMatch(part)),
  );
  const isAllowed = !allowed || (!irregular && writes.length === 0 && parts.every(fits(allowed)));
  return obscure || mayBeDenied || !isAllowed;
}
