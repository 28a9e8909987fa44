import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  A3sError,
  type Agent,
  FileSessionStore,
  ifExists,
  type Mode,
  type Session,
  type SessionOptions,
  TrustStore,
  writeAtomically,
} from '../runtime/index.ts';
import type { Flags } from './flags.ts';

/** What the host, not the runtime, chose for a session. */
interface SavedState {
  version: 1;
  mode: Mode;
  theme?: string;
}

export interface OpenSession {
  session: Session;
  theme?: string;
  saveTheme(theme: string): void;
  warnings: string[];
}

/** The sessions saved in a workspace, shared by the chat and by `exec`. */
export class WorkspaceSessions {
  readonly #agent: Agent;
  readonly #workspace: string;
  readonly #folder: string;
  readonly #store: FileSessionStore;
  readonly #trust: TrustStore;
  readonly #flags: Flags;
  readonly #options: SessionOptions;

  constructor(agent: Agent, flags: Flags, options: SessionOptions) {
    const { mode, model, effort, sandbox, verifier } = flags;
    this.#agent = agent;
    this.#workspace = process.cwd();
    this.#folder = join(this.#workspace, '.a3s', 'tui');
    this.#store = new FileSessionStore(join(this.#folder, 'sessions', 'v1', 'sessions'));
    this.#trust = new TrustStore(agent.config.home);
    this.#flags = flags;
    this.#options = { mode, model, effort, sandbox, verifierEnabled: verifier, ...options };
  }

  create(options?: SessionOptions, theme?: string): OpenSession {
    const session = this.#agent.session(this.#workspace, { ...this.#options, ...options, sessionStore: this.#store });
    return this.#track(session, theme, []);
  }

  /** `id` may be any unambiguous start of an id; without one, the newest session is meant. */
  async resume(id: string | undefined): Promise<OpenSession> {
    const sessionId = await this.#find(id);
    const path = this.#statePath(sessionId);
    const text = ifExists(() => statSync(path))?.isFile() ? readFileSync(path, 'utf8') : undefined;
    // A repository can ship these files. Only what a3s wrote for this user may pick the mode or the model.
    const believed = this.#flags.trust || (text !== undefined && this.#trust.has(trustKey(sessionId), text));
    const saved: Partial<SavedState> = believed && text ? JSON.parse(text) : {};
    const session = await this.#agent.resumeSession(sessionId, {
      ...this.#options,
      mode: this.#options.mode ?? saved.mode,
      model: this.#options.model ?? (believed ? undefined : this.#agent.models[0]),
      workspace: this.#workspace,
      sessionStore: this.#store,
    });
    const warning =
      "This session's saved mode and model are not restored, as a3s has no record of writing them for you.";
    return this.#track(session, saved.theme, believed ? [] : [warning]);
  }

  async #find(id: string | undefined): Promise<string> {
    const saved = (await this.#store.listSessions(''))
      .sort((a, b) => b.mtime - a.mtime)
      .map(({ sessionId }) => sessionId);
    const wanted = id === undefined || id === 'last' ? saved[0] : id;
    const matches = saved.filter((each) => each === wanted || (wanted && each.startsWith(wanted.toLowerCase())));
    if (matches.length === 1) return matches[0] as string;
    if (saved.length === 0) {
      throw new A3sError(
        'SESSION_NOT_FOUND',
        `There is no saved session in ${this.#workspace}.`,
        'Start one with `a3s code`.',
      );
    }
    const problem = matches.length > 1 ? `Several sessions start with ${id}.` : `There is no session ${id} here.`;
    throw new A3sError(
      'SESSION_NOT_FOUND',
      problem,
      `The newest are:\n${(matches.length ? matches : saved).slice(0, 5).join('\n')}`,
    );
  }

  #track(session: Session, initialTheme: string | undefined, warnings: string[]): OpenSession {
    let [theme, written] = [initialTheme, ''];
    const save = () => {
      const text = `${JSON.stringify({ version: 1, mode: session.settings.mode, theme } satisfies SavedState)}\n`;
      if (!session.isSaved || text === written) return;
      try {
        this.#writeState(session.id, text);
        written = text;
      } catch {
        // The log reports a disk that takes no writes. A resume without this file says so, and starts in default mode.
      }
    };
    session.subscribe(({ type }) => {
      if (type === 'agent_start' || type === 'agent_mode_changed') save();
    });
    const saveTheme = (name: string) => {
      theme = name;
      save();
    };
    return { session, theme, saveTheme, warnings };
  }

  #writeState(sessionId: string, text: string): void {
    mkdirSync(join(this.#folder, 'session-state', 'v1'), { recursive: true, mode: 0o700 });
    const ignoreFile = join(this.#folder, '.gitignore');
    if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, '*\n', { flag: 'wx', mode: 0o600 });
    writeAtomically(this.#statePath(sessionId), text, { mode: 0o600, flush: false });
    this.#trust.add(trustKey(sessionId), text);
  }

  #statePath(sessionId: string): string {
    return join(this.#folder, 'session-state', 'v1', `${sessionId}.json`);
  }
}

/** By id and not by path, so that a workspace can be moved. */
const trustKey = (sessionId: string): string => `session:${sessionId}`;
