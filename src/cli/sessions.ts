import { logSwallowed, swallow } from '../runtime/base/logger.ts';
import type { Agent, Effort, ResumeOptions, Session, SessionOptions } from '../runtime/index.ts';
import { toStored } from '../runtime/protocol/index.ts';
import type { ChatSession } from '../tui/host.ts';
import { Choices } from './choices.ts';
import type { Flags } from './flags.ts';
import type { OtherSession } from './other-agents/sessions.ts';
import { SavedSessions } from './saved-sessions.ts';

const UNTRUSTED_STATE =
  "This session's saved mode and model are not restored, as a3s has no record of writing them for you.";

/** Opens the sessions of a workspace under one agent, for the chat and for `exec`. */
export class WorkspaceSessions {
  readonly agent: Agent;
  readonly choices: Choices;
  readonly saved: SavedSessions;
  readonly #flags: Flags;
  readonly #options: ResumeOptions;
  #written = '';

  constructor(agent: Agent, flags: Flags, options: SessionOptions, saved = new SavedSessions(agent.config, flags.cwd)) {
    const { mode, model, effort, sandbox, verifier, appendSystemPrompt: extra } = flags;
    const place = { workspace: saved.workspace, sessionStore: saved.store, projectKey: saved.projectKey };
    this.agent = agent;
    this.choices = new Choices(agent.config, flags);
    this.saved = saved;
    this.#flags = flags;
    this.#options = {
      mode,
      model,
      effort,
      sandbox,
      extra,
      verifierEnabled: verifier,
      fleet: 'flows',
      ...options,
      ...place,
    };
  }

  /** A new session with the model and effort that the user last chose. */
  async start(): Promise<ChatSession> {
    // What was chosen on this machine need not exist on a fleet's workers.
    if (this.#options.fleet === true) return this.create({});
    const [model, effort] = await Promise.all([this.choices.starting('model'), this.choices.starting('effort')]);
    const opened = this.create({ model: model.value, effort: effort.value as Effort | undefined });
    opened.warnings.push(...[model, effort].flatMap(({ warning }) => warning ?? []));
    return opened;
  }

  create(options: SessionOptions, theme?: string): ChatSession {
    return this.#track(this.agent.session(this.saved.workspace, { ...this.#options, ...options }), theme);
  }

  async resume(id: string | undefined): Promise<ChatSession> {
    const found = await this.saved.locate(id);
    if ('agent' in found) return this.#resumeCopy(found);
    const { sessionId } = found;
    const state = this.saved.readState(sessionId, this.#flags.trust);
    const session = await this.agent.resumeSession(sessionId, {
      ...this.#options,
      mode: this.#options.mode ?? state?.mode,
      model:
        state || this.#options.fleet === true
          ? this.#options.model
          : ((await this.choices.starting('model')).value ?? this.agent.models[0]),
    });
    return this.#track(session, state?.theme, state ? [] : [UNTRUSTED_STATE]);
  }

  /** Opens a session of another agent a second time, under this one. */
  async reopen(current: Session, changes: SessionOptions, theme?: string): Promise<ChatSession> {
    const options = { ...this.#optionsLike(current), ...changes, sessionId: current.id };
    if (!current.isSaved) return this.create(options, theme);
    return this.#track(await this.agent.resumeSession(current.id, options), theme);
  }

  async fork(original: Session, theme: string): Promise<ChatSession> {
    const copy = await this.agent.forkSession(original.id, this.#optionsLike(original));
    this.#saveState(copy, theme);
    return this.#track(copy, theme);
  }

  /** Opens a copy of the conversation of another folder's session. Its undo history stays behind. */
  async adopt(original: Session, from: SavedSessions, theme: string): Promise<ChatSession> {
    const options = this.#optionsLike(original);
    if (!original.isSaved) return this.create(options, theme);
    const { entries } = await from.read(original.id);
    const sessionId = crypto.randomUUID();
    await this.saved.store.append({ projectKey: this.saved.projectKey, sessionId }, entries.map(toStored));
    const copy = await this.agent.resumeSession(sessionId, options);
    this.#saveState(copy, theme);
    return this.#track(copy, theme);
  }

  async #resumeCopy(other: OtherSession): Promise<ChatSession> {
    // An unused session has the model and effort that the user last chose, and is never saved.
    const { session: unused, warnings } = await this.start();
    const options = this.#optionsLike(unused);
    await unused.close();
    const entries = JSON.stringify(await other.entries(), (_, value) =>
      typeof value === 'string' ? this.agent.redact(value) : value,
    );
    await this.saved.store.append(
      { projectKey: this.saved.projectKey, sessionId: unused.id },
      JSON.parse(entries).map(toStored),
    );
    const copy = await this.agent.resumeSession(unused.id, options);
    this.#saveState(copy, undefined);
    const note = `This is a copy of ${other.agent}'s session. The original stays as it is, and undo does not reach its changes.`;
    return this.#track(copy, undefined, [...warnings, note]);
  }

  #optionsLike({ settings: { model, effort, mode } }: Session): ResumeOptions {
    return { ...this.#options, model, effort, mode };
  }

  #track(session: Session, theme: string | undefined, warnings: string[] = []): ChatSession {
    const saveTheme = (name: string) => {
      opened.theme = name;
      this.#saveState(session, name);
      this.choices.rememberTheme(name);
    };
    const opened: ChatSession = { session, theme, saveTheme, warnings };
    session.subscribe(({ type }) => {
      // A command of the user's own also starts a session, and so does a run that no worker took.
      if (['agent_start', 'agent_mode_changed', 'tool_end', 'error'].includes(type))
        this.#saveState(session, opened.theme);
    });
    // A host that serves several sessions must not be ended to stop one. A background session lists itself.
    if (!this.#flags.cwd && !this.#flags.background) this.#list(session);
    return opened;
  }

  /** For `a3s ps`, from the first prompt on. */
  #list(session: Session): void {
    let loading: Promise<typeof import('../runtime/features/background/listing.ts') | undefined> | undefined;
    session.subscribe((event) => {
      if (event.type === 'agent_start')
        loading ??= import('../runtime/features/background/listing.ts').catch(swallow('load the list of sessions'));
      loading?.then((listing) => listing?.listOpenSession(session, this.agent.config.home, event));
    });
  }

  #saveState({ id, isSaved, settings: { mode } }: Session, theme: string | undefined): void {
    const state = JSON.stringify([id, mode, theme]);
    if (!isSaved || state === this.#written) return;
    try {
      this.saved.writeState(id, { mode, theme });
      this.#written = state;
    } catch (error) {
      // The log reports a disk that takes no writes. A resume without this file says so, and starts in default mode.
      logSwallowed("save the session's state", error);
    }
  }
}
