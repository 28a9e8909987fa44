/** In the order that Shift+Tab goes through them. */
export const MODES = ['default', 'plan', 'accept', 'auto'] as const;
export type Mode = (typeof MODES)[number];

/** Whether all that stays in the workspace and the sandbox runs unasked. */
export const runsUnasked = (mode: Mode): boolean => mode === 'accept' || mode === 'auto';

/** Accept ranks with default: whoever answers default's questions can choose it with one answer. */
const RANKS: Record<Mode, number> = { plan: 0, default: 1, accept: 1, auto: 2 };

/** `mode`, or `ceiling` if that allows less. */
export const cappedMode = (mode: Mode, ceiling: Mode): Mode => (RANKS[mode] <= RANKS[ceiling] ? mode : ceiling);

/** Where a command runs: in a sandbox that can only read, in one that can write the workspace, or in none. */
export type Confinement = 'read' | 'write' | 'none';

/** For a command of the host's own, about which nobody is asked. */
export const confinementFor = ({ mode, sandboxOff }: { mode: Mode; sandboxOff: boolean }): Confinement =>
  sandboxOff ? 'none' : mode === 'plan' ? 'read' : 'write';
