import { anyObject, choice, fields, text } from '../base/validate.ts';
import { GRANT_SCOPES, type GrantScope } from '../permissions/rules/grants.ts';
import type { FileDiff } from '../protocol/file-diff.ts';

export interface CanUseToolContext {
  toolId: string;
  /** The subagent that asks, if one does. */
  agent?: string;
  /** Why it needs approval, where that is more than the mode. */
  reason?: string;
  diffs?: FileDiff[];
  /** The call would leave the workspace or the sandbox. */
  crossesBoundary: boolean;
  /** Aborted once the answer is no longer needed. */
  signal: AbortSignal;
}

export interface PermissionResult {
  behavior: 'allow' | 'deny';
  /** The model reads it with a denial. */
  message?: string;
  /** Arguments to run with instead. They are validated, and deny rules apply to them. */
  updatedInput?: Record<string, unknown>;
  /** Makes an approval last beyond this call. */
  scope?: GrantScope;
}

/** Answers each call that needs approval. A throw, or an answer of another shape, denies it. */
export type CanUseTool = (
  toolName: string,
  input: Record<string, unknown>,
  context: CanUseToolContext,
) => PermissionResult | Promise<PermissionResult>;

export const checkPermissionResult = fields(
  { behavior: choice(['allow', 'deny']), message: text, updatedInput: anyObject, scope: choice(GRANT_SCOPES) },
  ['behavior'],
);
