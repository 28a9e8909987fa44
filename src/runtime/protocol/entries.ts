import type { Effort } from './effort.ts';
import type {
  AppliedControl,
  ConfirmationRequest,
  EventPayloads,
  EventType,
  RunFailure,
  Verification,
} from './events.ts';
import type { Labels } from './labels.ts';
import type { Message, Part, ToolCall, ToolResult, Usage } from './messages.ts';
import type { Projection } from './projection.ts';

/** The stored form of a session. Sessions that a release wrote must open in every later one. */
export const LOG_FORMAT = 1;

export interface ModelChoice {
  model: string;
  credentialSource: string;
  effort: Effort;
}

/**
 * A `mask` spares these tools' results: answers and instructions still hold, however old they are.
 * This is part of the log's format, since a stored session must replay the same whichever tools exist now.
 */
export const NEVER_MASKED = /^(ask_user|skill)$/i;

export type Rewrite =
  /** Hides the output of all tool results but those in the last `keep` messages. */
  | { kind: 'mask'; keep: number }
  /** Replaces all but the last `keep` messages, and standing context, by `summary`. */
  | { kind: 'summary'; keep: number; summary: string; usage: Usage; cost?: number }
  | { kind: 'drop_images' }
  | { kind: 'drop_reasoning' };

/** A call that the user made. Its message holds a preface for the model, and then the result. */
export type UserCall = Pick<ToolCall, 'id' | 'name' | 'args'> & Omit<ToolResult, 'content'>;

/** What a host asked for under a run id of its own: a prompt, or the rest of an earlier run. */
export interface RunStart {
  input?: { content: Part[]; files?: string[] };
  recovers?: string;
}

export type Answered = { type: 'answered'; tool_id: string; approved: boolean; reason?: string; timedOut?: true };

export type LoggedEvent = { [Type in EventType]: { type: Type; payload: EventPayloads[Type] } }[EventType];

export type EntryBody =
  | {
      type: 'session';
      format: number;
      workspace: string;
      projection?: Projection;
      pins?: Record<string, unknown>;
      labels?: Labels;
    }
  | ({ type: 'settings' } & ModelChoice)
  /** The user's name for the session. The last one counts. */
  | { type: 'title'; title: string }
  /** `steer` is the id of the request that put a user's message into a running turn. */
  | {
      type: 'message';
      message: Message;
      steer?: string;
      /** With `steer`: where it joined. */
      control?: Omit<AppliedControl, 'request_id'>;
      /** On a reply: none of its calls changes anything before its `call_start` is saved. Early logs lack both. */
      marksStarts?: true;
      /** On the first reply: the tools and arguments that the conversation is never offered. */
      omittedTools?: string[];
      call?: UserCall;
      recalled?: EventPayloads['memory_recalled'][];
    }
  | ({ type: 'rewrite' } & Rewrite)
  /** A model call that left no message, such as the verifier's. */
  | { type: 'spent'; usage: Usage; cost?: number; taskId?: string }
  /** The conversation goes on from the entry `head`. What was cut stays stored, so that this can be undone. */
  | { type: 'rewind'; head: string }
  /** Any other run begins with its prompt. */
  | ({ type: 'run_start' } & RunStart)
  | { type: 'asked'; request: ConfirmationRequest }
  | Answered
  | { type: 'call_start'; id: string }
  /** An event that is kept. With `defers`, that call's result is to come from elsewhere, so a restart leaves it open. */
  | { type: 'event'; event: LoggedEvent; defers?: string }
  | { type: 'run_end'; verification: Verification; error?: RunFailure; interruptedBy?: AppliedControl };

/** `aside`: of a run on a history that the host gave, which is no part of the conversation. */
export type Entry = EntryBody & { uuid: string; at: number; runId?: string; aside?: true };

export const opensRun = (entry: Entry): boolean =>
  entry.type === 'run_start' ||
  (entry.type === 'message' && entry.message.role === 'user' && !entry.message.origin && !entry.steer);

/** The entries that the conversation now consists of. */
export function currentLine(all: Entry[]): Entry[] {
  const entries = all.filter(({ aside }) => !aside);
  if (!entries.some(({ type }) => type === 'rewind')) return entries;
  const byId = new Map(entries.map((entry) => [entry.uuid, entry]));
  const parents = new Map<Entry, Entry | undefined>();
  let head: Entry | undefined;
  for (const entry of entries) {
    if (entry.type !== 'rewind') parents.set(entry, head);
    head = entry.type === 'rewind' ? (byId.get(entry.head) ?? head) : entry;
  }
  const line = new Set<Entry>();
  for (let entry = head; entry && !line.has(entry); entry = parents.get(entry)) line.add(entry);
  return [...line].reverse();
}
