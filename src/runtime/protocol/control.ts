import type { Integer } from '../base/integer.ts';

export const MAX_WAITING_STEERS = 64;

export const REFUSALS = {
  NO_ACTIVE_RUN: 'No run is under way.',
  RUN_MISMATCH: 'Another run is under way.',
  STALE_TURN: 'The run has moved on. Take a new runControlSnapshot().',
  DEADLINE_EXCEEDED: 'The deadline passed before the request could be applied.',
  QUEUE_FULL: `${MAX_WAITING_STEERS} messages already wait for the next model call.`,
  DUPLICATE_REQUEST: 'This request id was used for something else.',
  HOOK_DENIED: 'A hook refused the request.',
};

export type ControlErrorCode = keyof typeof REFUSALS;

/** The answer to `steer` or `interrupt`. Its state moves on as the run takes the request up. */
export interface ControlReceipt {
  request_id: string;
  session_id: string;
  run_id?: string;
  operation: 'steer' | 'interrupt';
  state: 'accepted' | 'applied' | 'settled' | 'rejected';
  /** Counts the requests that this session has accepted since it was opened. 0 if this one was not. */
  sequence: Integer;
  turn_id?: string;
  turn_revision: Integer;
  accepted_at_ms?: Integer;
  applied_at_ms?: Integer;
  error?: { code: ControlErrorCode; message: string };
}
