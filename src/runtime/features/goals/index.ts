export type { Proposal } from './acceptance.ts';
export { continueUntilFinished, MAX_CONTINUATIONS } from './continuations.ts';
export { type Approval, Goal } from './goal.ts';
export { auditLoop } from './loops/audit.ts';
export { Loop } from './loops/loop.ts';
export { initLoop, PATTERNS } from './loops/patterns.ts';
export { runLoopOnce } from './run-loop.ts';
export { SettingsOverride } from './settings-override.ts';
export type { Progress } from './supervisor.ts';
