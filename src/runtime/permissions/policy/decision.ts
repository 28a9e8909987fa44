import type { A3sError } from '../../base/errors.ts';
import type { Confinement, Mode } from '../../protocol/modes.ts';
import { flagsFor } from '../rules/grant-flags.ts';

/** What a tool call would touch. Paths are real: links are already followed. */
export type Access = NamedAccess | FileAccess | CommandAccess | WebAccess | McpAccess;

/** `masked` says that the tool uses a secret file's masked form, and so needs no approval for the secret. */
type FileAccess = { kind: 'read' | 'write'; paths: string[]; masked?: boolean };

/** It touches nothing itself. `names` are the agents or skills that it uses, which a rule's pattern can pick out. */
type NamedAccess = {
  kind: 'none';
  names?: string[];
  /** Set for a custom tool, whose one name is its arguments as JSON. */
  changes?: boolean;
};

/** A search has no `url`. A download also writes the file `saveTo`. */
export type WebAccess = { kind: 'web'; url?: string; saveTo?: string };

export interface McpAccess {
  kind: 'mcp';
  server: string;
  /** `mcp__server__tool` as the user would spell it, before it was made fit for a model. */
  fullName: string;
  /** Its argument of that name. A host that is denied to `web_fetch` is denied to a browser too. */
  url?: string;
  /** What the server declares. One that declares nothing may `change` anything. */
  risk: 'closed-read' | 'open-read' | 'change';
  /** The files that its arguments name, if the server says which those are. */
  files?: Record<'read' | 'write', string[]>;
}

export type CommandAccess =
  /** `workdir` is the real folder that the command starts in, if that is not the workspace root. */
  | { kind: 'shell'; command: string; unsandboxed: boolean; background?: boolean; workdir?: string }
  /** Input for a running command, which can make it do anything that its confinement allows. */
  | { kind: 'input'; command: string; confinement: Confinement };

export interface PermissionDecision {
  decision: 'allow' | 'ask' | 'deny';
  reason?: string;
  /** The call leaves the workspace or the sandbox, which accept mode never covers. */
  crossesBoundary?: boolean;
  confinement?: Confinement;
  /** What an approval for the session or the project would grant. Absent if it can only be for once. */
  grants?: string[];
  /** Grants that hold while an approved call runs, though it is approved only once. */
  opens?: string[];
  /** Set when the lack of a sandbox is why a call is denied. */
  problem?: A3sError;
}

export interface PolicyState {
  mode: Mode;
  sandboxOff: boolean;
}

export const PLAN_DENIAL: PermissionDecision = {
  decision: 'deny',
  reason: 'Plan mode is read-only. Describe the change instead.',
};

export const denial = (rule: { text: string }): PermissionDecision => ({
  decision: 'deny',
  reason: `The rule ${rule.text} denies this.`,
});

/** Auto mode never asks: what would need asking is refused. */
export function asking({ mode }: PolicyState, reason: string, rest?: Partial<PermissionDecision>): PermissionDecision {
  if (mode !== 'auto') return { decision: 'ask', reason, ...rest };
  const flags = flagsFor(rest?.grants);
  const way = flags ? `allow it with ${flags}, or approve it in accept mode` : 'approve it in accept mode';
  return { decision: 'deny', reason: `${reason} Auto mode cannot ask for that. The user can ${way}.` };
}
