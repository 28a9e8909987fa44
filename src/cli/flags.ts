import type { PermissionFlags } from '../runtime/config/index.ts';
import type { Effort, Mode } from '../runtime/index.ts';

/** The options that every command takes. */
export interface Flags extends PermissionFlags {
  config?: string;
  /** The workspace, for a host that serves several. No flag sets it. */
  cwd?: string;
  output: 'human' | 'json' | 'jsonl';
  color?: 'auto' | 'always' | 'never';
  quiet?: boolean;
  verbose?: boolean;
  debug?: boolean;
  nonInteractive?: boolean;
  mode?: Mode;
  model?: string;
  effort?: Effort;
  sandbox?: 'on' | 'off';
  appendSystemPrompt?: string;
  /** `true` if no name was given. */
  worktree?: string | true;
  verifier?: boolean;
  trust?: boolean;
  offline?: boolean;
  /** Of the commands that can use a fleet. */
  local?: boolean;
  /** Of `exec`: it outlives the terminal, and waits for approvals. */
  background?: boolean;
}

export interface ResumeFlags {
  continue?: boolean;
  /** `true` if no id was given. */
  resume?: string | true;
}
