import type { Config } from '../config/load.ts';
import type { Secrets } from '../config/secrets.ts';
import type { PolicyState } from '../permissions/policy/decision.ts';
import type { Grants } from '../permissions/rules/grants.ts';
import type { Effort } from '../protocol/effort.ts';
import type { Emit, EventEnvelopeV1 } from '../protocol/events.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { Additions } from '../sdk/additions.ts';
import type { Extensions } from '../sdk/features.ts';
import type { SessionOptions } from '../sdk/options.ts';
import type { Extension, LoopHook } from './extension.ts';
import type { Interactions } from './interactions.ts';
import type { SessionLog } from './log/log.ts';
import type { Permit } from './scheduler/permit.ts';
import type { ChildRun, RunServices } from './services.ts';

/** What a session shares with the engine that runs it. */
export interface SessionState extends PolicyState {
  readonly root: string;
  readonly config: Config;
  readonly options: SessionOptions;
  readonly additions: Additions;
  readonly secrets: Secrets;
  readonly log: SessionLog;
  readonly interactions: Interactions;
  readonly grants: Grants;
  readonly permit: Permit;
  readonly emit: Emit;
  /** Hears the whole session's events, even in a subagent. */
  subscribe(listener: (event: EventEnvelopeV1) => void): () => void;
  model: Model;
  effort: Effort;
}

/** What a run is made from. The model and the limits are fixed for its length. */
export interface RunSetup extends Pick<RunServices, 'run' | 'task' | 'client' | 'toolContext'> {
  state: SessionState;
  system: string;
  offersTools: boolean;
  /** `false` never shortens the history unasked. With `afterChars`, growth is reason enough for a summary. */
  compaction: false | { afterChars?: number };
  extensions: Extensions;
  /** The extensions that a child run gets too. */
  inherited: Extension[];
  /** One for this run alone. */
  extension?: Extension;
  startChild(parent: RunContext, child: ChildRun): Promise<void>;
}

/** The core's own view of a run. Features get only its `RunServices`. */
export interface RunContext extends RunSetup, RunServices {
  hooks: LoopHook[];
}

export const extensionsOf = ({ inherited, extension }: RunSetup): Extension[] =>
  extension ? [...inherited, extension] : inherited;
