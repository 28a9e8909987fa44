import type { CallOutcome } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Answer } from '../../base/async/awaitable.ts';
import type { Integer } from '../../base/integer.ts';

/** These wait for a decision, and an error or a timeout denies. */
export const GATING_EVENTS = [
  'pre_tool_use',
  'permission_request',
  'pre_prompt',
  'pre_planning',
  'pre_compact',
  'pre_run_control',
] as const;

export const HOOK_EVENTS = [
  ...GATING_EVENTS,
  'post_tool_use',
  'generate_start',
  'generate_end',
  'post_response',
  'post_compact',
  'post_run_control',
  'post_planning',
  'pre_context_perception',
  'post_context_perception',
  'pre_memory_recall',
  'post_memory_recall',
  'pre_reasoning',
  'post_reasoning',
  'on_success',
  'on_error',
  'on_rate_limit',
  'on_confirmation',
  'skill_load',
  'skill_unload',
  'session_start',
  'session_end',
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface HookPayload {
  tool?: string;
  args?: Record<string, unknown>;
  [field: string]: unknown;
}

/** These narrow the events that are about a call. */
export interface HookMatcher {
  /** A tool's name, or a rule's wildcard. */
  tool?: string;
  /** A glob. */
  pathPattern?: string;
  /** A regular expression. */
  commandPattern?: string;
}

export interface HookConfig {
  /** Low ones run first. */
  priority?: Integer;
  timeoutMs?: Integer;
}

export interface HookDecision {
  action?: 'continue' | 'skip' | 'block' | 'retry';
  reason?: string;
  delayMs?: Integer;
  /** Answers a `permission_request`. */
  decision?: 'allow' | 'deny';
  modified?: { updatedInput?: Record<string, unknown>; prompt?: string; additionalContext?: string };
}

/** Gives a decision, or nothing to continue. */
export type HookHandler = (payload: HookPayload, signal: AbortSignal) => Answer<HookDecision>;

export interface Hook extends HookMatcher, HookConfig {
  id: string;
  event: HookEvent;
  handle(payload: HookPayload, signal: AbortSignal, context?: HookServices): unknown;
}

/** What all the hooks of one event come to. */
export interface HookOutcome extends CallOutcome {
  prompt?: string;
  context: string[];
}

export type HookServices = Pick<RunServices, 'run' | 'task' | 'root' | 'toolContext' | 'accessOf'>;
