import type { SessionStatus } from '../agent/context/breakdown.ts';
import { type ControlOptions, type InterruptOptions, RunControl, type RunControlSnapshot } from '../agent/control.ts';
import { Interactions, type PendingConfirmation } from '../agent/interactions.ts';
import { replay } from '../agent/log/event-projector.ts';
import type { Destination, PastPrompt, Restoration } from '../agent/log/time-travel.ts';
import { Run } from '../agent/run.ts';
import { type RunResult, Tally } from '../agent/run-result.ts';
import type { RunExecutor } from '../agent/runs/executor.ts';
import type { RunSnapshot } from '../agent/runs/run-index.ts';
import { Runner, type StartedRun } from '../agent/runs/runner.ts';
import type { RunEventPage, Runs, SpawnedRun } from '../agent/runs/runs.ts';
import type { TaskSchedulerStats } from '../agent/scheduler/scheduler.ts';
import type { RunServices } from '../agent/services.ts';
import { EXTENSION, PERFORM, type RunOptions, type SessionHandle } from '../agent/session-handle.ts';
import type { ObjectRequest } from '../agent/structured/generate.ts';
import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import {
  anyObject,
  callback,
  choice,
  count,
  fields,
  flag,
  identifier,
  listOf,
  optional,
  text,
  whole,
  words,
} from '../base/validate.ts';
import type { Config } from '../config/load.ts';
import { readRules } from '../config/rule-syntax.ts';
import type { AttemptsResult } from '../features/attempts/attempts.ts';
import type { AttemptsEstimate } from '../features/attempts/estimate.ts';
import { type AttemptsOptions, checkAttemptsOptions } from '../features/attempts/options.ts';
import type { BudgetGuard } from '../features/budget/budget.ts';
import type { CognitivePackageBinding } from '../features/cognitive/types.ts';
import type { CommitOptions, CommitResult } from '../features/commit/commit.ts';
import type { DecisionReply, DecisionRequest, GatedDecision, GatePolicy } from '../features/decisions/types.ts';
import type {
  AuxiliaryRunSpecV1,
  EvaluationRecordV1,
  EvaluationResultV1,
  EvidenceOptions,
  EvidenceSnapshotV1,
} from '../features/evaluations/types.ts';
import type { StoredGraph, StoredGraphs } from '../features/graph/stored.ts';
import {
  HOOK_EVENTS,
  type HookConfig,
  type HookEvent,
  type HookHandler,
  type HookMatcher,
} from '../features/hooks/events.ts';
import type { CommandHandler } from '../features/host/commands.ts';
import type { CustomTool } from '../features/host/tools.ts';
import type { MemoryItem } from '../features/knowledge/memory-item.ts';
import type { McpServerSettings } from '../features/mcp/config.ts';
import type { McpStatus } from '../features/mcp/server.ts';
import type { PipelineStage } from '../features/orchestration/pipeline.ts';
import type { AgentStep, Orchestration, StepOutcome } from '../features/orchestration/steps.ts';
import type {
  Publication,
  PublicationPlan,
  PublishableKind,
  PublishedAsset,
  PublishOptions,
} from '../features/publish/index.ts';
import type { ExternalResult, LaneHandler, QueueStats } from '../features/queues/options.ts';
import type * as retrieval from '../features/retrieval/types.ts';
import type { ChangedTurn } from '../features/revert/changes.ts';
import type { Reversion, RevertOptions } from '../features/revert/revert.ts';
import type { InlineSkill } from '../features/skills/assets.ts';
import type { WorkerAgent } from '../features/subagents/agents.ts';
import type { SubagentTask } from '../features/subagents/snapshot.ts';
import type { VerifyCommand } from '../features/verify/reports.ts';
import type { AppliedWorktree, ApplyOptions } from '../features/worktrees/apply.ts';
import type { WorktreeInfo } from '../features/worktrees/worktree.ts';
import type { ListedWorktree, Worktrees } from '../features/worktrees/worktrees.ts';
import { GRANT_SCOPES, type Grant, type GrantScope, Grants } from '../permissions/rules/grants.ts';
import { type Command, CommandRegistry } from '../protocol/commands.ts';
import type { ControlReceipt } from '../protocol/control.ts';
import { EFFORTS, type Effort } from '../protocol/effort.ts';
import { currentLine } from '../protocol/entries.ts';
import { EventStream } from '../protocol/event-stream.ts';
import type {
  DeadLetter,
  Emit,
  EventEnvelopeV1,
  ExternalTask,
  Verification,
  VerificationReport,
} from '../protocol/events.ts';
import type { FileDiff } from '../protocol/file-diff.ts';
import { metadataFor } from '../protocol/labels.ts';
import type { GeneratedObject, Message } from '../protocol/messages.ts';
import { MODES, type Mode } from '../protocol/modes.ts';
import { inputOf, type Prompt } from '../protocol/prompt.ts';
import { MAX_TITLE_LENGTH, titleFrom } from '../protocol/title.ts';
import type { Lane } from '../protocol/tool-info.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { Processes, ProcessInfo } from '../tools/processes.ts';
import type { RestoreOptions } from '../workspace/checkpoints/undo/restorer.ts';
import type { ChangedFile } from '../workspace/checkpoints/undo/session-diff.ts';
import { branchOf, repositoryOf } from '../workspace/git/repository.ts';
import type { Artifact } from './artifact.ts';
import type { ToolOutcome } from './direct-calls.ts';
import { DirectRuns } from './direct-runs.ts';
import type { Engine } from './engine.ts';
import { runExecutorFor } from './executors.ts';
import type { Extensions } from './features.ts';
import { type GivenMessage, messagesOf } from './given-history.ts';
import {
  checkAgent,
  checkBudgetGuard,
  checkHookConfig,
  checkHookMatcher,
  checkMcpServer,
  checkName,
  checkSkill,
  checkTool,
  checkVerifyCommands,
} from './option-checks.ts';
import { checkInterruptOptions, checkRunOptions, checkSteerOptions } from './options.ts';
import type { SdkState } from './state.ts';
import { OWN_TOOLS, toolInfo } from './tool-info.ts';
import {
  type Args,
  checkCall,
  type GitRequest,
  type ProgramRequest,
  snakeKeys,
  type TaskOrder,
  type ToolDefinition,
} from './tool-requests.ts';
import type { UsageReport } from './usage-report.ts';
import type { ShellResult } from './user-shell.ts';

type Delegation = typeof import('./delegation.ts');
type SessionSetup = Omit<SdkState, 'emit' | 'subscribe' | 'interactions' | 'grants' | 'closed'>;

/** What a session asks of its agent. */
interface Owner {
  modelNamed(ref: string): Model;
  forget(): void;
}

export type RewindOptions = RestoreOptions & { code?: boolean; conversation?: boolean };

const RESTORE = { dryRun: flag, overwrite: listOf(text) };
const checkRestoreOptions = fields(RESTORE);
const checkRewindOptions = fields({ ...RESTORE, code: flag, conversation: flag });
const checkRevertOptions = fields({
  ...RESTORE,
  promptId: text,
  callId: text,
  paths: listOf(text),
  markers: listOf(text),
});
const checkCommitOptions = fields({
  message: words,
  paths: listOf(text),
  whole: listOf(text),
  dryRun: flag,
  unsandboxed: flag,
});
const checkShellOptions = fields({ share: flag });
const checkGrant = fields({ rule: text, scope: choice(GRANT_SCOPES) }, ['rule', 'scope']);

const PAGE_SIZE = 256;

const timeTravel = () => import('../agent/log/time-travel.ts');
const directCalls = () => import('./direct-calls.ts');

/**
 * One conversation in one workspace. It does one thing at a time, and reports all of it as events.
 * Direct calls of tools may overlap each other and a run. What is registered takes the place of another of its name.
 */
export class Session implements SessionHandle {
  readonly #state: SdkState;
  readonly #events = new EventStream();
  readonly #runner: Runner;
  readonly #executor: RunExecutor;
  readonly #direct: DirectRuns;
  readonly #control: RunControl;
  readonly #owner: Owner;
  readonly #closed = new AbortController();
  #graphs: Promise<StoredGraphs> | undefined;
  #engine: Promise<Engine> | undefined;
  #closing: Promise<void> | undefined;
  #runs: Promise<Runs> | undefined;

  /** Made by `Agent`. */
  constructor(setup: SessionSetup, owner: Owner) {
    const { log, permit, options, secrets } = setup;
    const labels = metadataFor(options);
    const emit: Emit = (type, payload) => {
      const run = this.#runner.current;
      run?.follow(type, payload);
      this.#events.publish(type, payload, {
        session_id: this.id,
        run_id: run?.id,
        timestamp_ms: log.env.now(),
        ...labels,
      });
    };
    const grants = new Grants(setup.root, setup.config);
    const host = { emit, grants, log, permit, secrets, toolInfo };
    const interactions = new Interactions(host, options.confirmationPolicy, options.canUseTool);
    this.#state = {
      ...setup,
      emit,
      interactions,
      grants,
      closed: this.#closed.signal,
      subscribe: this.subscribe.bind(this),
    };
    this.#executor = runExecutorFor(this.#state, () => this.#loadEngine());
    this.#runner = new Runner(this.#state, this.#executor);
    this.#direct = new DirectRuns(this.#state, this.#runner, () => this.#loadEngine());
    this.#control = new RunControl({
      state: this.#state,
      run: () => this.#runner.current,
      fire: async (event, fields) =>
        (await (await this.#loadEngine()).extensions.hooks.fire(event, { ...fields })).denial?.reason,
      cancel: (reason) => this.cancel(reason),
    });
    this.#owner = owner;
    log.emitTo(emit);
  }

  get id(): string {
    return this.#state.log.sessionId;
  }

  get sessionId(): string {
    return this.id;
  }

  get tenantId(): string | undefined {
    return this.#state.options.tenantId;
  }

  get correlationId(): string | undefined {
    return this.#state.options.correlationId;
  }

  get workspace(): string {
    return this.#state.root;
  }

  /** False until the first prompt: there is nothing to resume before it. */
  get isSaved(): boolean {
    return this.#state.log.history.workspace !== undefined;
  }

  get settings(): { model: string; credentialSource: string; effort: Effort; mode: Mode } {
    const { model, effort, mode } = this.#state;
    return { model: model.ref, credentialSource: model.credentialSource, effort, mode };
  }

  /** The name that `rename` gave it, or else the gist of its first prompt. Empty before either. */
  get title(): string {
    const { title, prompts } = this.#state.log.conversation;
    return title ?? titleFrom(prompts[0] ?? '');
  }

  /** It works during a run too. */
  async rename(title: string): Promise<void> {
    words(title, 'The title');
    const line = title.replace(/\s+/g, ' ').trim().toWellFormed();
    if (line.length > MAX_TITLE_LENGTH)
      throw new A3sError('INVALID_ARGUMENT', `A title has at most ${MAX_TITLE_LENGTH} characters.`, 'Shorten it.');
    await this.save();
    await this.#state.log.append({ type: 'title', title: line });
  }

  /** US dollars spent so far, where the price is known. */
  get cost(): number | undefined {
    return this.#state.log.conversation.spent.cost;
  }

  /** The conversation as the model is sent it. */
  history(): Message[] {
    return structuredClone(this.#state.log.conversation.messages);
  }

  /** Hears every event from now on. Gives the function that ends the subscription. A throw ends the run. */
  subscribe(listener: (event: EventEnvelopeV1) => void): () => void {
    callback(listener, 'The listener');
    let hasFailed = false;
    return this.#events.subscribe((event) => {
      try {
        listener(event);
      } catch (error) {
        // Thrown on, it would keep the event from the other listeners, and leave a step half done.
        const message = this.#state.secrets.redact(`An event listener failed: ${A3sError.from(error).message}`);
        this.#runner.current?.stop(new A3sError('CALLBACK_FAILED', message));
        if (!hasFailed) queueMicrotask(() => this.#state.emit('notice', { level: 'warning', message }));
        hasFailed = true;
      }
    });
  }

  /** The session so far, as the events that draw it. */
  async replay(): Promise<EventEnvelopeV1[]> {
    return replay(await this.#state.log.entries(), this.id);
  }

  /**
   * Runs a prompt to its end. A run that fails or is interrupted rejects with an `A3sError`.
   * Given a history, it runs on that, and the conversation stays as it was.
   */
  async send(prompt: Prompt, historyOrOptions?: GivenMessage[] | RunOptions | null): Promise<RunResult> {
    const { finished } = this.#start(prompt, historyOrOptions);
    const tally = new Tally();
    await finished.finally(this.subscribe((event) => tally.add(event)));
    return tally.result as RunResult;
  }

  /** Runs a prompt and gives its events. The last is `agent_end` or `error`. Leaving early interrupts the run. */
  async stream(
    prompt: Prompt,
    historyOrOptions?: GivenMessage[] | RunOptions | null,
  ): Promise<AsyncGenerator<EventEnvelopeV1>> {
    const { run } = this.#start(prompt, historyOrOptions);
    return this.#events.untilRunEnds(() => {
      run.interrupt();
      return run.done;
    });
  }

  /** Stops the run and all subagents, and resolves once commands have ended and results are saved. False if idle. */
  async cancel(reason?: string): Promise<boolean> {
    optional(text)(reason, 'The reason');
    const direct = this.#direct.interrupt(reason);
    const run = this.#runner.current;
    run?.interrupt(reason);
    await Promise.all([direct, run?.done, this.#ifLoaded(({ extensions }) => extensions.tasks.close())]);
    return run !== undefined;
  }

  /** Resolves once all is in the store. Every step is saved anyway: this adds an empty session, and what a failure left. */
  async save(): Promise<void> {
    const { log, root } = this.#state;
    this.#runner.requireOpen();
    await log.begin(root);
    if (!this.#runner.current) await this.#executor.saveChoice?.(this.#state);
    await log.save();
  }

  /** Tells the model something with the next prompt. No transcript shows it. */
  async tell(text: string): Promise<void> {
    const { log, root } = this.#state;
    words(text, 'The note');
    await this.#runner.occupy(async () => {
      await log.begin(root);
      await log.closeOpenCalls();
      await log.tellModel(text);
    });
  }

  /** Has the model answer from the conversation, without tools, during a run too. Only the cost is kept. */
  async askAside(question: string): Promise<string> {
    inputOf(question);
    if (!this.isSaved)
      throw new A3sError('INVALID_ARGUMENT', 'There is no conversation to ask about yet.', 'Send it as a prompt.');
    return this.#direct.start(async (context) =>
      (await import('../agent/loop/side-question.ts')).answerSideQuestion(context, question),
    );
  }

  /** Tokens and cost of the last 30 days, over all the sessions that are stored with this one. */
  async usageReport(): Promise<UsageReport> {
    const { store, projectKey } = this.#state.log;
    return (await import('./usage-report.ts')).usageReportOf(store, projectKey);
  }

  /** The commands that are running in the background, oldest first. A subagent's end with it, and are not listed. */
  async processes(): Promise<ProcessInfo[]> {
    return (await this.#processes()).running;
  }

  /** False unless that process is running. */
  async stopProcess(id: string): Promise<boolean> {
    text(id, 'The id');
    return (await this.#processes()).stopForUser(id);
  }

  /** Sends the commands that the model or `shell` is waiting for to the background. False if there are none. */
  async detachCommands(): Promise<boolean> {
    return (await this.#processes()).detach();
  }

  async status(): Promise<SessionStatus> {
    return (await this.#loadEngine()).status();
  }

  /** Replaces the history by a summary. Gives false if there is nothing to summarise. */
  async compact(focus?: string): Promise<boolean> {
    optional(text)(focus, 'The focus');
    return this.#exclusively(async (run) => (await this.#loadEngine()).compact(run, focus));
  }

  /** Takes effect at the next tool call. */
  setMode(mode: Mode): void {
    choice(MODES)(mode, 'The mode');
    this.#state.mode = mode;
    this.#state.emit('agent_mode_changed', { mode });
  }

  async setModel(ref: string): Promise<void> {
    text(ref, 'The model');
    await this.#choose({ model: this.#owner.modelNamed(ref) });
  }

  async setEffort(effort: Effort): Promise<void> {
    choice(EFFORTS)(effort, 'The effort');
    await this.#choose({ effort });
  }

  /** Loads what the first prompt needs, for a host with time to spare. It starts no process and sends nothing. */
  async warmUp(): Promise<void> {
    await (await this.#loadEngine()).warmUp(new Run());
  }

  /** For a host whose user is typing. Git's status for the first message is fetched meanwhile, and kept for two seconds. */
  async expectPrompt(): Promise<void> {
    (await this.#loadEngine()).expectPrompt();
  }

  /** Ends the run and every process that the session started. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#runner.isClosed = true;
      this.#closed.abort(new A3sError('SESSION_CLOSED', 'The session is closed.'));
      await this.cancel();
      this.#owner.forget();
      await Promise.all([this.#state.log.close(), this.#ifLoaded((engine) => engine.close())]);
    })();
    return this.#closing;
  }

  /** Adds a user message to the running turn, at its next model call. */
  async steer(prompt: Prompt, options: ControlOptions = {}): Promise<ControlReceipt> {
    checkSteerOptions(options, 'options');
    return this.#control.steer(inputOf(prompt), options);
  }

  /** `cancel` with guards, hooks and a receipt. */
  async interrupt(options: InterruptOptions = {}): Promise<ControlReceipt> {
    checkInterruptOptions(options, 'options');
    // With no run, there may still be background tasks and direct calls to stop.
    const stopsTheRest = !this.#runner.current && options.runId === undefined && options.requestId === undefined;
    const [receipt] = await Promise.all([this.#control.interrupt(options), stopsTheRest && this.cancel()]);
    return receipt;
  }

  runControlSnapshot(): RunControlSnapshot | null {
    const run = this.#runner.current;
    return run ? { runId: run.id, turnId: run.turnId, turnRevision: run.turnRevision } : null;
  }

  /** Every run of a prompt, oldest first. */
  async runs(): Promise<RunSnapshot[]> {
    return (await this.#loadRuns()).all();
  }

  async runSnapshot(runId: string): Promise<RunSnapshot | null> {
    return (await this.#loadRuns(runId)).snapshot(runId);
  }

  async currentRun(): Promise<RunSnapshot | null> {
    const run = this.#runner.current;
    return run ? this.runSnapshot(run.id) : null;
  }

  /** False unless that run is under way. */
  async cancelRun(runId: string): Promise<boolean> {
    identifier(runId, 'The run id');
    return this.#runner.current?.id === runId && this.cancel();
  }

  /** A run's events as the log has them, numbered from 1. They are the same in every process. */
  async runEvents(runId: string): Promise<EventEnvelopeV1[]> {
    return (await (await this.#loadRuns(runId)).events(runId))?.events ?? [];
  }

  async runEventPage(
    runId: string,
    afterSequence?: Integer | null,
    limit: Integer = PAGE_SIZE,
  ): Promise<RunEventPage | null> {
    whole(afterSequence ?? 0, 'afterSequence');
    count(limit, 'limit');
    return (await this.#loadRuns(runId)).events(runId, afterSequence ?? 0, limit);
  }

  /** Goes on with a run from where its log ends, under the same id. One that has completed gives its result. */
  async resumeRun(runId: string): Promise<RunResult> {
    identifier(runId, 'The run id');
    await this.#runner.resume(runId)?.finished;
    return (await this.#loadRuns()).resultOf(runId);
  }

  /** Starts a run without waiting for it. The same id and prompt again start nothing. */
  async spawnRunWithId(runId: string, prompt: Prompt): Promise<SpawnedRun> {
    const input = inputOf(prompt);
    return (await this.#loadRuns(runId)).spawn(runId, { input });
  }

  /** `resumeRun` under a new id, without waiting for it. */
  async spawnRecoveryWithRunId(fromRunId: string, runId: string): Promise<SpawnedRun> {
    identifier(fromRunId, 'The run id');
    return (await this.#loadRuns(runId)).spawn(runId, { recovers: fromRunId });
  }

  taskSchedulerStats(): TaskSchedulerStats {
    return this.#state.permit.scheduler.stats;
  }

  hasQueue(): boolean {
    return this.#state.options.queueConfig !== undefined;
  }

  /** It applies to calls that have not yet got their place in the lane. */
  async setLaneHandler(lane: Lane, handler: LaneHandler): Promise<void> {
    (await this.#extensions()).queues.setHandler(lane, handler);
  }

  /** The calls that wait for `completeExternalTask`, oldest first, with those that an earlier process left. */
  async pendingExternalTasks(): Promise<ExternalTask[]> {
    return (await this.#extensions()).queues.pending();
  }

  /** False unless that task is pending. After a restart, the result also resumes the run that waited. */
  async completeExternalTask(taskId: string, result: ExternalResult): Promise<boolean> {
    return (await this.#extensions()).queues.complete(taskId, result, () => this.#resumeIfIdle());
  }

  async queueStats(): Promise<QueueStats> {
    return (await this.#extensions()).queues.stats();
  }

  /** The calls that their lane gave up on, oldest first. */
  async deadLetters(): Promise<DeadLetter[]> {
    return (await this.#extensions()).queues.deadLetters();
  }

  pendingConfirmations(): PendingConfirmation[] {
    return this.#runner.isClosed ? [] : this.#state.interactions.pendingConfirmations;
  }

  /**
   * `reason` is passed to the model with a refusal. With a `scope`, an approval lasts beyond this call.
   * After a restart, the answer also resumes the run that asked.
   */
  confirmToolUse(toolId: string, approved: boolean, reason?: string, scope?: GrantScope): true {
    const { interactions } = this.#state;
    this.#runner.requireOpen();
    flag(approved, 'approved');
    optional(text)(reason, 'The reason');
    optional(choice(GRANT_SCOPES))(scope, 'The scope');
    const wasParked = interactions.answerConfirmation(toolId, { approved, reason, scope });
    if (wasParked) this.#resumeIfIdle();
    return true;
  }

  /** Goes from default mode to accept, which asks only for what leaves the workspace or the sandbox. */
  acceptEdits(): void {
    if (this.#state.mode === 'default') this.setMode('accept');
  }

  answerQuestion(questionId: string, answer?: string): void {
    optional(text)(answer, 'The answer');
    this.#state.interactions.answerQuestion(questionId, answer);
  }

  /** Calls a tool without permission rules or confirmation. Hooks, budgets, the sandbox and the boundary still apply. */
  async tool(name: string, args: Args = {}): Promise<ToolOutcome> {
    checkCall(name, args);
    return this.#direct.start(async (context) => (await directCalls()).callDirectly(context, name, args));
  }

  /** Calls a tool as the model would, in an idle session. The model reads of it with the next prompt. */
  async governedTool(name: string, args: Args = {}): Promise<ToolOutcome> {
    checkCall(name, args);
    const result = await this.#exclusively(async (run) => (await this.#loadEngine()).governedTool(run, name, args));
    return (await directCalls()).outcomeOf(name, result);
  }

  /** A text file as it is, up to 8 MiB. */
  async readFile(path: string): Promise<string> {
    return this.#direct.start(async (context) => (await directCalls()).readExactly(context, path));
  }

  /** The matching lines, each as `file:line:text`. */
  async grep(pattern: string, path?: string): Promise<string> {
    return (await this.#find('grep', { pattern, path })).join('\n');
  }

  /** The chunks of the workspace that are nearest in meaning. It needs the option `workspaceRetrieval`. */
  async semanticSearch(request: retrieval.RetrievalRequest): Promise<retrieval.SemanticSearchResult> {
    return this.#direct.start(async (context) => (await this.extension('retrieval')).semanticSearch(request, context));
  }

  /** The same, fused with the rankings by words, exact text and definitions. */
  async hybridSearch(request: retrieval.RetrievalRequest): Promise<retrieval.HybridSearchResult> {
    return this.#direct.start(async (context) => (await this.extension('retrieval')).hybridSearch(request, context));
  }

  /** How far the indexing has come. It starts it, if nothing has yet. */
  async workspaceRetrievalStatus(): Promise<retrieval.WorkspaceRetrievalStatus> {
    return (await this.extension('retrieval')).status(this.#runner.isClosed);
  }

  async glob(pattern: string, path?: string): Promise<string[]> {
    return this.#find('glob', { pattern, path });
  }

  /** What a command printed, followed by its exit code if that is not 0. It throws if the command did not run to its end. */
  async bash(command: string, timeoutMs?: Integer): Promise<string> {
    const outcome = await this.tool('bash', { command, timeout: timeoutMs });
    const { error, details, output } = outcome;
    if (error && (error !== 'failed' || details?.exitCode === undefined)) throw (await directCalls()).errorOf(outcome);
    return details?.preview === '' && !error ? '' : output;
  }

  writeFile(path: string, content: string): Promise<ToolOutcome> {
    return this.tool('write', { file_path: path, content });
  }

  editFile(path: string, oldString: string, newString: string, replaceAll?: boolean): Promise<ToolOutcome> {
    return this.tool('edit', {
      file_path: path,
      old_string: oldString,
      new_string: newString,
      replace_all: replaceAll,
    });
  }

  /** Applies the hunks of a unified diff. */
  patchFile(path: string, diff: string): Promise<ToolOutcome> {
    return this.tool('patch', { file_path: path, diff });
  }

  ls(path?: string): Promise<ToolOutcome> {
    return this.tool('ls', { path });
  }

  git(request: GitRequest | GitRequest['command']): Promise<ToolOutcome> {
    return this.tool('git', typeof request === 'string' ? { command: request } : snakeKeys(request));
  }

  /** Runs a script in QuickJS. Its calls are direct too. */
  async program(request: ProgramRequest): Promise<ToolOutcome> {
    return this.tool('program', snakeKeys(request));
  }

  /** Runs a subagent. Its own calls are under the session's rules. */
  async task(order: TaskOrder): Promise<ToolOutcome> {
    return this.tool('task', snakeKeys(order));
  }

  /** Runs subagents side by side. */
  async tasks(orders: TaskOrder[]): Promise<ToolOutcome> {
    return this.tool('parallel_task', { tasks: Array.isArray(orders) ? orders.map(snakeKeys) : orders });
  }

  /** Runs subagents side by side, and gives their outcomes in order. One that fails stops no other. */
  async parallel(steps: AgentStep[]): Promise<StepOutcome[]> {
    return this.#orchestrate(({ parallel }, orchestration) => parallel(orchestration, steps));
  }

  /** `parallel`, less the steps that succeeded in an unfinished call with this id on the session's store. */
  async parallelResumable(steps: AgentStep[], workflowId: string): Promise<StepOutcome[]> {
    return this.#orchestrate(({ parallelResumable }, each) => parallelResumable(each, steps, workflowId));
  }

  /** Takes each item through the stages by itself. Gives each item's last outcome, or null if it had no step. */
  async pipeline<Item>(items: Item[], stages: PipelineStage<Item>[]): Promise<(StepOutcome | null)[]> {
    return this.#orchestrate(({ pipeline }, orchestration) => pipeline(orchestration, items, stages));
  }

  /** The running subagents and the latest 200 that have ended since the session was opened, oldest first. */
  async subagentTasks(): Promise<SubagentTask[]> {
    return (await this.#loadEngine()).extensions.tasks.snapshots();
  }

  async subagentTask(taskId: string): Promise<SubagentTask | null> {
    text(taskId, 'The id');
    return (await this.subagentTasks()).find((each) => each.taskId === taskId) ?? null;
  }

  async pendingSubagentTasks(): Promise<SubagentTask[]> {
    return (await this.subagentTasks()).filter(({ status }) => status === 'running');
  }

  /** Resolves once it has ended. False unless it was running. */
  async cancelSubagentTask(taskId: string): Promise<boolean> {
    text(taskId, 'The id');
    return (await this.#loadEngine()).extensions.tasks.cancel(taskId);
  }

  /** The whole of a shortened tool output, by its `content_ref`, 4 MiB at a time. Null if it is not kept. */
  async getArtifact(uri: string, offset: Integer = 0): Promise<Artifact | null> {
    return (await import('./artifact.ts')).readArtifact((await this.#loadEngine()).toolContext, uri, offset);
  }

  /** Asks the model, without tools or history, for JSON that fits a schema. */
  async generateObject(request: ObjectRequest & { timeoutMs?: Integer }): Promise<GeneratedObject> {
    const outcome = await this.tool('generate_object', snakeKeys(request));
    if (outcome.error) throw (await directCalls()).errorOf(outcome, 'MODEL_FAILED');
    return outcome.details?.generated as GeneratedObject;
  }

  /** Answers choices, scores and yes-or-no questions from the model's probabilities. It generates no text. */
  async decide(request: DecisionRequest): Promise<DecisionReply> {
    return (await this.decideAndGate(request)).reply;
  }

  /** `decide`, with a receipt that says which answers are sure enough to act on. */
  async decideAndGate(request: DecisionRequest, policy: GatePolicy = {}): Promise<GatedDecision> {
    const model = typeof request?.model === 'string' ? this.#owner.modelNamed(request.model) : undefined;
    const { decisionEngine } = this.#state.options;
    const work = async (services: RunServices) =>
      (await import('../features/decisions/decide.ts')).decideAndGate(services, decisionEngine, request, policy);
    return this.#direct.start(work, model);
  }

  /** A run's events under one digest. By default it holds only their sizes and digests. */
  async readEvidence(runId: string, options?: EvidenceOptions): Promise<EvidenceSnapshotV1> {
    return (await this.#evaluations()).readEvidence(runId, options);
  }

  /** Has a model judge a run, and records its verdict. The same question on the same evidence is asked once. */
  async evaluate(spec: AuxiliaryRunSpecV1): Promise<EvaluationRecordV1> {
    return this.#direct.start(async (context) =>
      (await this.#evaluations()).evaluate(context, spec, context.run.signal),
    );
  }

  /** Records a verdict of your own. The same one again is harmless, and another under its id is refused. */
  async recordEvaluation(result: EvaluationResultV1): Promise<EvaluationRecordV1> {
    return (await this.#evaluations()).record(result);
  }

  /** The records of one run, or of all, oldest first. */
  async evaluations(runId?: string): Promise<EvaluationRecordV1[]> {
    return (await this.#evaluations()).list(runId);
  }

  /** Resolves once the evaluations that `evaluationPlans` began have ended. `close` would cancel them. */
  async waitForEvaluations(): Promise<void> {
    await this.#ifLoaded(({ extensions }) => extensions.evaluations.settled());
  }

  currentCognitivePackageBinding(): CognitivePackageBinding | null {
    return structuredClone(this.#state.log.pins?.cognitiveContext as CognitivePackageBinding | undefined) ?? null;
  }

  /** A branch of the graph that is stored with this session: `main`, unless another is named. */
  async stateGraph(branch?: string): Promise<StoredGraph> {
    this.#graphs ??= import('../features/graph/stored.ts').then(({ StoredGraphs }) => new StoredGraphs(this.#state));
    return (await this.#graphs).branch(branch);
  }

  /** Every tool that can be called, with those of MCP servers that are up. */
  async toolDefinitions(): Promise<ToolDefinition[]> {
    this.#runner.requireOpen();
    return (await this.#loadEngine()).toolDefinitions();
  }

  async toolNames(): Promise<string[]> {
    return (await this.toolDefinitions()).map(({ name }) => name);
  }

  /** Runs checks in the sandbox. Their report counts for the latest run, while the files stay as they are. */
  async verifyCommands(subject: string, commands: VerifyCommand[]): Promise<VerificationReport> {
    words(subject, 'The subject');
    checkVerifyCommands(commands, 'commands');
    return this.#direct.start(async (context) =>
      (await this.#loadEngine()).extensions.verify.runCommands(context, subject, commands),
    );
  }

  /** The reports of runs, of `verifyCommands` and of the attestor since the session was opened, oldest first. */
  async verificationReports(): Promise<VerificationReport[]> {
    return structuredClone((await this.#loadEngine()).extensions.verify.reports);
  }

  /** The latest run's status, on the files as they are now. */
  async verificationSummary(): Promise<Verification> {
    return (await this.#extensions()).verify.summary(this.#state.log.history.lastRun?.verification);
  }

  /** `verificationSummary` in plain text. */
  async verificationSummaryText(): Promise<string> {
    return (await import('../features/verify/summary-text.ts')).summaryText(await this.verificationSummary());
  }

  /** Accepts that the latest run removed tests, and gives its status after that. */
  async waiveTestRemoval(): Promise<Verification> {
    return (await this.#extensions()).verify.waiveTestRemoval();
  }

  /** Makes a call of this session. `interrupt` ends the run or the direct call that it began, and nothing else. */
  interruptibly<T>(call: () => T): { result: T; interrupt(): Promise<unknown> } {
    const before = this.#runner.current;
    const { result, interrupt: interruptDirect } = this.#direct.track(call);
    const runId = this.#runner.current === before ? undefined : this.#runner.current?.id;
    return { result, interrupt: () => Promise.all([interruptDirect(), runId && this.cancelRun(runId)]) };
  }

  /** It applies at once, and to subagents too. */
  registerHook(
    id: string,
    event: HookEvent,
    matcher: HookMatcher | null | undefined,
    config: HookConfig | null | undefined,
    hook: HookHandler,
  ): void {
    identifier(id, "The hook's id");
    if (!HOOK_EVENTS.includes(event))
      throw new A3sError('INVALID_ARGUMENT', `a3s has no hook event ${event}.`, `Choose ${HOOK_EVENTS.join(', ')}.`);
    checkHookMatcher(matcher ?? {}, 'matcher');
    checkHookConfig(config ?? {}, 'config');
    callback(hook, 'The hook');
    this.#additions.hooks.set(id, { id, event, ...matcher, ...config, handle: hook });
  }

  /** Gives false if there was none. A hook from the config stays. */
  unregisterHook(id: string): boolean {
    return this.#additions.hooks.delete(id);
  }

  /** `null` removes it. */
  setBudgetGuard(guard: BudgetGuard | null): void {
    checkBudgetGuard(guard ?? {}, 'guard');
    this.#additions.budgetGuard = guard ?? undefined;
  }

  /** The model is offered it from the next request on, which costs the prompt cache. */
  registerTool(tool: CustomTool): void {
    checkTool(tool, 'tool');
    this.#additions.tools.set(tool.name.toLowerCase(), tool);
  }

  unregisterTool(name: string): boolean {
    return this.#remove(this.#additions.tools, name);
  }

  /** The model hears of it with the next prompt. */
  addSkill(skill: InlineSkill): void {
    checkSkill(skill, 'skill');
    this.#additions.skills.set(skill.name.toLowerCase(), skill);
  }

  removeSkill(name: string): boolean {
    return this.#remove(this.#additions.skills, name);
  }

  /** The skills that the model may load. */
  async skillNames(): Promise<string[]> {
    return (await (await this.#extensions()).assets.forModel()).map(({ name }) => name);
  }

  registerWorkerAgent(agent: WorkerAgent): void {
    checkAgent(agent, 'agent');
    const check = { others: [...this.#state.additions.tools.keys()].map((name) => name.toLowerCase()), isOpen: true };
    readRules(agent.disallowedTools, OWN_TOOLS, { name: 'agent.disallowedTools', check });
    this.#additions.agents.set(agent.name.toLowerCase(), agent);
  }

  /** A prompt that starts with `/name` is answered by `command`, with no model call. */
  registerCommand(name: string, description: string, command: CommandHandler): void {
    checkName(name, "The command's name");
    text(description, 'The description');
    callback(command, 'The command');
    this.#additions.commands.add({ name, description, handler: command });
  }

  unregisterCommand(name: string): boolean {
    return this.#remove(this.#additions.commands, name);
  }

  /** What a prompt can start with after `/`: registered commands, skills, and commands from files. */
  async listCommands(): Promise<{ name: string; description: string }[]> {
    const { all } = new CommandRegistry<Command>([
      ...(await (await this.#extensions()).assets.commands()),
      ...this.#additions.commands.all,
    ]);
    return all.map(({ name, description }) => ({ name, description }));
  }

  /** Resolves once the server is up or has failed. Its tools are `mcp__<name>__<tool>`. */
  async addMcpServer(name: string, settings: McpServerSettings): Promise<McpStatus> {
    checkName(name, "The server's name");
    checkMcpServer(settings, 'settings');
    return (await this.#extensions()).mcp.add(name, settings);
  }

  async removeMcpServer(name: string): Promise<void> {
    await (await this.#extensions()).mcp.remove(name);
  }

  async mcpStatus(): Promise<McpStatus[]> {
    return (await (await this.#extensions()).mcp.servers()).all.map(({ status }) => status);
  }

  /** Runs the user's own command, outside the sandbox. Unless `share` is off, the model reads it with the next prompt. */
  async shell(command: string, options: { share?: boolean } = {}): Promise<ShellResult> {
    text(command, 'The command');
    checkShellOptions(options, 'options');
    return this.#exclusively(async (run) => (await this.#loadEngine()).shell(run, command, options.share ?? true));
  }

  /** `send`, for a final answer that fits a JSON Schema. One that does not goes back to the model, twice at most. */
  async sendForObject(prompt: Prompt, schema: Record<string, unknown>): Promise<RunResult & { object: unknown }> {
    anyObject(schema, 'The schema');
    const answer = new (await import('../agent/structured/answer.ts')).CheckedAnswer(schema);
    const result = await this.send(prompt, { [EXTENSION]: answer.asExtension });
    return { ...result, object: this.#state.secrets.redactAll(answer.value) };
  }

  /** `send`, by several isolated attempts at once. The best verified one is applied, and the others' work is kept. */
  async attempts(prompt: Prompt, options: AttemptsOptions): Promise<AttemptsResult> {
    const { Attempts } = await import('../features/attempts/attempts.ts');
    const [needs, { verify }] = await Promise.all([this.#needsOfAttempts(options), this.#extensions()]);
    const attempts = new Attempts({ ...needs, verify, config: this.#state.config }, options);
    return { ...(await this.send(prompt, { [EXTENSION]: attempts })), ...attempts.outcome };
  }

  /** What `attempts` would cost for an ordinary task. It throws what would keep them from starting. */
  async estimateAttempts(options: AttemptsOptions): Promise<AttemptsEstimate> {
    const { models } = await this.#needsOfAttempts(options);
    return (await import('../features/attempts/estimate.ts')).estimateAttempts(models, await this.status());
  }

  async rememberSuccess(task: string, tools: string[], result: string): Promise<MemoryItem> {
    checkOutcome(task, tools, result);
    return (await this.#extensions()).knowledge.rememberSuccess(task, tools, result);
  }

  async rememberFailure(task: string, error: string, tools: string[] = []): Promise<MemoryItem> {
    checkOutcome(task, tools, error);
    return (await this.#extensions()).knowledge.rememberFailure(task, error, tools);
  }

  /** The memories that share most words with `query`, best first. */
  async recallSimilar(query: string, limit: Integer = 5): Promise<MemoryItem[]> {
    text(query, 'The query');
    count(limit, 'limit');
    return (await this.#extensions()).knowledge.recallSimilar(query, limit);
  }

  /** Those with any of the tags, newest first. An outcome is tagged `success` or `failure`, and with its tools. */
  async recallByTags(tags: string[], limit: Integer = 10): Promise<MemoryItem[]> {
    listOf(text)(tags, 'tags');
    count(limit, 'limit');
    return (await this.#extensions()).knowledge.recallByTags(tags, limit);
  }

  async memoryRecent(limit: Integer = 10): Promise<MemoryItem[]> {
    count(limit, 'limit');
    return (await this.#extensions()).knowledge.memoryRecent(limit);
  }

  /** The files that `publishAsset` would send to A3S OS, and those that it would leave out. It sends nothing. */
  async planPublication(kind: PublishableKind, name: string): Promise<PublicationPlan> {
    return (await this.#publisher()).plan(kind, name);
  }

  /** Uploads exactly the files of a plan, as a private asset of the user's. */
  async publishAsset(kind: PublishableKind, name: string, options: PublishOptions): Promise<Publication> {
    return this.#direct.start(async ({ run }) => (await this.#publisher()).publish(kind, name, options, run.signal));
  }

  /** Looks an asset up at A3S OS. */
  async publishedAsset(kind: PublishableKind, name: string): Promise<PublishedAsset | null> {
    return this.#direct.start(async ({ run }) => (await this.#publisher()).find(kind, name, run.signal));
  }

  /** Subagents, MCP servers and the like, for a host that shows or manages them. */
  async extension<Name extends keyof Extensions>(name: Name): Promise<Extensions[Name]> {
    return (await this.#loadEngine()).extensions[name];
  }

  /** Takes back the last run that changed files. Gives `undefined` if there is none. */
  undo(options?: RestoreOptions): Promise<Restoration | undefined> {
    return this.#travel('undo', options);
  }

  /** Takes back the last undo or rewind. */
  redo(options?: RestoreOptions): Promise<Restoration | undefined> {
    return this.#travel('redo', options);
  }

  /** Takes the files, the conversation or both back to just before a prompt of `prompts()`. */
  async rewind(promptId: string, options: RewindOptions = {}): Promise<Restoration | undefined> {
    checkRewindOptions(options, 'options');
    const { code = true, conversation = true, ...restore } = options;
    return this.#travel({ promptId, code, conversation }, restore);
  }

  /** The turns whose changes to files are in effect, oldest first, with their calls: what `revert` can take back. */
  changes(): Promise<ChangedTurn[]> {
    return this.#runner.occupy(async () => {
      const { listChanges } = await import('../features/revert/changes.ts');
      return listChanges({ ...this.#state, toolContext: (await this.#loadEngine()).toolContext }, toolInfo);
    });
  }

  /** Takes back one turn, call or file, and keeps later changes by a three-way merge. `undo` takes that back. */
  async revert(options: RevertOptions): Promise<Reversion> {
    checkRevertOptions(options, 'options');
    return this.#runner.occupy(async () => {
      const { revert } = await import('../features/revert/revert.ts');
      const { toolContext, extensions } = await this.#restorableEngine();
      const reversion = await revert({ ...this.#state, toolContext }, options);
      if (!options.dryRun) extensions.verify.forgetRun();
      return reversion;
    });
  }

  /** Commits this session's changes only. The user's staged and unstaged work stays as it is. */
  async commit(options: CommitOptions = {}): Promise<CommitResult> {
    checkCommitOptions(options, 'options');
    return this.#exclusively(async (run) => {
      const { commit } = await import('../features/commit/commit.ts');
      const engine = await this.#restorableEngine();
      return commit({ ...this.#state, toolContext: engine.toolContext }, () => engine.begin(run), options);
    });
  }

  /** Makes a git worktree of the files as they are, unless one has that name. A session on its `path` works there. */
  async openWorktree(name?: string): Promise<WorktreeInfo> {
    optional(text)(name, 'The name');
    const onProgress = (message: string) => this.#state.emit('notice', { level: 'info', message });
    return (await (await this.#worktrees()).open(name, { onProgress })).info;
  }

  /** Those that a3s has made of this repository, oldest first. */
  async listWorktrees(): Promise<ListedWorktree[]> {
    return (await this.#worktrees()).list();
  }

  /** Merges its work into the files that it was made from, as one step of `undo`. A conflict leaves them all alone. */
  async applyWorktree(name: string, options: ApplyOptions = {}): Promise<AppliedWorktree> {
    text(name, 'The name');
    checkRestoreOptions(options, 'options');
    return this.#runner.occupy(async () => {
      const worktree = (await this.#worktrees()).named(name);
      const { toolContext, extensions } = await this.#loadEngine();
      const { applyWorktree } = await import('../features/worktrees/apply.ts');
      const result = await applyWorktree({ ...this.#state, toolContext }, worktree, options);
      if (result.applied) extensions.verify.forgetRun();
      return result;
    });
  }

  /** One with work that was not applied needs `force`. Gives its branch, if that stays because it has commits. */
  async removeWorktree(name: string, options: { force?: boolean } = {}): Promise<string | undefined> {
    text(name, 'The name');
    fields({ force: flag })(options, 'options');
    return (await this.#worktrees()).remove(name, options.force);
  }

  async prompts(): Promise<PastPrompt[]> {
    return (await timeTravel()).promptsIn(currentLine(await this.#state.log.entries()));
  }

  /** How the files that this session changed differ from what they were before it. During a run, as of its last call. */
  async diff(): Promise<FileDiff[]> {
    this.#runner.requireOpen();
    return (await this.#loadEngine()).toolContext.restorer.diff();
  }

  /** The names of the files that `diff` would show. It is cheap. */
  async changedFiles(): Promise<ChangedFile[]> {
    return (await this.#loadEngine()).toolContext.restorer.changedFiles();
  }

  /** The workspace's files, without the ignored ones, in batches as they are found. */
  async *files(): AsyncGenerator<string[]> {
    yield* (await this.#loadEngine()).files();
  }

  get branch(): string | undefined {
    return branchOf(repositoryOf(this.workspace));
  }

  /** For a program that a host runs for the user: no model key, and no PATH folder that the agent can write to. */
  async userEnvironment(): Promise<Record<string, string>> {
    return (await this.#loadEngine()).userEnvironment();
  }

  /** git's two-letter state, by workspace path, of all that is not as committed. An untracked folder ends in `/`. */
  async gitStatus(): Promise<Map<string, string>> {
    return (await (await this.#loadEngine()).toolContext.index.status()) ?? new Map();
  }

  grants(): Promise<Grant[]> {
    return this.#state.grants.load();
  }

  async revoke(grant: Grant): Promise<void> {
    checkGrant(grant, 'grant');
    return this.#state.grants.remove(grant);
  }

  async [PERFORM]<T>(
    work: (services: RunServices, needs: Extensions & { config: Config }) => Promise<T>,
    { onlyWaits = false } = {},
  ): Promise<T> {
    const begin = async (run: Run) => {
      const engine = await this.#loadEngine();
      return work(await engine.begin(run), { ...engine.extensions, config: this.#state.config });
    };
    return onlyWaits ? this.#runner.occupy(begin) : this.#exclusively(begin);
  }

  #start(prompt: Prompt, given: GivenMessage[] | RunOptions | null | undefined): StartedRun {
    if (Array.isArray(given)) return this.#runner.start({ input: inputOf(prompt), history: messagesOf(given) });
    checkRunOptions(given ?? {}, 'options');
    return this.#runner.start({ input: inputOf(prompt), options: given ?? undefined });
  }

  #resumeIfIdle(): void {
    if (!this.#runner.current) this.#runner.resume(this.#state.log.history.lastRun?.id ?? '');
  }

  /** Runs `work` in its turn among the agent's sessions. Throws at once if this one is busy or closed. */
  #exclusively<T>(work: (run: Run) => Promise<T>): Promise<T> {
    return this.#runner.occupy((run) => this.#state.permit.run(run.signal, () => work(run)));
  }

  #choose(change: Partial<Pick<SdkState, 'model' | 'effort'>>): Promise<void> {
    return this.#runner.occupy(async () => {
      // If this fails, the next prompt records the choice that still stands.
      if (this.isSaved) await this.#executor.saveChoice?.({ ...this.#state, ...change });
      Object.assign(this.#state, change);
      this.#state.emit('model_changed', { model: this.#state.model.ref, effort: this.#state.effort });
    });
  }

  /** An engine that could not load has been reported, and has nothing to stop. */
  async #ifLoaded(work: (engine: Engine) => Promise<void>): Promise<void> {
    await this.#engine?.then(work, () => {});
  }

  #loadEngine(): Promise<Engine> {
    this.#engine ??= import('./engine.ts').then(({ Engine }) => new Engine(this.#state));
    return this.#engine;
  }

  #loadRuns(...runIds: string[]): Promise<Runs> {
    for (const id of runIds) identifier(id, 'The run id');
    this.#runs ??= import('../agent/runs/runs.ts')
      .then(({ Runs }) => Runs.open(this.#state, this.#runner))
      .catch((error) => {
        this.#runs = undefined;
        throw error;
      });
    return this.#state.log.isHandedOff ? this.#state.log.catchUp().then(() => this.#runs as Promise<Runs>) : this.#runs;
  }

  #find(name: 'grep' | 'glob', args: Args): Promise<string[]> {
    return this.#direct.start(async (context) => (await directCalls()).findAll(context, name, args));
  }

  #orchestrate<T>(work: (functions: Delegation, orchestration: Orchestration) => Promise<T>): Promise<T> {
    return this.#direct.start(async (context) => {
      const functions = await import('./delegation.ts');
      return work(functions, functions.orchestrationFor(context, await this.#loadEngine()));
    });
  }

  get #additions() {
    this.#runner.requireOpen();
    return this.#state.additions;
  }

  async #processes(): Promise<Processes> {
    const [{ processesOf }, engine] = await Promise.all([import('../tools/processes.ts'), this.#loadEngine()]);
    return processesOf(engine.toolContext);
  }

  async #evaluations() {
    return (await this.#extensions()).evaluations.service();
  }

  async #extensions() {
    this.#runner.requireOpen();
    return (await this.#loadEngine()).extensions;
  }

  async #needsOfAttempts(options: AttemptsOptions): Promise<{ models: Model[]; worktrees: Worktrees }> {
    checkAttemptsOptions(options, 'options');
    (await import('../features/attempts/attempts.ts')).assertCanAttempt(this.#state);
    const named = options.models?.map((ref) => this.#owner.modelNamed(ref)) ?? [];
    const models = Array.from({ length: options.count }, (_, n) => named[n % named.length] ?? this.#state.model);
    return { models, worktrees: await this.#worktrees() };
  }

  async #publisher() {
    const { Publisher } = await import('../features/publish/publisher.ts');
    return new Publisher(this.#state, (await this.#extensions()).assets);
  }

  async #worktrees(): Promise<Worktrees> {
    this.#runner.requireOpen();
    const { Worktrees } = await import('../features/worktrees/worktrees.ts');
    const { config, sandboxOff } = this.#state;
    return new Worktrees(this.workspace, config, { sandboxOff, shell: (await this.#loadEngine()).toolContext.shell });
  }

  #remove(from: { delete(name: string): boolean }, name: string): boolean {
    text(name, 'The name');
    return from.delete(name.toLowerCase());
  }

  /** Throws if files cannot be restored here, or may be changing. */
  async #restorableEngine(needsCheckpoints = true): Promise<Engine> {
    const engine = await this.#loadEngine();
    const { undo } = engine.toolContext.workspace.unsupported;
    if (undo && needsCheckpoints) throw new A3sError('INVALID_ARGUMENT', undo.message, undo.suggestion);
    if (engine.extensions.tasks.running.length > 0 || this.#direct.isBusy)
      throw new A3sError('SESSION_BUSY', 'Background tasks are still at work.', 'Wait for them, or stop them.');
    return engine;
  }

  async #travel(to: Destination, options: RestoreOptions = {}): Promise<Restoration | undefined> {
    checkRestoreOptions(options, 'options');
    return this.#runner.occupy(async () => {
      const { travel } = await timeTravel();
      const { toolContext, extensions } = await this.#restorableEngine(typeof to === 'string' || to.code);
      const restoration = await travel(to, options, this.#state.log, toolContext.restorer);
      if (restoration && !options.dryRun) extensions.verify.forgetRun();
      return restoration;
    });
  }
}

function checkOutcome(task: string, tools: string[], outcome: string): void {
  text(task, 'The task');
  listOf(text)(tools, 'tools');
  text(outcome, 'The outcome');
}
