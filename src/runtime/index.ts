/** The SDK. */

import { sections, withSections } from './sdk/config-sections.ts';

export type { CanUseTool, CanUseToolContext, PermissionResult } from './agent/can-use-tool.ts';
export type { ConfirmationPolicy } from './agent/confirmation-policy.ts';
export type { SessionStatus } from './agent/context/breakdown.ts';
export type { ControlOptions, InterruptOptions, RunControlSnapshot } from './agent/control.ts';
export type { PendingConfirmation } from './agent/interactions.ts';
export type { HostEnvOptions } from './agent/log/host-env.ts';
export type { PastPrompt, Restoration } from './agent/log/time-travel.ts';
export type { RunStatus } from './agent/run.ts';
export type { RunResult } from './agent/run-result.ts';
export type { RunSnapshot } from './agent/runs/run-index.ts';
export type { RunEventPage, SpawnedRun } from './agent/runs/runs.ts';
export { TASK_PRIORITIES, type TaskPriority, type TaskSchedulerStats } from './agent/scheduler/scheduler.ts';
export type { RunOptions } from './agent/session-handle.ts';
export type { ObjectRequest } from './agent/structured/generate.ts';
export { type S3Workspace, S3WorkspaceBackend, type S3WorkspaceOptions } from './backends/s3/backend.ts';
export { type ConfiguredStore, openStore } from './backends/stores/configured.ts';
export { FileSessionStore } from './backends/stores/file.ts';
export { MemorySessionStore } from './backends/stores/memory.ts';
export { A3sError, type ErrorCode } from './base/errors.ts';
export type { ConfigProblem } from './config/edits.ts';
export type { Config, ConfigFile, DiscoveryOptions } from './config/load.ts';
export type { UserConfig } from './config/user-config.ts';
export type { AttemptResult } from './features/attempts/attempt.ts';
export type { AttemptsResult } from './features/attempts/attempts.ts';
export type { AttemptsEstimate } from './features/attempts/estimate.ts';
export type { AttemptsOptions } from './features/attempts/options.ts';
export type { ActiveSession } from './features/background/registry.ts';
export type { BackgroundOptions } from './features/background/sdk.ts';
export type { BudgetDecision, BudgetGuard, LlmCheck, LlmRecord, ToolCheck } from './features/budget/budget.ts';
export type { CallbackHooks, HookCallbackMatcher } from './features/claude/callback-hooks.ts';
export type { HookCallback } from './features/claude/types.ts';
export type * from './features/cognitive/types.ts';
export type { CommitOptions, CommitResult } from './features/commit/commit.ts';
export type * from './features/decisions/types.ts';
export type * from './features/evaluations/types.ts';
export type { StoredGraph } from './features/graph/stored.ts';
export type * from './features/graph/types.ts';
export {
  Harness,
  type HarnessRecipe,
  type HostPart,
  type HostReply,
  type HostTurn,
} from './features/harness/recipe.ts';
export type {
  HookConfig,
  HookDecision,
  HookEvent,
  HookHandler,
  HookMatcher,
  HookPayload,
} from './features/hooks/events.ts';
export type { CommandContext, CommandHandler } from './features/host/commands.ts';
export type { PathRule } from './features/host/path-rules.ts';
export type { CustomCall, CustomTool } from './features/host/tools.ts';
export type { ContextItem, ContextProvider, ContextQuery } from './features/knowledge/context-providers.ts';
export type { Knowledge } from './features/knowledge/knowledge.ts';
export type { Memories } from './features/knowledge/memories.ts';
export type { MemoryItem } from './features/knowledge/memory-item.ts';
export type { MemoryStore } from './features/knowledge/memory-store.ts';
export type { NoteHit, Notes } from './features/knowledge/notes.ts';
export type { SessionHit } from './features/knowledge/past-sessions.ts';
export type { McpServerSettings } from './features/mcp/config.ts';
export type { McpStatus } from './features/mcp/server.ts';
export type { PipelineStage, StageContext } from './features/orchestration/pipeline.ts';
export type { AgentStep, StepOutcome } from './features/orchestration/steps.ts';
export type { ResearchResult } from './features/research/output/report.ts';
export type { ResearchOptions } from './features/research/request.ts';
export type * from './features/retrieval/types.ts';
export type { ChangedTurn, ChangingCall } from './features/revert/changes.ts';
export type { Reversion, RevertOptions } from './features/revert/revert.ts';
export type { ReviewFinding } from './features/review/findings.ts';
export type { ReviewOptions, ReviewResult } from './features/review/review.ts';
export type { InlineSkill } from './features/skills/assets.ts';
export type { AgentDefinition, WorkerAgent } from './features/subagents/agents.ts';
export type { SubagentTask } from './features/subagents/snapshot.ts';
export type { StartedTask, TaskResult } from './features/subagents/tasks.ts';
export type { TelemetrySettings } from './features/telemetry/config.ts';
export type { AttestationRequest, CompletionAttestor, VerifyCommand } from './features/verify/reports.ts';
export type { AppliedWorktree, ApplyOptions } from './features/worktrees/apply.ts';
export type { WorktreeInfo } from './features/worktrees/worktree.ts';
export type { ListedWorktree } from './features/worktrees/worktrees.ts';
export type { Restriction } from './permissions/policy/restrictions.ts';
export type { Grant, GrantScope } from './permissions/rules/grants.ts';
export type { ControlErrorCode, ControlReceipt } from './protocol/control.ts';
export { EFFORTS, type Effort } from './protocol/effort.ts';
export type { Entry as SessionEntry } from './protocol/entries.ts';
export { readEvent } from './protocol/event-stream.ts';
export type {
  CheckResult,
  ConfirmationRequest,
  DeadLetter,
  EventEnvelopeV1,
  EventPayloads,
  EventType,
  ExternalTask,
  Question,
  ReportCheck,
  ResearchProgress,
  UnknownEvent,
  Verification,
  VerificationReport,
} from './protocol/events.ts';
export type { FileDiff } from './protocol/file-diff.ts';
export type {
  AssistantMessage,
  GeneratedObject,
  ImagePart,
  Message,
  ModelRequest,
  ObjectMode,
  Part,
  PlanStep,
  Reasoning,
  TextPart,
  ToolCall,
  ToolDetails,
  ToolErrorKind,
  ToolMessage,
  ToolResult,
  ToolSpec,
  Usage,
  UserMessage,
} from './protocol/messages.ts';
export { MODES, type Mode } from './protocol/modes.ts';
export { CONTEXT_EFFICIENT, type ToolResultTransformPolicy } from './protocol/projection.ts';
export type { Prompt } from './protocol/prompt.ts';
export type {
  SessionKey,
  SessionListing,
  SessionStore,
  StoreEntry,
  StoreEntry as SessionStoreEntry,
} from './protocol/session-store.ts';
export type { ToolResultEvidence } from './protocol/tool-evidence.ts';
export type { ListedModel, ModelListing } from './providers/discover.ts';
export type { CustomModel, ModelOutput } from './providers/models/custom.ts';
export { Agent, type AgentOptions } from './sdk/agent.ts';
export type { Artifact } from './sdk/artifact.ts';
export { type SdkCapability, sdkCapabilities, sdkCapabilitiesSchema } from './sdk/capabilities.ts';
export { checkConfig, discoverConfig } from './sdk/config-sections.ts';
export type { ToolOutcome } from './sdk/direct-calls.ts';
export type { GivenMessage } from './sdk/given-history.ts';
export type { ResumeOptions, SessionOptions } from './sdk/options.ts';
export type { PermissionPolicy } from './sdk/part-options.ts';
export type { QueryMessage, QueryOptions } from './sdk/query.ts';
export type { PermissionMode, SystemPromptPreset } from './sdk/query-options.ts';
export type { RewindOptions, Session } from './sdk/session.ts';
export type { SessionSummary } from './sdk/session-summaries.ts';
export type { StoredSession } from './sdk/stored-session.ts';
export type { GitRequest, ProgramRequest, TaskOrder, ToolDefinition } from './sdk/tool-requests.ts';
export type { NamedTotal, UsageReport, UsageTotal } from './sdk/usage-report.ts';
export type { ShellResult } from './sdk/user-shell.ts';
export type { ProcessInfo } from './tools/processes.ts';
export type { RestoredPath, RestoreOptions } from './workspace/checkpoints/undo/restorer.ts';
export type { ChangedFile } from './workspace/checkpoints/undo/session-diff.ts';

export const EVENT_ENVELOPE_V1_VERSION = 1;

type OnDemand = typeof import('./sdk/on-demand.ts');

const onDemand = (): Promise<OnDemand> => import('./sdk/on-demand.ts');

/** Reads an image for a prompt, refusing any that a provider would. */
export const loadImage = async (path: string, bytes?: Buffer) =>
  (await import('./workspace/image.ts')).readImage(path, bytes);

/** Reads a stored session without opening it. */
export const readSession: OnDemand['readSession'] = async (...args) => (await onDemand()).readSession(...args);

/** Removes a stored session with its undo history and saved output, unless it is open. */
export const deleteSession: OnDemand['deleteSession'] = async (...args) => (await onDemand()).deleteSession(...args);

/** The first prompts and lengths of stored sessions, filled in step by step. */
export const summariseSessions: OnDemand['summariseSessions'] = async function* (...args) {
  yield* (await onDemand()).summariseSessions(...args);
};

/** Runs one prompt in a session of its own, and gives it as messages: `system`, `assistant`, `user`, `result`. */
export const query: typeof import('./sdk/query.ts').query = async function* (request) {
  yield* (await import('./sdk/query.ts')).query(request);
};

/** Runs DeepResearch in a session, and writes its report. */
export const research: typeof import('./features/research/research.ts').research = async (...args) =>
  (await import('./features/research/research.ts')).research(...args);

/** Has a read-only subagent review the uncommitted change, or a branch's. */
export const review: typeof import('./features/review/review.ts').review = async (...args) =>
  (await import('./features/review/review.ts')).review(...args);

/** The binding of a folder of Markdown as it is now, for the option `cognitiveContext`. */
export const bindCognitivePackage: typeof import('./features/cognitive/folder.ts').bindCognitivePackage = async (
  ...args
) => (await import('./features/cognitive/folder.ts')).bindCognitivePackage(...args);

/** For a provider of your own: ties a passage to the version of the package that it was read from. */
export const citeDocument = async (
  ...args: Parameters<typeof import('./features/cognitive/citations.ts').citeDocument>
) => (await import('./features/cognitive/citations.ts')).citeDocument(...args);

type Background = typeof import('./features/background/sdk.ts');

const background = (): Promise<Background> => import('./features/background/sdk.ts');

/** Runs a prompt in a process that outlives this one. Gives the session's id once the prompt is saved. */
export const runInBackground: Background['runInBackground'] = async (...args) =>
  (await background()).runInBackground(...args);

/** The sessions of the `a3s` command on this machine that are running, waiting or newly finished. */
export const activeSessions: Background['activeSessions'] = async (env) => (await background()).activeSessions(env);

/** Answers the approval that a background session waits for. */
export const answerSession: Background['answerSession'] = async (...args) =>
  (await background()).answerSession(...args);

/** Ends an active session's run and its process. Gives false if the run had ended. */
export const stopSession: Background['stopSession'] = async (...args) => (await background()).stopSession(...args);

type BrowserRuntime = typeof import('./features/use/browser-runtime.ts');

export type { BrowserStatus, HeadlessConfig } from './features/use/browser-runtime.ts';

/** Which headless browser a3s would use. It downloads nothing. */
export const moliRuntimeInfo: BrowserRuntime['moliRuntimeInfo'] = async (...args) =>
  (await import('./features/use/browser-runtime.ts')).moliRuntimeInfo(...args);

/** The path of a working headless browser. Where there is none, it installs the managed one. */
export const ensureMoli: BrowserRuntime['ensureMoli'] = async (...args) =>
  (await import('./features/use/browser-runtime.ts')).ensureMoli(...args);

/** Asks one provider for its chat models. */
export const listModels: typeof import('./providers/discover.ts').listModels = async (config, ...args) =>
  (await import('./providers/discover.ts')).listModels(withSections(config), ...args);

/** Sends a model one small prompt, and gives what went wrong, if anything did. */
export const tryModel: OnDemand['tryModel'] = async (config, ...args) =>
  (await onDemand()).tryModel(withSections(config), ...args);

/** Opens `~/.a3s/config.acl`, or the config at `path`, for changes that keep the rest of it. */
export const openUserConfig = async (env = process.env, path?: string) =>
  new (await onDemand()).UserConfig(sections, env, path);
export type { ExternalResult, LaneHandler, QueueConfig, QueueStats } from './features/queues/options.ts';
export type { RemoteGitOptions } from './features/remote-git/options.ts';
