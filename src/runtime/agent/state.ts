import type { Integer } from '../base/integer.ts';
import type { Config } from '../config/load.ts';
import type { Limits } from '../config/schema.ts';
import type { Secrets } from '../config/secrets.ts';
import type { PolicyState } from '../permissions/policy/decision.ts';
import type { Grants } from '../permissions/rules/grants.ts';
import type { Effort } from '../protocol/effort.ts';
import type { Emit, EventEnvelopeV1 } from '../protocol/events.ts';
import type { AssistantMessage, ToolMessage, ToolSpec } from '../protocol/messages.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { Extension, LoopHook } from './extension.ts';
import type { Interactions } from './interactions.ts';
import type { SessionLog } from './log/log.ts';
import type { Permit } from './scheduler/permit.ts';
import type { ChildRun, RunServices } from './services.ts';

/** The options of a session that the core reads. */
export interface LoopOptions extends Limits {
  temperature?: number;
  /** How many rounds in a row may have nothing but invalid calls, and still be tried again. */
  maxParseRetries?: Integer;
  toolTimeoutMs?: Integer;
  /** How long one run may take, from when the scheduler admits it. */
  maxExecutionTimeMs?: Integer;
  /** What would leave the workspace or the sandbox is refused, where it would be asked about. */
  confined?: boolean;
  /** For a host that hands a prompt back to its user: one that got no answer is taken out of the history. */
  withdrawUnanswered?: boolean;
  /** For a host that shows them: a command's result has the diffs of the files that it changed. */
  commandDiffs?: boolean;
}

/** What a session shares with the engine that runs it. */
export interface SessionState extends PolicyState {
  readonly root: string;
  readonly config: Config;
  readonly options: LoopOptions;
  readonly secrets: Secrets;
  readonly log: SessionLog;
  readonly interactions: Interactions;
  readonly grants: Grants;
  readonly permit: Permit;
  readonly emit: Emit;
  /** Gets the whole session's events, even in a subagent. */
  subscribe(listener: (event: EventEnvelopeV1) => void): () => void;
  model: Model;
  effort: Effort;
}

/** What a run is made from. The model and the limits are fixed for its length. */
export interface RunSetup extends Pick<RunServices, 'run' | 'task' | 'client' | 'toolContext'> {
  state: SessionState;
  system: string;
  offersTools: boolean;
  /** Offered as they are, by a run that shares another's prompt cache. */
  fixedTools?: ToolSpec[];
  /** `false` never shortens the history unasked. With `afterChars`, growth is reason enough for a summary. */
  compaction: false | { afterChars?: number };
  /** The extensions that a child run gets too. */
  inherited: Extension[];
  /** One for this run alone. */
  extension?: Extension;
  /** It is made once the prompt is recorded, and asked after all others. */
  lastHook?: (services: RunServices) => LoopHook;
  startChild(parent: RunContext, child: ChildRun): Promise<void>;
}

/** The core's own view of a run. Features get only its `RunServices`. */
export interface RunContext extends RunSetup, RunServices {
  hooks: LoopHook[];
  /** Asks the model once, and runs its calls. The loop loads at launch, and importing this would load the pipeline too. */
  runStep(): Promise<{ reply: AssistantMessage; results: ToolMessage[] }>;
}

export const extensionsOf = ({ inherited, extension }: RunSetup): Extension[] =>
  extension ? [...inherited, extension] : inherited;
