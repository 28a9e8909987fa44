import { isIP } from 'node:net';
import { isPrompt } from '../agent/log/history.ts';
import type { SessionLog } from '../agent/log/log.ts';
import type { RunContext } from '../agent/state.ts';
import type { ToolContext } from '../agent/tool.ts';
import { contains } from '../base/fs/paths.ts';
import { LOCALHOST, parseEndpoint } from '../base/net/hosts.ts';
import { isPublicAddress } from '../base/net/public-address.ts';
import { splitGrant } from '../permissions/rules/grant-flags.ts';
import { Grants } from '../permissions/rules/grants.ts';
import { Rule } from '../permissions/rules/rule.ts';
import { NOTHING_SPENT } from '../protocol/spending.ts';
import type { SdkState } from './state.ts';

/** What sets a fork apart from a subagent: it has its parent's conversation, and shares nothing that it can change. */

function isLocal(pattern: string): boolean {
  const [host = ''] = parseEndpoint(pattern).host.split('/');
  return host === LOCALHOST || (isIP(host) > 0 && !isPublicAddress(host));
}

/** A network of its own, so that its ports are its own, and no way to a local service that `allow` does not name. */
export function isolated(state: SdkState, allow: string[]): SdkState {
  const { root, config, grants } = state;
  const { sandbox = {}, permissions = {} } = config.settings;
  const isHost = (rule: string) => splitGrant(rule)[0] === 'host';
  const hosts = [...(sandbox.allowHosts ?? []), ...grants.of('host'), ...(sandbox.network ? ['*'] : [])];
  const granted = (['readable', 'writable', 'secrets'] as const).flatMap((kind) =>
    grants.of(kind).map((each) => `${kind}(${each})`),
  );
  const rules = [...(permissions.allow ?? []).filter((rule) => !isHost(rule)), ...granted, ...allow];
  const settings = {
    ...config.settings,
    sandbox: { ...sandbox, network: false, allowHosts: hosts.filter((host) => !isLocal(host)) },
    permissions: { ...permissions, allow: rules },
  };
  const own = { ...config, settings };
  return { ...state, config: own, grants: new Grants(root, own), mode: 'auto' };
}

/** Refuses what changes things outside the sandbox, whatever was granted, unless `allow` names the tool. */
export function withoutSharedEffects(toolContext: ToolContext, { sandboxOff }: SdkState, allow: string[]): ToolContext {
  const rules = allow.map((text) => new Rule(text));
  const reason = 'Attempts run side by side, so they may change nothing outside their own sandboxes.';
  return {
    ...toolContext,
    async checkPermission(tool, access, ...rest) {
      const decision = await toolContext.checkPermission(tool, access, ...rest);
      const isShared = decision.confinement === 'none' && (access.kind === 'custom' || !sandboxOff);
      const isAllowed = access.kind === 'custom' && rules.some((rule) => rule.concerns(tool));
      return isShared && !isAllowed ? { decision: 'deny', reason } : decision;
    },
  };
}

/** Gives `log` all that the parent's model was sent but the latest prompt, so that the provider's cache holds it. */
export function inheritConversation(log: SessionLog, parent: RunContext, root: string): void {
  const { messages, seen, omittedTools } = parent.log.history;
  const prompt = messages.findLast(isPrompt);
  log.history.seed(messages.filter((message) => message !== prompt));
  Object.assign(log.history, { omittedTools, spent: NOTHING_SPENT });
  for (const [path, digest] of seen)
    if (contains(parent.root, path)) log.history.seen.set(root + path.slice(parent.root.length), digest);
}
