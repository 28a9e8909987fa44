import type { Integer } from '../../base/integer.ts';
import { type Check, choice, count, duration, fields, flag, whole } from '../../base/validate.ts';
import { LANES } from '../../protocol/tool-info.ts';

export interface LaneHandler {
  /** `internal` runs a call here, `hybrid` also announces it, and `external` waits for the host's result. */
  mode: 'internal' | 'hybrid' | 'external';
  /** In place of the queue's. */
  timeoutMs?: Integer;
}

export interface QueueConfig {
  /** How many of a lane's calls may be under way at once: by default 2, 4, 2 and 1. */
  controlConcurrency?: Integer;
  queryConcurrency?: Integer;
  executeConcurrency?: Integer;
  generateConcurrency?: Integer;
  /** For one attempt. By default an external call has 60 s, and one that runs here has no limit. */
  timeoutMs?: Integer;
  /** How often a call that changes nothing is tried again after a timeout. Once by default. */
  maxRetries?: Integer;
  /** `false` lists no dead letters. */
  enableDlq?: boolean;
  /** How many of the newest are listed. 1,000 by default. */
  dlqMaxSize?: Integer;
  /** `queue_alert` comes when this many calls wait in one lane. 16 by default. */
  alertDepth?: Integer;
  laneHandlers?: { control?: LaneHandler; query?: LaneHandler; execute?: LaneHandler; generate?: LaneHandler };
}

export interface ExternalResult {
  success: boolean;
  /** Text goes to the model as it is, and any other value as JSON. */
  result?: unknown;
  error?: string;
}

export interface QueueStats {
  /** Calls that wait for a place in their lane. */
  totalPending: Integer;
  /** Calls that have one, external ones too. */
  totalActive: Integer;
  externalPending: Integer;
}

export const checkLaneHandler = fields({ mode: choice(['internal', 'hybrid', 'external']), timeoutMs: duration }, [
  'mode',
]);

export const checkQueueConfig = fields({
  controlConcurrency: count,
  queryConcurrency: count,
  executeConcurrency: count,
  generateConcurrency: count,
  timeoutMs: duration,
  maxRetries: whole,
  enableDlq: flag,
  dlqMaxSize: count,
  alertDepth: count,
  laneHandlers: fields(Object.fromEntries(LANES.map((lane) => [lane, checkLaneHandler]))),
} satisfies Record<keyof QueueConfig, Check>);
