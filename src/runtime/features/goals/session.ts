import type { SessionHandle } from '../../agent/session-handle.ts';
import type { Config } from '../../config/load.ts';
import type { Tasks } from '../subagents/tasks.ts';
import type { Verify } from '../verify/verify.ts';

export interface GoalNeeds {
  config: Config;
  tasks: Tasks;
  verify: Verify;
}

/** A session that a goal or a loop drives. */
export type GoalSession = SessionHandle<GoalNeeds>;
