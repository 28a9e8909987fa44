import type { Emit } from '../../protocol/events.ts';
import type { PlanStep } from '../../protocol/messages.ts';

/** A new version of the plan, and the steps that it starts and ends. A step is known by its text, and its id is its position. */
export function emitPlanChange(before: PlanStep[], tasks: PlanStep[], emit: Emit): void {
  emit('task_updated', { tasks });
  const earlier = new Map(before.map(({ step, status }) => [step, status]));
  for (const [n, { step, status }] of tasks.entries()) {
    if (status === earlier.get(step)) continue;
    const step_id = String(n + 1);
    if (status === 'in_progress') emit('step_start', { step_id, description: step });
    if (status === 'completed') emit('step_end', { step_id, description: step, status });
  }
}
