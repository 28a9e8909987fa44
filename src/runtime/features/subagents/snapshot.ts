import type { Usage } from '../../protocol/messages.ts';
import type { Task } from './tasks.ts';

export interface SubagentTask {
  /** The `task_id` of its events. */
  taskId: string;
  agent: string;
  description: string;
  status: 'running' | 'completed' | 'failed' | 'cancelled';
  background: boolean;
  /** What it is doing, while it runs. */
  activity?: string;
  /** Its answer, or why there is none, once it has ended. */
  output?: string;
  usage?: Usage;
  cost?: number;
}

export function snapshotOf({ id, agent, description, status, isBackground, wasStopped, result }: Task): SubagentTask {
  const common = { taskId: id, agent, description, background: isBackground };
  if (!result) return { ...common, status: 'running', activity: status };
  const { success, output, usage, cost } = result;
  const ending = success ? 'completed' : wasStopped ? 'cancelled' : 'failed';
  return { ...common, status: ending, output, usage: { ...usage }, cost };
}
