import type { Integer } from '../base/integer.ts';
import { anyObject, text } from '../base/validate.ts';
import { snakeCase } from '../config/readers.ts';
import type { ToolSpec } from '../protocol/messages.ts';

/** What a session's direct calls take. */

export type Args = Record<string, unknown>;

export interface ToolDefinition extends ToolSpec {
  /** Whether the model is told of it. */
  offered: boolean;
}

export interface GitRequest {
  command: 'status' | 'log' | 'branch' | 'checkout' | 'diff' | 'stash' | 'remote' | 'worktree';
  subcommand?: string;
  name?: string;
  ref?: string;
  base?: string;
  target?: string;
  path?: string;
  message?: string;
  force?: boolean;
  /** For a stash, with `remoteGit`. */
  includeUntracked?: boolean;
  limit?: Integer;
  cursor?: Integer;
}

export interface ProgramRequest {
  type?: 'script';
  source?: string;
  path?: string;
  inputs?: Args;
  allowedTools?: string[];
  limits?: { timeoutMs?: Integer; maxToolCalls?: Integer; maxOutputBytes?: Integer };
}

export interface TaskOrder {
  agent: string;
  prompt: string;
  description?: string;
  maxSteps?: Integer;
  outputSchema?: Args;
  background?: boolean;
  worktree?: boolean;
}

/** Gives the keys at the top the spelling that tools have. */
export function snakeKeys(given: object): Args {
  anyObject(given, 'The request');
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [snakeCase(key), value]));
}

export function checkCall(name: string, args: Args): void {
  text(name, "The tool's name");
  anyObject(args, 'The arguments');
}
