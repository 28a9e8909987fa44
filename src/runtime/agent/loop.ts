import type { HookOutcome } from '../features/hooks/events.ts';
import type { Access } from '../permissions/policy/decision.ts';
import type { AssistantMessage, ToolCall, ToolMessage, ToolResult } from '../protocol/messages.ts';
import type { Input } from '../protocol/prompt.ts';
import { ModelFailure } from '../providers/reply/failure.ts';

/** A script that does and prints what a command does, once `filter` has taken out what it adds. */
export interface Instrumented {
  script: string;
  filter(output: string): string;
}

/** How a feature joins the loop. A hook ends the run by throwing. */
export interface LoopHook {
  /** Before the prompt is recorded. It may add context, or change the prompt. */
  beforePrompt?(input: Input): Promise<void> | void;
  /** The same for a prompt that joins a run. It gives false to turn it away. */
  beforeSteering?(input: Input): Promise<boolean>;
  /** In place of `beforePrompt`, where a run is taken up from its log. */
  beforeRecovery?(): Promise<void> | void;
  /** The safe point: nothing is streaming and no tool is running. */
  beforeRequest?(): Promise<void> | void;
  /** Gives true if it has changed something that makes the failed request worth sending again. */
  recover?(failure: ModelFailure): Promise<boolean>;
  /** Once for each valid call. It may refuse or rewrite it, so where it is present no call starts early. */
  beforeCall?(call: ToolCall, signal: AbortSignal): Promise<HookOutcome>;
  /** Gives what the user needs to know to approve a call, beyond its arguments. */
  explain?(call: ToolCall): Promise<string | undefined>;
  /** It may answer in the user's place. */
  beforeAsking?(call: ToolCall, reason: string | undefined, signal: AbortSignal): Promise<HookOutcome>;
  /** The user was asked, and `refusal` is what the model is told if they did not agree. */
  afterAsking?(call: ToolCall, refusal: string | undefined, signal: AbortSignal): Promise<void>;
  /** The call has been allowed, and runs once this settles. */
  beforeRunning?(call: ToolCall): Promise<void> | void;
  /** It may have a shell command run in another form, to learn more than its exit status. */
  instrument?(access: Access): Promise<Instrumented | undefined>;
  /** Gives remarks to add to the result of a call that ran. */
  afterResult?(call: ToolCall, result: ToolResult, signal: AbortSignal): Promise<string[]>;
  beforeSummary?(): Promise<void>;
  afterSummary?(summary: string): Promise<void>;
  afterCall?(access: Access, result: ToolResult): Promise<void>;
  afterRound?(reply: AssistantMessage, results: ToolMessage[]): Promise<void> | void;
  /** The model has stopped calling tools. Gives true to go round again all the same. */
  shouldContinue?(reply: AssistantMessage): Promise<boolean> | boolean;
  /** However the run ends. It must not throw. */
  atEnd?(): Promise<void>;
}

/** Asks the model once, runs the calls that it makes, and saves all of it. */
export type Round = () => Promise<{ reply: AssistantMessage; results: ToolMessage[] }>;

/** The agent loop. Everything that runs a model with tools runs this. */
export async function runLoop(round: Round, hooks: LoopHook[], signal: AbortSignal): Promise<void> {
  const anyHook = async (ask: (hook: LoopHook) => Promise<boolean> | boolean | undefined) => {
    for (const hook of hooks) if (await ask(hook)) return true;
    return false;
  };

  try {
    for (;;) {
      for (const hook of hooks) await hook.beforeRequest?.();
      signal.throwIfAborted();

      const outcome = await round().catch(async (error) => {
        if (!(error instanceof ModelFailure && (await anyHook((hook) => hook.recover?.(error))))) throw error;
      });
      signal.throwIfAborted();
      if (!outcome) continue;

      const { reply, results } = outcome;
      for (const hook of hooks) await hook.afterRound?.(reply, results);
      if (results.length === 0 && !(await anyHook((hook) => hook.shouldContinue?.(reply)))) return;
    }
  } finally {
    for (const hook of hooks) await hook.atEnd?.();
  }
}
