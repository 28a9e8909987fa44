import { type SessionStatus, statusOf } from '../agent/context/breakdown.ts';
import { summarise } from '../agent/context/summary.ts';
import { reportUsage } from '../agent/context/window.ts';
import type { Extension } from '../agent/extension.ts';
import { createContext } from '../agent/loop/run-context.ts';
import { callForUser } from '../agent/loop/user-calls.ts';
import { pruneSavedOutput } from '../agent/output/truncate.ts';
import { definitionsOf, toolsFor } from '../agent/pipeline/toolbox.ts';
import { Run } from '../agent/run.ts';
import type { RunOpener } from '../agent/runs/execute-run.ts';
import { EXTENSION, type RunOptions } from '../agent/session-handle.ts';
import type { RunContext } from '../agent/state.ts';
import type { ToolContext } from '../agent/tool.ts';
import { swallow } from '../base/logger.ts';
import { hasPart } from '../features/harness/recipe.ts';
import { systemPromptOf } from '../features/harness/system-prompt.ts';
import type { ToolResult } from '../protocol/messages.ts';
import { FallbackClient } from '../providers/fallback.ts';
import type { Model } from '../providers/models/resolve.ts';
import { userEnvironment } from '../sandbox/shell/user-environment.ts';
import { processesOf } from '../tools/processes.ts';
import { listFiles } from '../tools/ripgrep.ts';
import { createExtensions, type Extensions } from './features.ts';
import type { SdkState } from './state.ts';
import { closeToolContext, createToolContext } from './tool-context.ts';
import type { ToolDefinition } from './tool-requests.ts';
import { runForUser, type ShellResult } from './user-shell.ts';

/** The working parts of a session: model client, tools, policy and shell. Loaded on first use. */
export class Engine implements RunOpener {
  readonly extensions: Extensions;
  readonly toolContext: ToolContext;
  readonly #state: SdkState;
  #client: FallbackClient;

  constructor(state: SdkState) {
    this.#state = state;
    this.#client = clientFor(state);
    this.toolContext = createToolContext(state, () => this.#client.window);
    this.extensions = createExtensions(state, this.toolContext);
  }

  expectPrompt(): void {
    if (!this.#state.log.history.topic('workspace')) this.toolContext.index.prefetchStatus();
  }

  files(): AsyncGenerator<string[]> {
    return listFiles(this.toolContext);
  }

  userEnvironment(): Record<string, string> {
    return userEnvironment(this.toolContext);
  }

  status(): Promise<SessionStatus> {
    return statusOf(this.#contextFor(new Run()));
  }

  async shell(run: Run, command: string, share: boolean): Promise<ShellResult> {
    return runForUser(share ? await this.begin(run) : this.#contextFor(run), command, share);
  }

  async governedTool(run: Run, name: string, args: Record<string, unknown>): Promise<ToolResult> {
    const context = await this.begin(run);
    if (name.toLowerCase() !== 'flow') return callForUser(context, name, args);
    // A flow is a whole piece of work, as a turn is.
    return callForUser(context, name, args, (call) => this.extensions.verify.withStatus(context, call));
  }

  /** For a call of the host's own. During a run, what it changes is undone with that run. */
  async beside(run: Run, model?: Model): Promise<RunContext> {
    const { log, root, grants } = this.#state;
    await Promise.all([log.begin(root), grants.load()]);
    if (log.runId === undefined) await this.toolContext.checkpoints.beginRun(run.id);
    return this.#contextFor(run, undefined, model && clientFor({ ...this.#state, model }));
  }

  async toolDefinitions(): Promise<ToolDefinition[]> {
    const context = this.#contextFor(new Run());
    const discovered = await Promise.all(context.inherited.map((each) => each.discoverTools?.(context) ?? []));
    const all = [...discovered.flat().map((spec) => ({ ...spec, offered: false })), ...definitionsOf(context)];
    const names = new Map(all.map((each) => [each.name, each]));
    return [...names.values()].sort((a, b) => Number(a.name.startsWith('mcp_')) - Number(b.name.startsWith('mcp_')));
  }

  async warmUp(run: Run): Promise<void> {
    const context = this.#contextFor(run);
    toolsFor(context);
    await Promise.all([this.#client.warmUp(), ...context.inherited.map((each) => each.warmUp?.())]);
    if (this.#state.log.history.messages.length === 0) return;
    await this.#client.lookUpWindow();
    reportUsage(context);
  }

  /** Readies the session for a run that may write to its log and change its files. */
  async begin(run: Run, { [EXTENSION]: extension, verify, restriction }: RunOptions = {}): Promise<RunContext> {
    const { log, root, grants } = this.#state;
    this.extensions.verify.checksByRun.set(run, verify);
    if (restriction) run.restrictions.push(restriction);
    await log.begin(root);
    this.#endFallback();
    await Promise.all([log.closeOpenCalls(), grants.load(), this.toolContext.checkpoints.beginRun(run.id)]);
    return this.#contextFor(run, extension);
  }

  async reopen(run: Run): Promise<RunContext> {
    await Promise.all([this.#state.grants.load(), this.toolContext.checkpoints.beginRun(run.id)]);
    return this.#contextFor(run);
  }

  async compact(run: Run, focus?: string): Promise<boolean> {
    await this.#state.log.closeOpenCalls();
    return summarise(this.#contextFor(run), 0, 'manual', focus);
  }

  async close(): Promise<void> {
    const { tasks, ...others } = this.extensions;
    processesOf(this.toolContext).isClosing = true;
    await tasks.close();
    await Promise.all(
      Object.entries<Extension>(others).map(([name, each]) => each.close?.().catch(swallow(`close ${name}`))),
    );
    await closeToolContext(this.toolContext);
    pruneSavedOutput(this.toolContext.boundary.outputFolder);
  }

  #endFallback(): void {
    const { model, effort, emit } = this.#state;
    if (this.#client.chosen !== model || !this.#client.restore()) return;
    emit('model_changed', { model: model.ref, effort, reason: 'A new prompt goes to the chosen model.' });
    emit('notice', { level: 'info', message: `Switching back to ${model.ref}.` });
  }

  #contextFor(run: Run, extension?: Extension, client?: FallbackClient): RunContext {
    const state = this.#state;
    if (this.#client.chosen !== state.model) this.#client = clientFor(state);
    const { extensions } = this;
    const { options } = state;
    return createContext({
      state,
      run,
      client: client ?? this.#client,
      toolContext: this.toolContext,
      system: systemPromptOf(options),
      offersTools: hasPart(options, 'tools'),
      compaction: options.autoCompact !== false &&
        hasPart(options, 'compact') && { afterChars: options.harness?.compactAfterChars },
      inherited: Object.values(extensions),
      extension,
      lastHook: extensions.verify.completion,
      startChild: async (parent, child) => (await import('./child-run.ts')).runChild(state, parent, child),
    });
  }
}

const clientFor = ({ model, config, options }: SdkState) => new FallbackClient(model, config, options.maxContextTokens);
