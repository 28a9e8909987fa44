import { realpathSync, statSync } from 'node:fs';
import { HostEnv } from '../agent/log/host-env.ts';
import { SessionLog } from '../agent/log/log.ts';
import { Permit } from '../agent/scheduler/permit.ts';
import { Scheduler, type TaskSchedulerStats } from '../agent/scheduler/scheduler.ts';
import { cannotCross, fleetModel, placementOf, requireSharedStore } from '../backends/fleet/placement.ts';
import { folderFor } from '../backends/s3/backend.ts';
import { type ConfiguredStore, openStore } from '../backends/stores/configured.ts';
import { MemorySessionStore } from '../backends/stores/memory.ts';
import { A3sError, ifExists } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { swallow } from '../base/logger.ts';
import { anyObject, choice, fields, identifier, text } from '../base/validate.ts';
import type { Config } from '../config/load.ts';
import { Secrets, secretValuesIn } from '../config/secrets.ts';
import { pinBinding } from '../features/cognitive/binding.ts';
import type { McpServerSettings } from '../features/mcp/config.ts';
import type { McpStatus } from '../features/mcp/server.ts';
import { SharedMcp } from '../features/mcp/shared.ts';
import type { TelemetrySettings } from '../features/telemetry/config.ts';
import { DEFAULT_EFFORT, EFFORTS } from '../protocol/effort.ts';
import { labelsFor } from '../protocol/labels.ts';
import { pinProjection } from '../protocol/projection.ts';
import type { ModelListing } from '../providers/discover.ts';
import type { CustomModel } from '../providers/models/custom.ts';
import { SIGN_IN } from '../providers/models/gateway.ts';
import { availableModels, customModel, type Model, resolveModel, SETUP_HELP } from '../providers/models/resolve.ts';
import { Additions } from './additions.ts';
import { configFrom, configWith, withLabels, withMemoryStore, withTelemetry } from './config.ts';
import { checkMcpServer, checkName, PART_CHECKS } from './option-checks.ts';
import { checkResumeOptions, checkSessionOptions, type ResumeOptions, type SessionOptions } from './options.ts';
import { Session } from './session.ts';

export interface AgentOptions {
  env?: Environment;
  /** In place of the config's block. `{}` turns traces off. */
  telemetry?: TelemetrySettings;
  /** Your own model, for the sessions that name no other. With it, no config is needed. */
  modelClient?: CustomModel;
  /** Each is started once, in the current folder, for all of the agent's sessions. */
  mcpServers?: Record<string, McpServerSettings>;
}

const checkAgentOptions = fields({
  env: anyObject,
  telemetry: anyObject,
  modelClient: PART_CHECKS.modelClient,
  mcpServers: PART_CHECKS.mcpServers,
});

/** A configuration, and the sessions that run under it. */
export class Agent {
  readonly config: Config;
  /** The models that can be named, the default first. */
  readonly models: string[];
  readonly #secrets: Secrets;
  readonly #sessions = new Set<Session>();
  readonly #scheduler: Scheduler;
  readonly #custom: Model | undefined;
  readonly #mcp: SharedMcp;
  #shared: ConfiguredStore | undefined;

  private constructor(config: Config, models: string[], { modelClient, mcpServers }: AgentOptions) {
    const custom = modelClient && customModel(modelClient);
    this.config = config;
    this.models = custom ? [custom.ref, ...models] : models;
    this.#custom = custom;
    this.#secrets = new Secrets(config);
    this.#mcp = new SharedMcp(config, this.#secrets, mcpServers);
    this.#scheduler = new Scheduler(config.settings.taskScheduler);
  }

  /**
   * `source` is ACL text, the path of an `.acl` file, or a discovered `Config`. Without one, config is
   * discovered from the current folder. If it names no model and no key is set, local servers are asked.
   */
  static async create(source?: string | Config, options: AgentOptions = {}): Promise<Agent> {
    checkAgentOptions(options, 'options');
    const { env = process.env, telemetry, modelClient } = options;
    const config = withTelemetry(await configFrom(source, env), telemetry);
    const models = availableModels(config);
    if (modelClient) return new Agent(config, models, options);
    const local = models.length === 0 && (await (await import('../providers/discover.ts')).discoverLocalModel(config));
    return new Agent(config, local ? [local] : models, options);
  }

  get defaultModel(): string {
    const [first] = this.models;
    if (first) return first;
    throw new A3sError('MODEL_NOT_CONFIGURED', 'No model is set up.', this.config.settings.os ? SIGN_IN : SETUP_HELP);
  }

  session(workspace: string, options: SessionOptions = {}): Session {
    text(workspace, 'The workspace');
    checkSessionOptions(options, 'options');
    if (options.effectIsolation)
      throw new A3sError('INVALID_ARGUMENT', 'effectIsolation has to wait for a worktree.', 'Use sessionAsync.');
    const place = options.sessionStore ? options : { ...options, ...this.#fleetStore(workspace, options) };
    return this.#start(options.worktree ?? workspace, this.#logFor(options.sessionId, place), options);
  }

  /** `session`, with its errors as a rejection. Only this can make the worktree of `effectIsolation`. */
  async sessionAsync(workspace: string, options?: SessionOptions): Promise<Session> {
    if (!options?.effectIsolation) return this.session(workspace, options);
    text(workspace, 'The workspace');
    checkSessionOptions(options, 'options');
    return (await import('./isolation.ts')).isolate(this.config, workspace, options, (path) =>
      this.session(path, { ...options, effectIsolation: undefined }),
    );
  }

  /** Opens a stored session with its model, credential source and effort. The mode is the host's to choose. */
  async resumeSession(sessionId: string, options: ResumeOptions): Promise<Session> {
    identifier(sessionId, 'The session id');
    checkResumeOptions(options, 'options');
    const log = this.#logFor(sessionId, options);
    try {
      await log.open();
      log.labels = labelsFor(options, log.history.header?.labels);
      await log.closeOpenCalls(options.abandonsLastRun ? 'all' : 'begun');
      const stored = log.history.workspace ?? '';
      const workspace = options.effectIsolation
        ? (await import('./isolation.ts')).isolatedWorkspace(this.config, stored)
        : (options.workspace ?? stored);
      return this.#start(workspace, log, options);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  /** Opens a copy of a stored session, with its undo history. `options.sessionId` names the copy. */
  async forkSession(sessionId: string, options: ResumeOptions): Promise<Session> {
    identifier(sessionId, 'The session id');
    checkResumeOptions(options, 'options');
    const { sessionStore, projectKey = '', sessionId: copyId = new HostEnv().newId() } = options;
    const { copySession, deleteSession } = await import('./on-demand.ts');
    await copySession(sessionStore, { projectKey, sessionId }, copyId, this.config.home);
    return this.resumeSession(copyId, options).catch(async (error) => {
      await deleteSession(sessionStore, { projectKey, sessionId: copyId }, this.config.env).catch(
        swallow('delete a failed fork'),
      );
      throw error;
    });
  }

  /** Asks each provider and local server for its models. `onListing` hears of each answer as it comes. */
  async discoverModels(onListing?: (listing: ModelListing) => void): Promise<ModelListing[]> {
    return (await import('../providers/discover.ts')).discoverModels(this.config, onListing);
  }

  /** Removes the model keys from text that a host is about to store or show. */
  redact(text: string): string {
    return this.#secrets.redact(text);
  }

  /** The ids of the sessions that are open. */
  listSessions(): string[] {
    return [...this.#sessions].map(({ id }) => id);
  }

  /** Starts a server for all sessions, open ones too. Resolves once it is up or has failed. */
  async addMcpServer(name: string, settings: McpServerSettings): Promise<McpStatus> {
    checkName(name, "The server's name");
    checkMcpServer(settings, 'settings');
    return this.#mcp.add(name, settings);
  }

  async removeMcpServer(name: string): Promise<void> {
    await (await this.#mcp.servers()).remove(name);
  }

  /** Of the servers that all sessions share. */
  async mcpStatus(): Promise<McpStatus[]> {
    return (await this.#mcp.servers()).all.map(({ status }) => status);
  }

  taskSchedulerStats(): TaskSchedulerStats {
    return this.#scheduler.stats;
  }

  async closeSession(sessionId: string): Promise<boolean> {
    const named = [...this.#sessions].filter(({ id }) => id === sessionId);
    await Promise.all(named.map((session) => session.close()));
    return named.length > 0;
  }

  async close(): Promise<void> {
    this.#scheduler.isClosed = true;
    const closing = [...this.#sessions].map((session) => session.close());
    // One that cannot save is reported only once all have ended.
    await Promise.allSettled(closing);
    await Promise.all([this.#mcp.close(), this.#shared?.close()]);
    await Promise.all(closing);
  }

  /** Workers find a session only in the configured store. */
  #fleetStore(workspace: string, options: SessionOptions): SessionOptions {
    if (placementOf(this.config, options) === 'nothing') return {};
    requireSharedStore(this.config);
    const opened = openStore(this.config, workspace);
    this.#shared ??= opened;
    return { sessionStore: this.#shared.sessionStore, projectKey: options.projectKey ?? opened.projectKey };
  }

  #logFor(sessionId: string | undefined, options: SessionOptions): SessionLog {
    const { sessionStore = new MemorySessionStore(), projectKey = '' } = options;
    const env = new HostEnv(options.hostEnv);
    return new SessionLog(sessionStore, { projectKey, sessionId: sessionId ?? env.newId() }, this.#secrets, env);
  }

  #start(given: string, log: SessionLog, chosen: SessionOptions): Session {
    log.labels ??= labelsFor(chosen);
    const options = log.labels ? { ...chosen, ...log.labels } : chosen;
    if (this.#scheduler.isClosed) throw new A3sError('SESSION_CLOSED', 'The agent is closed.', 'Create another.');
    const workspace = folderFor(given, options, this.config.home);
    if (!ifExists(() => statSync(workspace))?.isDirectory()) {
      throw new A3sError('INVALID_ARGUMENT', `The workspace ${workspace} is not a folder.`);
    }
    const base = options.offline ? { ...this.config, offline: true } : this.config;
    const config = withLabels(withMemoryStore(configWith(base, options), options), options);
    if (options.commandEnv) this.#secrets.learn(secretValuesIn(options.commandEnv));
    log.projection = pinProjection(options.toolResultTransformPolicy, log.history.header);
    log.pins = pinBinding(options.cognitiveContext, log.history.header);
    const effort = options.effort ?? log.history.choice?.effort ?? config.settings.effort ?? DEFAULT_EFFORT;
    choice(EFFORTS)(effort, "The session's effort");
    const fleet = placementOf(config, options);
    if (fleet === 'all' && this.#custom && !options.model) throw cannotCross("The agent's modelClient");
    if (fleet === 'all' && this.#mcp.isInUse) throw cannotCross("The agent's mcpServers");
    const setup = {
      sharedMcp: this.#mcp,
      config,
      options,
      additions: new Additions(options),
      log,
      root: realpathSync.native(workspace),
      secrets: this.#secrets,
      model: fleet === 'all' ? fleetModel(options.model ?? log.history.choice?.model) : this.#modelFor(log, options),
      effort,
      permit: new Permit(this.#scheduler, options.taskPriority),
      mode: options.mode ?? 'default',
      sandboxOff: options.sandbox === 'off',
    };
    const session: Session = new Session(setup, {
      modelNamed: (ref) => (fleet === 'all' ? fleetModel(ref) : this.#modelNamed(ref, config, options)),
      forget: () => this.#sessions.delete(session),
    });
    this.#sessions.add(session);
    return session;
  }

  #modelNamed(ref: string, config: Config, { modelClient }: SessionOptions): Model {
    const customs = [modelClient && customModel(modelClient), this.#custom];
    return customs.find((model) => model?.ref === ref) ?? resolveModel(config, ref);
  }

  #modelFor({ history: { choice } }: SessionLog, { model, modelClient }: SessionOptions): Model {
    if (modelClient && model) throw new A3sError('INVALID_ARGUMENT', 'Give either model or modelClient.');
    if (modelClient) return customModel(modelClient);
    if (this.#custom && (model ?? choice?.model ?? this.#custom.ref) === this.#custom.ref) return this.#custom;
    if (model || !choice) return resolveModel(this.config, model ?? this.defaultModel);
    try {
      return resolveModel(this.config, choice.model, choice.credentialSource);
    } catch (error) {
      // A conversation is never sent to another provider unasked.
      const message = `This session used ${choice.model}. ${A3sError.from(error).message}`;
      throw new A3sError('MODEL_NOT_CONFIGURED', message, 'Set that up again, or choose another with --model.');
    }
  }
}
