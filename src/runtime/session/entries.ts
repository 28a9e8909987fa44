import type { Effort } from '../model/effort.ts';
import type { Message, Usage } from '../model/types.ts';
import type { RunFailure, Verification } from './events.ts';

/** The stored form of a session. Sessions that a release wrote must open in every later one. */
export const LOG_FORMAT = 1;

export interface ModelChoice {
  model: string;
  credentialSource: string;
  effort: Effort;
}

export type Rewrite =
  /** Hides the output of all tool results but those in the last `keep` messages. */
  | { kind: 'mask'; keep: number }
  /** Replaces all but the last `keep` messages, and standing context, by `summary`. */
  | { kind: 'summary'; keep: number; summary: string; usage: Usage; cost?: number }
  | { kind: 'drop_images' }
  | { kind: 'drop_reasoning' };

export type EntryBody =
  | { type: 'session'; format: number; workspace: string }
  | ({ type: 'settings' } & ModelChoice)
  /** `steer` is the id of the request that put a user's message into a running turn. */
  | { type: 'message'; message: Message; steer?: string }
  | ({ type: 'rewrite' } & Rewrite)
  | { type: 'run_end'; verification: Verification; error?: RunFailure };

export type Entry = EntryBody & { uuid: string; at: number; runId?: string };
