import type { ConfigEdit } from '../runtime/config/index.ts';
import type { Agent, ConfigProblem, Prompt, Session, SessionOptions, SessionSummary } from '../runtime/index.ts';

export interface ChatSession {
  session: Session;
  theme?: string;
  /** For this session and for new ones. */
  saveTheme(theme: string): void;
  warnings: string[];
  /** A run that another process paused, for the chat to go on with. */
  pausedRun?: string;
}

/** A session that is to go on without the terminal: with the prompt, or else with its last run. */
export interface Backgrounded {
  session: Session;
  prompt?: Prompt;
}

/** Another a3s, and the session that it is to go on with. */
export interface Restart {
  command: [program: string, ...args: string[]];
  session: Session;
}

export type ChoiceKind = 'model' | 'effort';

/** What the chat needs from the program that runs it. Whatever opens a session leaves the current one open. */
export interface ChatHost {
  /** `reload` replaces it. */
  agent: Agent;
  first: ChatSession;
  /** Submitted at the start, as if it had been typed. */
  firstPrompt?: string;
  /** Set before the chat quits, to have it go on there. */
  restart?: Restart;
  /** Set before the chat quits, likewise. */
  background?: Backgrounded;
  create(options: SessionOptions, theme: string): ChatSession;
  /** `id` may be the start of one. Gives `undefined` if it names the current session. */
  resume(id: string, current: Session): Promise<ChatSession | undefined>;
  fork(original: Session, theme: string): Promise<ChatSession>;
  /** Opens a copy of the conversation in another folder, whose sessions the host serves from then on. */
  moveTo(folder: string, original: Session, theme: string): Promise<ChatSession>;
  /** This workspace's sessions, newest first, more complete each time. */
  savedSessions(): AsyncIterable<SessionSummary[]>;
  /** Gives false, and writes nothing, if the file exists and may not be replaced. */
  exportSession(id: string, path: string, replace: boolean): Promise<boolean>;
  /** Keeps a choice for new sessions. Gives a remark if something outranks it in this folder. */
  remember(kind: ChoiceKind, value: string): string | undefined;

  /** The files need not exist. */
  configPaths(): { active: string; all: string[] };
  starterConfig: string;
  checkConfig(path: string, text: string): ConfigProblem | undefined;
  /** Opens the same session under the config as it now is. If that throws, nothing has changed. */
  reload(current: ChatSession, saved: ConfigEdit): Promise<ChatSession>;
}
