import type { CanUseTool } from '../agent/can-use-tool.ts';
import { type ConfirmationPolicy, TIMEOUT_ACTIONS } from '../agent/confirmation-policy.ts';
import type { HostEnvOptions } from '../agent/log/host-env.ts';
import { TASK_PRIORITIES, type TaskPriority } from '../agent/scheduler/scheduler.ts';
import type { RunOptions } from '../agent/session-handle.ts';
import type { LoopOptions } from '../agent/state.ts';
import { checkWorkspaceBackend, type S3Workspace } from '../backends/s3/backend.ts';
import {
  byName,
  type Check,
  callback,
  choice,
  count,
  duration,
  fields,
  flag,
  identifier,
  is,
  listOf,
  number,
  spelled,
  text,
  whole,
  withMethods,
  words,
} from '../base/validate.ts';
import { checkCognitiveContext } from '../features/cognitive/binding.ts';
import type { CognitiveContext } from '../features/cognitive/types.ts';
import type { DecisionEngine } from '../features/decisions/types.ts';
import { checkPlan } from '../features/evaluations/checks.ts';
import type { EvaluationPlanV1 } from '../features/evaluations/types.ts';
import { checkQueueConfig, type QueueConfig } from '../features/queues/options.ts';
import { checkRemoteGit, type RemoteGitOptions } from '../features/remote-git/options.ts';
import type { SubagentOptions } from '../features/subagents/tasks.ts';
import type { TrajectoryOptions } from '../features/trajectory/trajectory.ts';
import type { VerifyOptions } from '../features/verify/verify.ts';
import { EFFORTS, type Effort } from '../protocol/effort.ts';
import { MODES, type Mode } from '../protocol/modes.ts';
import type { SessionStore } from '../protocol/session-store.ts';
import { LANES } from '../protocol/tool-info.ts';
import { PART_CHECKS, rules } from './option-checks.ts';
import type { PartOptions } from './part-options.ts';

export interface SessionOptions extends VerifyOptions, SubagentOptions, LoopOptions, PartOptions, TrajectoryOptions {
  /** `provider/id`. */
  model?: string;
  effort?: Effort;
  mode?: Mode;
  /** `off` runs commands with the user's full rights. */
  sandbox?: 'on' | 'off';
  /** Permission rules, added to the config's deny rules. */
  deny?: string[];
  /** A checkout to work in, in place of the workspace. */
  worktree?: string;
  /** Makes a git worktree of the workspace, and works there. It takes `sessionAsync`. */
  effectIsolation?: boolean;
  /** Variables for the session's commands. Values that look secret are redacted from output. */
  commandEnv?: Record<string, string>;
  /** A bucket to work in, in place of the workspace. */
  workspaceBackend?: S3Workspace;
  /** A server that runs git for that bucket. */
  remoteGit?: RemoteGitOptions;
  /** Puts tool calls in lanes, each of which can be handed to the host. */
  queueConfig?: QueueConfig;
  /** Turns the web tools off. `false` does not lift `A3S_OFFLINE`. */
  offline?: boolean;
  /** With a fleet in the config, workers run the prompts and the steps of flows. `false` keeps all here, `flows` the prompts. */
  fleet?: boolean | 'flows';
  sessionId?: string;
  /** Given a store, a session saves every step. Without one it lives in memory. */
  sessionStore?: SessionStore;
  projectKey?: string;
  /** Has no effect: a session with a store always saves. */
  autoSave?: boolean;
  hostEnv?: HostEnvOptions;
  taskPriority?: TaskPriority;
  confirmationPolicy?: ConfirmationPolicy;
  /** Answers each call that needs approval. A throw denies it. */
  canUseTool?: CanUseTool;
  /** For a host that never calls `resumeRun`: on a resume, calls that never began are closed as not run. */
  abandonsLastRun?: boolean;
  /** One version of a knowledge base, from which every prompt is answered. */
  cognitiveContext?: CognitiveContext;
  /** Answers `decide` in place of the model. */
  decisionEngine?: DecisionEngine;
  /** Evaluators that judge each run in the background. */
  evaluationPlans?: EvaluationPlanV1[];
}

export interface ResumeOptions extends SessionOptions {
  sessionStore: SessionStore;
  /** Where the workspace is now, if it has moved. */
  workspace?: string;
}

/** The type makes a new option name its check here. */
const OPTIONS: Record<keyof ResumeOptions, Check> = {
  ...PART_CHECKS,
  model: text,
  effort: choice(EFFORTS),
  mode: choice(MODES),
  sandbox: choice(['on', 'off']),
  deny: rules,
  worktree: text,
  effectIsolation: flag,
  commandEnv(value, path) {
    byName(is('text without a NUL', (each) => typeof each === 'string' && !each.includes('\0')))(value, path);
    for (const name of Object.keys(value as object))
      spelled('a name of letters, digits and _', /^[A-Za-z_]\w*$/)(name, `Each name in ${path}`);
  },
  trajectoryPath: words,
  tenantId: identifier,
  correlationId: identifier,
  workspace: text,
  workspaceBackend: checkWorkspaceBackend,
  remoteGit: checkRemoteGit,
  queueConfig: checkQueueConfig,
  offline: flag,
  fleet: choice([true, false, 'flows']),
  confined: flag,
  verify: listOf(text),
  offerChecks: flag,
  allowTestRemoval: flag,
  verifierEnabled: flag,
  completionAttestor: callback,
  completionWaivers: listOf(fields({ effect_digest: text, reason: text }, ['effect_digest', 'reason'])),

  sessionId: identifier,
  sessionStore: withMethods('append', 'load'),
  projectKey: text,
  autoSave: flag,
  abandonsLastRun: flag,
  cognitiveContext: checkCognitiveContext,
  decisionEngine(value, path) {
    withMethods('classify')(value, path);
    identifier((value as DecisionEngine).id, `${path}.id`);
  },
  evaluationPlans: listOf(checkPlan),
  hostEnv: fields({
    // It becomes part of the ids of calls, which providers restrict.
    sequentialIdPrefix: spelled('1 to 32 letters, digits, _ or -', /^[\w-]{1,32}$/),
    fixedTimeMs: number('milliseconds since the epoch', (value) => value >= 0 && value <= 8.64e15),
  }),
  taskPriority: choice(TASK_PRIORITIES),
  confirmationPolicy: fields({
    questions: flag,
    enabled: flag,
    defaultTimeoutMs: duration,
    timeoutAction: choice(TIMEOUT_ACTIONS),
    yoloLanes: listOf(choice(LANES)),
  }),
  canUseTool: callback,
  withdrawUnanswered: flag,
  commandDiffs: flag,
  keepBackgroundTasks: flag,

  maxExecutionTimeMs: duration,
  maxToolRounds: count,
  maxParallelTasks: count,
  maxContinuationTurns: whole,
  maxRetries: whole,
  duplicateToolCallThreshold: count,
  thinkingBudget: whole,
  llmApiTimeoutMs: duration,
  autoCompactThreshold: number('a number above 0, up to 1', (value) => value > 0 && value <= 1),
  projectDocMaxBytes: count,
};

const CONTROL = {
  requestId: identifier,
  runId: identifier,
  expectedTurnId: text,
  expectedTurnRevision: whole,
  deadlineMs: number('milliseconds', (value) => !Number.isNaN(value)),
};

export const checkSessionOptions = fields(OPTIONS);
export const checkResumeOptions = fields(OPTIONS, ['sessionStore']);
export const checkRunOptions = fields({
  verify: listOf(text),
  restriction: fields({ source: text, only: rules, deny: rules }, ['source']),
} satisfies Record<keyof RunOptions & string, Check>);
export const checkSteerOptions = fields(CONTROL);
export const checkInterruptOptions = fields({ ...CONTROL, reason: text, force: flag });
