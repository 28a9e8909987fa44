import type { ErrorCode } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import type { Effort } from './effort.ts';
import type { FileDiff } from './file-diff.ts';
import type { PlanStep, ToolErrorKind, Usage } from './messages.ts';
import type { Mode } from './modes.ts';
import type { ToolMetadata } from './tool-evidence.ts';
import type { Lane } from './tool-info.ts';

export interface CheckResult {
  command: string;
  /** `stale`: it ran, but the files have changed since. `partial`: only a narrower run saw them. */
  status: 'passed' | 'failed' | 'stale' | 'partial' | 'not_run';
  exit_code: Integer | null;
  /** What ran, where that was not `command` as written. */
  ran?: string;
}

export interface Verification {
  /** `unchanged`: the run changed no file, and no check was required. */
  status: 'verified' | 'failed' | 'unverified' | 'waived' | 'unchanged';
  /** Why it is unverified or waived, or why a failure is not the change's. */
  reason?: string;
  checks: CheckResult[];
  /** SHA-256 over every file that differs from the start of the run, as it ended up. */
  effect_digest?: string;
  changed_files?: string[];
  /** Files that changed meanwhile, and may be someone else's work. The status leaves them out. */
  doubtful_files?: string[];
  /** Files in which the run changed what an existing test asserts. */
  changed_tests?: string[];
  /** Existing tests that the run removed, emptied or skipped, each in words, unless the user accepted that. */
  removed_tests?: string[];
  /** It is unverified only because prose needs no check, which calls for no warning. */
  only_prose?: boolean;
  review?: { approved: boolean; text: string };
  /** Those of `verifyCommands` and the attestor that are about these very files. */
  reports?: VerificationReport[];
}

export interface ConfirmationRequest {
  tool_id: string;
  /** The subagent that asks, if one does. */
  task?: { id: string; agent: string };
  tool_name: string;
  args: Record<string, unknown>;
  reason?: string;
  diffs?: FileDiff[];
  crosses_boundary: boolean;
  /** Set for a command. */
  sandboxed?: boolean;
  /** What approving it for the session or the project would grant. Absent if it can only be approved once. */
  grants?: string[];
  /** Absent if it waits for ever. */
  timeout_ms?: Integer;
}

export interface AppliedControl {
  request_id: string;
  turn_id?: string;
  turn_revision?: Integer;
}

export interface Question {
  question_id: string;
  question: string;
  options: string[];
  allow_free_text: boolean;
}

export interface Retry {
  attempt: Integer;
  max_attempts: Integer;
  delay_ms: Integer;
  reason: string;
}

export interface RunFailure {
  code: ErrorCode;
  message: string;
  suggestion?: string;
  /** The model never answered, so the prompt was taken back out of its history. */
  prompt_withdrawn?: boolean;
}

export interface AttemptProgress {
  /** From 1. */
  number: Integer;
  /** Its worktree's. */
  name: string;
  model: string;
  /** What it is doing, or how it ended. */
  status: string;
  files: Integer;
  added: Integer;
  removed: Integer;
  tokens: Integer;
  cost?: number;
}

/** A tool call that its lane hands to the host. */
export interface ExternalTask {
  task_id: string;
  session_id: string;
  /** The call's id. A subagent's has the id of its task before it. */
  tool_id: string;
  lane: Lane;
  /** `hybrid`: a3s runs it, and wants no answer. */
  mode: 'external' | 'hybrid';
  /** The tool's name. */
  command_type: string;
  /** The tool's arguments. */
  payload: Record<string, unknown>;
  /** The folder that their paths are relative to. */
  workspace: string;
  /** It changes nothing, so it may run twice. */
  read_only: boolean;
  timeout_ms?: Integer;
}

/** A call that its lane gave up on. */
export interface DeadLetter extends Pick<ExternalTask, 'tool_id' | 'lane' | 'command_type' | 'payload'> {
  /** Its `task_id`. */
  command_id: string;
  error: string;
  attempts: Integer;
}

export interface RunCapabilities {
  model: string;
  effort: Effort;
  mode: Mode;
  /** False if the session has turned the sandbox off. */
  sandboxed: boolean;
  tools: string[];
}

export interface BoundInput {
  /** The number of the model call in its run, from 1. */
  call_sequence: Integer;
  input_digest: string;
}

export interface EventPayloads {
  /** `recovers`: the run that this one takes up. */
  agent_start: { prompt: string; images: Integer; recovers?: string };
  agent_end: { text: string; usage: Usage; cost?: number; verification_summary: Verification };
  error: RunFailure & { verification_summary?: Verification };
  /** A check that a3s runs itself. */
  check_start: { command: string };
  check_end: { command: string; exit_code: Integer | null };
  planning_start: { prompt: string };
  planning_end: { plan: { text: string; steps: PlanStep[] } };
  /** `hard`: the call was denied. */
  budget_threshold_hit: { resource: string; kind: 'soft' | 'hard'; consumed?: number; limit?: number };
  /** The model has sent its plan anew. `step_start` and `step_end` follow for the steps that changed. */
  task_updated: { tasks: PlanStep[] };
  /** `step_id` is the step's position in the plan, from 1. */
  step_start: { step_id: string; description: string };
  step_end: { step_id: string; description: string; status: 'completed' };
  /** Work on a goal starts or resumes. `checks` are the commands that have to pass. */
  goal_extracted: { goal: string; checks: string[] };
  /** An iteration has been judged. With no `gaps`, `goal_achieved` follows. */
  goal_progress: { goal: string; iteration: Integer; max_iterations: Integer; evidence: string[]; gaps: string[] };
  goal_achieved: { goal: string };
  /** These five need the option `evidenceEvents`. The first two come again only if they change in a run. */
  run_capability_bound: { snapshot: RunCapabilities };
  model_presentation_bound: { snapshot: { system_digest: string; tools_digest: string } };
  model_input_bound: { snapshot: BoundInput & { message_count: Integer } };
  model_usage_bound: { snapshot: BoundInput & { model: string; usage: Usage; cost?: number } };
  tool_request_bound: { tool_id: string; snapshot: { tool_name: string; arguments_digest: string } };
  /** A command runs in the background. It may outlast its run. */
  process_start: { id: string; command: string };
  process_end: { id: string; exit_code: Integer };
  port_published: { sandbox_port: Integer; url: string };
  agent_mode_changed: { mode: Mode };
  /** With `reason`, a3s made the change: to one of `fallback_models`, or back. */
  model_changed: { model: string; effort: Effort; reason?: string };
  /** A repeated number is a retry: what the earlier attempt streamed is void. */
  turn_start: { turn: Integer };
  text_delta: { text: string };
  reasoning_delta: { text: string };
  turn_end: { turn: Integer; usage: Usage; cost?: number };
  model_retry: Retry;
  /** Spent on a call that is no turn of the conversation. With `subagent`, it is all that the task of that id spent. */
  side_usage: { usage: Usage; cost?: number; subagent?: string };
  run_control_applied: AppliedControl & ({ operation: 'steer'; text: string } | { operation: 'interrupt' });
  /** `parent_id`: a script or a batch made this call, not the model. */
  tool_start: { id: string; name: string; parent_id?: string };
  tool_input_delta: { id: string; delta: string };
  tool_execution_start: { id: string; name: string; args: Record<string, unknown> };
  tool_output_delta: { id: string; name: string; delta: string };
  tool_end: {
    id: string;
    name: string;
    args: Record<string, unknown>;
    output: string;
    exit_code: Integer;
    metadata: ToolMetadata;
    error_kind?: ToolErrorKind;
    /** A file attached to a prompt, or a command of `session.shell`. */
    by_user?: true;
  };
  confirmation_required: ConfirmationRequest;
  confirmation_received: { tool_id: string; approved: boolean; reason?: string };
  /** `confirmation_received` follows. */
  confirmation_timeout: { tool_id: string; action_taken: 'rejected' | 'auto_approved' };
  permission_denied: { tool_id: string; tool_name: string; args: Record<string, unknown>; reason: string };
  user_question: Question;
  user_answer: { question_id: string; answer?: string };
  /** An approval or a question no longer needs its answer. */
  request_withdrawn: { id: string };
  /** It comes again, under the same id, for each retry. */
  external_task_pending: ExternalTask;
  external_task_completed: { task_id: string; tool_id: string; success: boolean; output?: string };
  /** `attempt` is the one that begins, from 2. */
  command_retry: { command_id: string; attempt: Integer };
  command_dead_lettered: DeadLetter;
  queue_alert: { level: 'warning'; message: string };
  attempt_progress: AttemptProgress;
  subagent_start: { task_id: string; agent: string; description: string; tool_id?: string; background: boolean };
  /** `event` is one of the subagent's own, without the deltas. */
  subagent_progress: { task_id: string; status: string; background?: true; event?: { type: string; payload: object } };
  subagent_end: { task_id: string; output: string; success: boolean; usage: Usage; cost?: number; background: boolean };
  cognitive_context_bound: {
    binding: { package_id: string; package_version: string; lifecycle_generation: Integer; generation_digest: string };
  };
  evaluation_recorded: { run_id: string; evaluator_id: string; auxiliary_run_id: string; decision: string };
  memory_stored: { memory_id: string; memory_type: string };
  memory_recalled: { memory_id: string; content: string };
  memories_searched: { query: string; result_count: Integer };
  memory_cleared: { tier: string; count: Integer };
  /** `reused`: an earlier run had finished it. */
  flow_step: {
    tool_id: string;
    step: Integer;
    kind: 'tool' | 'file' | 'agent';
    label: string;
    status: 'started' | 'done' | 'failed' | 'reused';
  };
  flow_log: { tool_id: string; text: string };
  /** `unknown`: steps of an earlier run that may have changed something, and never reported. */
  flow_end: {
    tool_id: string;
    steps: Integer;
    reused: Integer;
    unknown: string[];
    value?: unknown;
    error?: RunFailure;
  };
  research_progress: ResearchProgress;
  context_resolving: { providers: string[] };
  /** What the providers added. The tokens are an estimate. */
  context_resolved: { total_items: Integer; total_tokens: Integer };
  context_usage: { used_tokens: Integer; window_tokens: Integer; is_window_guessed?: true };
  context_compacting: Record<string, never>;
  context_compacted: { before_messages: Integer; after_messages: Integer; summary: string; cost?: number };
  notice: { level: 'info' | 'warning'; message: string };
  persistence_failed: { operation: 'append'; error: string };
}

export type EventType = keyof EventPayloads;

export interface EventMetadata {
  session_id: string;
  run_id?: string;
  /** The session's labels. Only live events have them. */
  tenant_id?: string;
  correlation_id?: string;
  sequence: Integer;
  timestamp_ms: Integer;
}

/** Read from the payload, and no part of an event's JSON. */
export interface EventShortcuts {
  readonly text?: string;
  readonly toolName?: string;
  readonly toolId?: string;
}

type Shortcut<Name extends keyof EventShortcuts, Type extends EventType, Key extends string> = [
  EventPayloads[Type],
] extends [Record<Key, string>]
  ? Required<Pick<EventShortcuts, Name>>
  : unknown;

/** Those that an event of this type always has are not optional. */
type ShortcutsOf<Type extends EventType> = EventShortcuts &
  Shortcut<'text', Type, Type extends 'tool_output_delta' ? 'delta' : 'text'> &
  Shortcut<'toolName', Type, Type extends `tool_${string}` ? 'name' : 'tool_name'> &
  Shortcut<'toolId', Type, Type extends `tool_${string}` ? 'id' : 'tool_id'>;

export interface UnknownEvent extends EventShortcuts {
  version: 1;
  type: string;
  payload: unknown;
  metadata?: EventMetadata;
}

/** Later versions add types. A client keeps or ignores those that it does not know. */
export type EventEnvelopeV1<Type extends EventType = EventType> = {
  [Each in Type]: { version: 1; type: Each; payload: EventPayloads[Each]; metadata: EventMetadata } & ShortcutsOf<Each>;
}[Type];

export type Emit = <Type extends EventType>(type: Type, payload: EventPayloads[Type]) => void;

export type ReportStatus = 'passed' | 'failed' | 'needs_review' | 'skipped';

export interface ReportCheck {
  id: string;
  kind: string;
  required: boolean;
  status: ReportStatus;
  description?: string;
  /** `null` if it timed out. */
  exit_code?: Integer | null;
  /** Both ends of what a check that failed printed. */
  output?: string;
}

export interface VerificationReport {
  schema: 'a3s.verification_report.v1';
  subject: string;
  status: ReportStatus;
  checks: ReportCheck[];
  /** The files that it is about. A report counts only while they are as this says. */
  effect_digest?: string;
}

export type ResearchProgress =
  | { kind: 'stage'; stage: string }
  | {
      kind: 'track';
      track: Integer;
      question: string;
      where: 'web' | 'workspace';
      state: 'running' | 'done' | 'failed';
      findings: Integer;
    }
  | { kind: 'source'; source: string; title: string; address: string }
  | { kind: 'problem'; message: string };
