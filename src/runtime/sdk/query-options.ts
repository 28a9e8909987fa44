import { A3sError } from '../base/errors.ts';
import { choice, fields, listOf, text, words } from '../base/validate.ts';
import { type CallbackHooks, checkCallbackHooks } from '../features/claude/callback-hooks.ts';
import { Harness } from '../features/harness/recipe.ts';
import { rulesOf } from '../features/skills/tool-rules.ts';
import { policyOf } from './config.ts';
import type { SessionOptions } from './options.ts';
import { OWN_TOOLS } from './tool-info.ts';

/** a3s's `accept` would run commands unasked too, and no mode of a3s lifts the sandbox or the deny rules. */
const MODES = {
  default: 'default',
  acceptEdits: 'default',
  dontAsk: 'default',
  plan: 'plan',
  auto: 'auto',
  bypassPermissions: 'auto',
} as const;

export type PermissionMode = keyof typeof MODES;

export interface SystemPromptPreset {
  type: 'preset';
  /** Any name gives a3s's own prompt. */
  preset?: string;
  append?: string;
}

/** The options of `query` that are written as for the Claude Agent SDK. */
export interface AgentSdkOptions {
  /** Rules for calls that need no approval, such as `Edit` or `Bash(npm test:*)`. */
  allowedTools?: string[];
  /** Rules for calls that are always refused. */
  disallowedTools?: string[];
  /** In place of `mode`. */
  permissionMode?: PermissionMode;
  /** Text takes the place of a3s's system prompt. A preset keeps it, and may add to it. */
  systemPrompt?: string | SystemPromptPreset;
  /** Functions for Claude Code's hook events. */
  hooks?: CallbackHooks;
}

const checkPreset = fields({ type: choice(['preset']), preset: text, append: text }, ['type']);

export const checkAgentSdkOptions = fields({
  allowedTools: listOf(words),
  disallowedTools: listOf(words),
  permissionMode: choice(Object.keys(MODES)),
  systemPrompt: (value, path) => (typeof value === 'string' ? words : checkPreset)(value, path),
  hooks: checkCallbackHooks,
});

/** The session options that these stand for. Hooks go by way of the config. */
export function asSessionOptions(given: AgentSdkOptions, options: SessionOptions): SessionOptions {
  const { allowedTools, disallowedTools, permissionMode, systemPrompt } = given;
  if (permissionMode && options.mode) throw new A3sError('INVALID_ARGUMENT', 'Give either mode or permissionMode.');
  const policy = policyOf(options);
  const allow = [...(rulesOf(allowedTools, OWN_TOOLS) ?? []), ...(permissionMode === 'acceptEdits' ? ['edit'] : [])];
  const deny = rulesOf(disallowedTools, OWN_TOOLS) ?? [];
  return {
    ...options,
    ...(permissionMode && { mode: MODES[permissionMode] }),
    ...(permissionMode === 'dontAsk' && { canUseTool: undefined }),
    ...(allow.length > 0 && { permissionPolicy: { ...policy, allow: [...(policy.allow ?? []), ...allow] } }),
    ...(deny.length > 0 && { deny: [...(options.deny ?? []), ...deny] }),
    ...(systemPrompt && promptOptions(systemPrompt, options)),
  };
}

function promptOptions(prompt: string | SystemPromptPreset, { role, extra, harness }: SessionOptions): SessionOptions {
  if (typeof prompt !== 'string') return { extra: [extra, prompt.append].filter(Boolean).join('\n\n') };
  if (role) throw new A3sError('INVALID_ARGUMENT', 'Give either role or the text of a systemPrompt.');
  const components = Harness.compose(harness).components?.filter((part) => part !== 'system');
  return { role: prompt, harness: { ...harness, components } };
}
