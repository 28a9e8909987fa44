import type { Config } from '../config/load.ts';
import type { Limits } from '../config/schema.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Access, PermissionDecision } from '../permissions/policy/decision.ts';
import type { Restriction } from '../permissions/policy/restrictions.ts';
import type { Effort } from '../protocol/effort.ts';
import type { Emit } from '../protocol/events.ts';
import type { AssistantMessage, ModelRequest, ToolCall, ToolResult } from '../protocol/messages.ts';
import type { Mode } from '../protocol/modes.ts';
import type { Input } from '../protocol/prompt.ts';
import type { FallbackClient } from '../providers/fallback.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { CallOutcome, Instrumented, LoopHook } from './extension.ts';
import type { Interactions } from './interactions.ts';
import type { SessionLog } from './log/log.ts';
import type { Run } from './run.ts';
import type { ToolContext } from './tool.ts';

export type RunRequest = Omit<ModelRequest, 'sessionId'>;

/**
 * What a hook or a tool may use during one run. A function names the members that it needs, with `Pick`.
 * The functions are bound: take them apart freely, but change a member with `derive`, never by spreading.
 */
export interface RunServices {
  readonly run: Run;
  /** Present in a subagent. It is not offered the tools that `restrictions` rule out. */
  readonly task?: { id: string; agent: string; restrictions: Restriction[] };
  readonly root: string;
  readonly log: SessionLog;
  readonly emit: Emit;
  readonly secrets: Secrets;
  readonly interactions: Interactions;
  readonly limits: Required<Limits>;
  readonly client: FallbackClient;
  readonly effort: Effort;
  readonly toolContext: ToolContext;
  readonly sandboxOff: boolean;
  /** The user may change it at any time. */
  mode(): Mode;

  /** Calls the run's model, with retries. Nothing is logged. */
  callModel(request: RunRequest): Promise<AssistantMessage>;
  /** A call that is no turn of the conversation. `signal` stops it, and only its cost is logged. */
  sideCall(request: RunRequest, signal: AbortSignal): Promise<AssistantMessage>;

  /** Takes a call through the same pipeline as the model's own. Its result is for the caller alone. */
  prepareToolCall(call: ToolCall): Promise<PreparedCall>;
  /** The same for a call that a script or another tool makes, which clients see as events under `parentId`. */
  prepareNested(name: string, args: ToolCall['args'], parentId: string): Promise<PreparedCall>;
  /** Under the run's restrictions and the session's rules. Nobody is asked. */
  checkPermission(tool: string, access: Access): Promise<PermissionDecision>;
  /** What the `beforeCall` hooks make of a call. */
  screenCall(call: ToolCall, signal: AbortSignal): Promise<CallOutcome>;
  /** What a call would touch. Throws if it is not valid. */
  accessOf(call: ToolCall): Access;
  /** The form in which a hook wants a shell command to be run. */
  instrument(access: Access): Promise<Instrumented | undefined>;
  /** Runs a command under a checkpoint. */
  runGuarded<T>(
    options: { isSandboxed: boolean; signal: AbortSignal },
    command: () => Promise<T>,
  ): Promise<{ result: T; remark?: string; loss?: string }>;

  /** Takes a prompt through the loop in a conversation of its own, with the session's extensions. */
  runChild(child: ChildRun): Promise<void>;
  /** For the rest of this run, after all others. Child runs do not get it. */
  addHook(hook: LoopHook): void;
  derive(overrides: Overrides): this;
}

/** What lasts for a session. A feature's constructor picks from it. */
export interface SessionServices
  extends Pick<RunServices, 'root' | 'log' | 'emit' | 'secrets' | 'interactions' | 'toolContext'> {
  readonly config: Config;
}

export interface Overrides extends Partial<Pick<RunServices, 'toolContext' | 'interactions' | 'effort'>> {
  /** It applies to what is done through the derived services, in child runs too. */
  hook?: LoopHook;
}

/** A call that is valid and has had its permission checked. */
export interface PreparedCall {
  /** It changes nothing and needs nobody's answer, so it may run early and beside others. */
  concurrent: boolean;
  /** Never rejects: every failure is a result for the model. */
  run(signal: AbortSignal): Promise<ToolResult>;
}

export interface ChildRun {
  task: { id: string; agent: string };
  /** The caller interrupts `run`, and closes `log`. */
  run: Run;
  log: SessionLog;
  emit: Emit;
  input: Input;
  /** Paragraphs for the end of its system prompt. */
  instructions: string[];
  model: Model;
  effort: Effort;
  /** It is narrowed whenever the parent's is. */
  mode: Mode;
  /** On top of the parent's. */
  restriction: Restriction;
  /** A limit that the user has set holds too. */
  maxToolRounds?: number;
  /** A checkout of its own, which gets its own sandbox. */
  worktree?: string;
  /**
   * With `worktree`. It goes on from the parent's conversation, under the same system prompt and tools, in auto mode,
   * and `instructions` come as a message. `allow` are rules for what it may share with others.
   */
  fork?: { allow: string[]; afterwards(services: RunServices): Promise<void> };
  /** It is asked after all others. */
  lastHook?: (services: RunServices) => LoopHook;
}
