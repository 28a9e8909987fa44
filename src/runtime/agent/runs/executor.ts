import type { Run } from '../run.ts';
import type { SessionState } from '../state.ts';
import type { Job } from './execute-run.ts';

/** Where a session's prompts run: in this process, or somewhere that shares its log. */
export interface RunExecutor {
  /** However that goes, the last event is `agent_end` or `error`. `onRecorded` is called once the run is in the log. */
  execute(run: Run, job: Job, onRecorded: () => void): Promise<void>;
  /** Logs the model and effort. An executor that has the last word on them logs what it really uses. */
  saveChoice?(state: SessionState): Promise<void>;
}
