import type { A3sError } from '../../base/errors.ts';
import type { ShellPart } from '../../base/shell-syntax/parse.ts';
import type { Config } from '../../config/load.ts';
import type { Confinement } from '../../protocol/modes.ts';
import type { GitIndex } from '../../workspace/git/git-index.ts';
import type { Boundary } from '../boundary/boundary.ts';
import type { Grants } from '../rules/grants.ts';
import type { PermissionDecision, PolicyState } from './decision.ts';
import type { FilePolicy } from './file-policy.ts';

/** Grants that a command is known to need, and how to put that to the user. */
export interface Needs {
  grants: string[];
  reason: string;
}

export interface NetworkPolicy {
  /** Grants that the user turned down. They are offered again only after a command has failed for want of them. */
  declined: ReadonlySet<string>;
  canAsk(): boolean;
  needsOf(command: string, parts: ShellPart[], cwd: string): Promise<Needs | undefined>;
}

/** What a permission decision may consult. */
export interface PolicyContext {
  root: string;
  state: PolicyState;
  config: Config;
  boundary: Boundary;
  files: FilePolicy;
  grants: Grants;
  network: NetworkPolicy;
  index: GitIndex;
  /** For a call that no rule matches. */
  defaultDecision(): PermissionDecision['decision'];
  sandboxProblem(confinement: Confinement): Promise<A3sError | undefined>;
  /** Runs a script in the read-only sandbox. */
  succeeds(script: string): Promise<boolean>;
  /** Extends undo to a folder outside the workspace. */
  cover(folder: string): Promise<void>;
  /** Whether a simple command, run in `folder`, is one of the project's checks. */
  isCheckRun?(part: ShellPart, folder: string): Promise<boolean>;
}
