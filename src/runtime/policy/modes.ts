export const MODES = ['default', 'plan', 'auto'] as const;
export type Mode = (typeof MODES)[number];

/** Where a command runs: in a sandbox that can only read, in one that can write the workspace, or in none. */
export type Confinement = 'read' | 'write' | 'none';
