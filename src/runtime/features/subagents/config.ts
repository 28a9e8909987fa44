import { block, count, flag, number, type Shape } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

export const PLANNING_MODES = ['auto', 'enabled', 'disabled'] as const;
export type PlanningMode = (typeof PLANNING_MODES)[number];

const keys = {
  autoParallel: flag,
  autoDelegation: block({
    enabled: flag,
    autoParallel: flag,
    allowManualDelegation: flag,
    minConfidence: number('a number from 0 to 1', (value) => value >= 0 && value <= 1),
    maxTasks: count,
  }),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  translateRule: (rule) => (/^(Task|Agent)\(general-purpose\)$/i.test(rule) ? 'task(general)' : undefined),
  trust: ({ autoDelegation }) => [[920, 'change', [autoDelegation && 'when work goes to subagents']]],
};
