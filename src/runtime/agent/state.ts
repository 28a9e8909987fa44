import type { Config } from '../config/load.ts';
import type { Limits } from '../config/schema.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Additions } from '../features/embed/additions.ts';
import type { PolicyState } from '../permissions/policy/decision.ts';
import type { Restriction } from '../permissions/policy/restrictions.ts';
import type { Grants } from '../permissions/rules/grants.ts';
import type { Effort } from '../protocol/effort.ts';
import type { Emit, EventEnvelopeV1 } from '../protocol/events.ts';
import type { ModelClient } from '../providers/client.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { Extensions } from '../sdk/features.ts';
import type { SessionOptions } from '../sdk/options.ts';
import type { Extension } from './extension.ts';
import type { Interactions } from './interactions.ts';
import type { SessionLog } from './log/log.ts';
import type { LoopHook } from './loop.ts';
import type { Run } from './run.ts';
import type { Permit } from './scheduler/permit.ts';
import type { ToolContext } from './tool.ts';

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

/** What rounds and hooks work with. The model and the limits are fixed for the length of a run. */
export interface RunContext {
  state: SessionState;
  run: Run;
  client: ModelClient;
  toolContext: ToolContext;
  limits: Required<Limits>;
  system: string;
  extensions: Extensions;
  /** The session's extensions, and any that are for this run alone. */
  extras: Extension[];
  hooks: LoopHook[];
  /** Present in a subagent. It is not offered the tools that `restrictions` rule out. */
  task?: { id: string; agent: string; restrictions: Restriction[] };
}
