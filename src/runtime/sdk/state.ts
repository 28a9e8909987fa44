import type { SessionState } from '../agent/state.ts';
import type { SharedMcp } from '../features/mcp/shared.ts';
import type { Additions } from './additions.ts';
import type { SessionOptions } from './options.ts';

/** A session's state, with what only the wiring sees. */
export interface SdkState extends SessionState {
  readonly options: SessionOptions;
  readonly additions: Additions;
  /** Aborted as soon as the session starts to close. */
  readonly closed: AbortSignal;
  readonly sharedMcp: SharedMcp;
}
