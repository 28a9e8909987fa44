import type { A3sError } from '../base/errors.ts';
import type { Home } from '../base/home.ts';
import type { Access } from '../permissions/policy/decision.ts';
import type {
  AssistantMessage,
  ToolCall,
  ToolDetails,
  ToolMessage,
  ToolResult,
  ToolSpec,
} from '../protocol/messages.ts';
import type { Input } from '../protocol/prompt.ts';
import type { ModelFailure } from '../providers/reply/failure.ts';
import type { InstructionFile } from '../workspace/workspace.ts';
import type { RunRequest, RunServices } from './services.ts';
import type { Tool } from './tool.ts';

/**
 * A feature that adds to the one loop and the one pipeline. A session's subagents share its extensions.
 * Making one must cost nothing: whatever is heavy waits behind `import()`.
 */
export interface Extension {
  /** Asked before every request. A change of what is offered costs the prompt cache. */
  tools?(services: RunServices): Tool[];
  /** A tool that `tools` does not list, such as one of a server that is still starting. */
  toolNamed?(name: string, services: RunServices): Tool | undefined;
  /** Before a host lists the tools: loads what `tools` depends on, and gives those that it leaves out. */
  discoverTools?(services: RunServices): Promise<ToolSpec[]>;
  /** Made for each run, a subagent's too. */
  hook?(services: RunServices): LoopHook | LoopHook[];
  /** The host has time to spare. */
  warmUp?(): Promise<void>;
  close?(): Promise<void>;
}

/** A script that does and prints what a command does, once `filter` has taken out what it adds. */
export interface Instrumented {
  script: string;
  filter(output: string): string;
}

/** What a hook makes of a call. `context` is added to its result. */
export interface CallOutcome {
  denial?: ToolDetails['denial'];
  isAllowed?: boolean;
  /** Why the user is to be asked, whatever the rules allow. */
  question?: string;
  args?: ToolCall['args'];
  context?: string[];
}

export interface AllowedCall extends ToolCall {
  access: Access;
  /** It changes nothing, so it may run twice. */
  isRepeatable: boolean;
  /** The embedding program made it for itself. */
  isDirect: boolean;
}

export type RunCall = (signal: AbortSignal) => Promise<ToolResult>;

export interface InstructionScope {
  home: Home;
  /** Whether a real path may be read on behalf of the instructions. */
  allows(path: string): boolean;
  onSkipped(path: string, why: string): void;
}

export type SummaryTrigger = 'manual' | 'auto';

/** The one way to hook a run. A hook ends the run by throwing. */
export interface LoopHook {
  /** Gives true if it has answered a session's prompt itself. No other hook is then asked anything. */
  answerPrompt?(input: Input): Promise<boolean>;
  /** Before and after the model is told of the workspace and its rules. `topics` are those that were news. */
  beforeBriefing?(): Promise<void>;
  afterBriefing?(topics: (string | undefined)[]): Promise<void>;
  /** Gives the instruction files to announce in place of `files`: with a prompt, or once the model has `touched` paths. */
  instructions?(files: InstructionFile[], scope: InstructionScope, touched?: string[]): Promise<InstructionFile[]>;
  /** Before the prompt is recorded. It may add context, or change the prompt. */
  beforePrompt?(input: Input): Promise<void> | void;
  /** The same for a prompt that joins a run. It gives false to turn it away. */
  beforeSteering?(input: Input): Promise<boolean>;
  /** Once the prompt that starts a run is recorded. */
  afterPrompt?(input: Input): Promise<void>;
  /** Gives true if it has done the prompt's work in another way. Only `atEnd` and `afterRun` follow. */
  replaceLoop?(): Promise<boolean>;
  /** In place of `beforePrompt`, where a run is taken up from its log. */
  beforeRecovery?(): Promise<void> | void;
  /** A recovered run that had acted has ended well. `changedBefore` is what it had changed by the crash. */
  afterRecovery?(changedBefore: string[]): void;
  /** The safe point: nothing is streaming and no tool is running. */
  beforeRequest?(): Promise<void> | void;
  /** Wraps every model call, a summary's and a side call's too. */
  aroundModelCall?(
    request: RunRequest,
    call: () => Promise<AssistantMessage>,
    signal: AbortSignal,
  ): Promise<AssistantMessage>;
  /** These two come in the middle of a request, which does not wait for them. */
  onReasoning?(): void;
  onRateLimit?(waitMs: number | undefined, signal: AbortSignal): void;
  /** Gives true if it has changed something that makes the failed request worth sending again. */
  recover?(failure: ModelFailure): Promise<boolean>;
  /** Once for each valid call. It may refuse or rewrite it, so where it is present no call starts early. */
  beforeCall?(call: ToolCall, signal: AbortSignal): Promise<CallOutcome>;
  /** Gives what the user needs to know to approve a call, beyond its arguments. */
  explain?(call: ToolCall): Promise<string | undefined>;
  /** It may answer in the user's place. `isRoutine` says that no rule asks, and that the call stays in the sandbox. */
  beforeAsking?(
    call: ToolCall,
    reason: string | undefined,
    signal: AbortSignal,
    isRoutine: boolean,
  ): Promise<CallOutcome>;
  /** The user was asked, and `refusal` is what the model is told if they did not agree. */
  afterAsking?(call: ToolCall, refusal: string | undefined, signal: AbortSignal): Promise<void>;
  /** The call has been allowed, and runs once this settles. */
  beforeRunning?(call: ToolCall): Promise<void> | void;
  /** Wraps the running of an allowed call. It may hold it back, repeat it, or give a result from elsewhere in its place. */
  aroundCall?(call: AllowedCall, run: RunCall, signal: AbortSignal): Promise<ToolResult>;
  /** In recovery: gives the result of a call that an earlier process deferred, if this hook can still get it. */
  resumeCall?(call: ToolCall, signal: AbortSignal): Promise<ToolResult | undefined>;
  /** It may have a shell command run in another form, to learn more than its exit status. */
  instrument?(access: Access): Promise<Instrumented | undefined>;
  /** Gives remarks to add to the result of a call that ran. */
  afterResult?(call: ToolCall, result: ToolResult, signal: AbortSignal): Promise<string[]>;
  beforeSummary?(trigger: SummaryTrigger): Promise<void>;
  afterSummary?(summary: string, trigger: SummaryTrigger): Promise<void>;
  afterCall?(access: Access, result: ToolResult): Promise<void>;
  afterRound?(reply: AssistantMessage, results: ToolMessage[]): Promise<void> | void;
  /** The model has stopped calling tools. Gives true to go round again all the same. */
  shouldContinue?(reply: AssistantMessage): Promise<boolean> | boolean;
  /** However the loop ends. It must not throw. */
  atEnd?(): Promise<void>;
  /** The last hook of a session's prompt, even one that never reached the loop. Not for subagents. */
  afterRun?(error?: A3sError): Promise<void>;
}
