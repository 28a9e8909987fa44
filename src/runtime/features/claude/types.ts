import type { Answer } from '../../base/async/awaitable.ts';

export const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'Notification',
  'Stop',
  'StopFailure',
  'SubagentStart',
  'SubagentStop',
  'PreCompact',
  'PostCompact',
  'SessionEnd',
] as const;

export type ClaudeEvent = (typeof EVENTS)[number];

/** It gets what a Claude Code hook reads, and gives what one prints. */
export type HookCallback = (
  input: Record<string, unknown>,
  toolUseId: string | undefined,
  options: { signal: AbortSignal },
) => Answer<Record<string, unknown>>;

/** It has one of `command`, `url`, `prompt` and `callback`, unless it has a `problem`. */
export interface ClaudeHook {
  event: string;
  /** The file that declares it. */
  source: string;
  matcher: string;
  /** A rule that the call must match too. */
  condition?: string;
  command?: string;
  /** With these, `command` is a program, and no shell is used. */
  args?: string[];
  url?: string;
  headers?: Record<string, string>;
  allowedEnvVars?: string[];
  prompt?: string;
  callback?: HookCallback;
  timeoutMs: number;
  /** Nothing waits for it. */
  isAsync?: boolean;
  /** A plugin's `CLAUDE_PLUGIN_ROOT` and `CLAUDE_PLUGIN_DATA`. */
  variables?: Record<string, string>;
  /** Why a3s cannot run it. */
  problem?: string;
}

export interface Finding {
  /** A `guard` is not honoured, and is said at every start. What is `ignored` protects nothing. */
  status: 'active' | 'ignored' | 'guard';
  path: string;
  message: string;
}

export interface Setup {
  hooks: ClaudeHook[];
  env: Record<string, string>;
  /** Globs of instruction files to leave out. */
  excludes: string[];
  /** `autoMemoryEnabled`. */
  usesMemory?: boolean;
  /** Where the plugins that are on declare their hooks and servers, or could. */
  pluginFiles?: string[];
  findings: Finding[];
}

export const NO_SETUP: Setup = { hooks: [], env: {}, excludes: [], findings: [] };
