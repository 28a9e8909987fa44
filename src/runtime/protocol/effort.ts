export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max', 'ultracode'] as const;
export type Effort = (typeof EFFORTS)[number];

/** An effort as providers name it. */
type ApiEffort = Exclude<Effort, 'ultracode'>;

export const DEFAULT_EFFORT: Effort = 'high';

interface EffortLimits {
  thinkingBudget: number;
  maxToolRounds: number;
  maxContinuationTurns: number;
  maxParallelTasks: number;
}

const row = (thinkingBudget: number, maxToolRounds: number, width: number): EffortLimits => ({
  thinkingBudget,
  maxToolRounds,
  maxContinuationTurns: width,
  maxParallelTasks: width,
});

export const EFFORT_LIMITS: Record<Effort, EffortLimits> = {
  low: row(2048, 240, 4),
  medium: row(8192, 800, 8),
  high: row(16_384, 1200, 12),
  xhigh: row(32_768, 1800, 16),
  max: row(65_536, 2400, 24),
  ultracode: row(65_536, 3200, 32),
};

/** The highest level up to `effort` that the server has not refused. `refused` holds `effort:<level>` marks. */
export function apiEffort(effort: Effort, refused: ReadonlySet<string>): ApiEffort | undefined {
  return EFFORTS.slice(0, EFFORTS.indexOf(effort) + 1)
    .filter((level) => level !== 'ultracode')
    .findLast((level) => !refused.has(`effort:${level}`));
}
