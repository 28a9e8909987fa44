import type { Agent, Session, SessionSummary } from '../../runtime/index.ts';

export interface OpenedSession {
  agent: Agent;
  session: Session;
  warnings: string[];
  /** Ends the session, and whatever was opened for it. */
  close(): Promise<void>;
}

/** What the protocol needs from the program that serves it. Folders are real paths. */
export interface EditorHost {
  version: string;
  /** A new session, or the saved one of that id, under the config that applies in the folder. */
  open(folder: string, sessionId?: string): Promise<OpenedSession>;
  /** A slice of the folder's saved sessions, newest first. */
  saved(folder: string, start: number, end: number): Promise<SessionSummary[]>;
}
