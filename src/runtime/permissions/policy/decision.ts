import type { A3sError } from '../../base/errors.ts';
import type { Confinement, Mode } from '../../protocol/modes.ts';
import { flagsFor } from '../rules/grant-flags.ts';
import type { PolicyContext } from './context.ts';

/** What a tool call would touch. Paths are real: symlinks are already followed. */
export type Access = NamedAccess | FileAccess | CommandAccess | CustomAccess;

/** `masked` says that the tool uses a secret file's masked form, and so needs no approval for the secret. */
type FileAccess = { kind: 'read' | 'write'; paths: string[]; masked?: boolean };

/** It touches nothing itself. `names` are the agents or skills that it uses, which a rule's pattern can pick out. */
type NamedAccess = {
  kind: 'none';
  names?: string[];
  /** Set for a custom tool, whose one name is its arguments as JSON. */
  changes?: boolean;
};

/** For a tool that brings its own policy. */
export interface CustomAccess {
  kind: 'custom';
  /** The files that it names. */
  files?: Partial<Record<'read' | 'write', string[]>>;
  /** It may change things outside the sandbox. */
  changes?: boolean;
  /** It is safe to run again after a crash. */
  onlyReads?: boolean;
  check(tool: string, context: PolicyContext): Promise<PermissionDecision>;
  /** Whether it goes beyond a restricted run's rules. By default, whether they deny one of its `files`. */
  exceeds?(rules: { only?: string[]; deny?: string[] }, tool: string, files: PolicyContext['files']): Promise<boolean>;
  /** Why not even the embedding program may make this call. */
  directRefusal?(context: PolicyContext): string | undefined;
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

/** One question in place of several. It can be answered for good only if each of them can. */
export const askingOnce = (asks: PermissionDecision[], ...notes: string[]): PermissionDecision => ({
  decision: 'ask',
  reason: [...asks.flatMap(({ reason }) => reason ?? []), ...notes].join(' ') || undefined,
  crossesBoundary: asks.some(({ crossesBoundary }) => crossesBoundary),
  grants: asks.every(({ grants }) => grants) ? asks.flatMap(({ grants = [] }) => grants) : undefined,
});
