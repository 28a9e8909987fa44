import { swallow } from '../runtime/base/logger.ts';
import { type ConfigEdit, carryTrust } from '../runtime/config/index.ts';
import {
  Agent,
  type ConfigProblem,
  checkConfig,
  discoverConfig,
  type Session,
  type SessionOptions,
  type SessionSummary,
} from '../runtime/index.ts';
import { DEFAULT_EFFORT } from '../runtime/protocol/index.ts';
import type { Backgrounded, ChatHost, ChatSession, ChoiceKind, Restart } from '../tui/host.ts';
import { configPaths, discoveryFor, untrustedWarnings } from './configure.ts';
import type { Flags } from './flags.ts';
import { SavedSessions } from './saved-sessions.ts';
import { WorkspaceSessions } from './sessions.ts';
import { STARTER } from './starter.ts';

export const chatSessions = (agent: Agent, flags: Flags, saved?: SavedSessions): WorkspaceSessions =>
  new WorkspaceSessions(
    agent,
    flags,
    {
      confirmationPolicy: { enabled: true },
      offerChecks: true,
      withdrawUnanswered: true,
      commandDiffs: true,
      keepBackgroundTasks: true,
      abandonsLastRun: true,
    },
    saved,
  );

export class WorkspaceHost implements ChatHost {
  readonly first: ChatSession;
  readonly starterConfig = STARTER;
  firstPrompt?: string;
  restart?: Restart;
  background?: Backgrounded;
  readonly #flags: Flags;
  #sessions: WorkspaceSessions;

  constructor(sessions: WorkspaceSessions, first: ChatSession, flags: Flags) {
    this.#sessions = sessions;
    this.first = first;
    this.#flags = flags;
  }

  get agent(): Agent {
    return this.#sessions.agent;
  }

  create(options: SessionOptions, theme: string): ChatSession {
    return this.#sessions.create(options, theme);
  }

  async resume(id: string, current: Session): Promise<ChatSession | undefined> {
    const { sessionId } = await this.#sessions.saved.locate(id);
    return sessionId === current.id ? undefined : this.#sessions.resume(sessionId);
  }

  fork(original: Session, theme: string): Promise<ChatSession> {
    return this.#sessions.fork(original, theme);
  }

  async moveTo(folder: string, original: Session, theme: string): Promise<ChatSession> {
    const sessions = chatSessions(this.agent, this.#flags, new SavedSessions(this.agent.config, folder));
    const copy = await sessions.adopt(original, this.#sessions.saved, theme);
    this.#sessions = sessions;
    return copy;
  }

  savedSessions(): AsyncIterable<SessionSummary[]> {
    return this.#sessions.saved.summaries();
  }

  async exportSession(id: string, path: string, replace: boolean): Promise<boolean> {
    const { exportText, formatOf, writeExport } = await import('./export.ts');
    return writeExport(path, exportText(await this.#sessions.saved.read(id), formatOf(path)), replace);
  }

  remember(kind: ChoiceKind, value: string): string | undefined {
    return this.#sessions.choices.remember(kind, value);
  }

  configPaths(): { active: string; all: string[] } {
    const { active, own } = configPaths(this.#flags);
    return { active, all: [...new Set([active, own])] };
  }

  checkConfig(path: string, text: string): ConfigProblem | undefined {
    return checkConfig(path, text, this.agent.config.env);
  }

  async reload(current: ChatSession, saved: ConfigEdit): Promise<ChatSession> {
    const old = this.agent.config;
    const { project } = configPaths(this.#flags);
    if (project) carryTrust(old, project, saved, this.#flags.cwd);
    const config = await discoverConfig(discoveryFor(this.#flags));
    const sessions = chatSessions(await Agent.create(config), this.#flags, this.#sessions.saved);

    const { defaultModel, effort } = config.settings;
    const changes: SessionOptions = {};
    if (defaultModel && defaultModel !== old.settings.defaultModel) changes.model = defaultModel;
    if (effort !== old.settings.effort) changes.effort = effort ?? DEFAULT_EFFORT;
    const next = await sessions.reopen(current.session, changes, current.theme);
    // The log would learn of the change only with the next prompt. If it cannot be written now, it still will.
    await next.session.setEffort(next.session.settings.effort).catch(swallow('carry the effort over'));
    next.warnings.push(...untrustedWarnings(config));
    this.#sessions = sessions;
    return next;
  }
}
