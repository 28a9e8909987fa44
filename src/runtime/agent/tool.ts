import type { ZodMiniType } from 'zod/mini';
import { Deadline } from '../base/async/timeout.ts';
import type { Home } from '../base/home.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Boundary } from '../permissions/boundary/boundary.ts';
import type { Access, PermissionDecision, PolicyState } from '../permissions/policy/decision.ts';
import type { FilePolicy } from '../permissions/policy/file-policy.ts';
import { maskedSnapshot } from '../permissions/secrets/edit.ts';
import type { SecretFile } from '../permissions/secrets/files.ts';
import { textPart } from '../protocol/content.ts';
import type { FileDiff } from '../protocol/file-diff.ts';
import type { ToolCall, ToolDetails, ToolErrorKind, ToolResult } from '../protocol/messages.ts';
import type { Confinement } from '../protocol/modes.ts';
import type { ToolInfo } from '../protocol/tool-info.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { NetworkAccess } from '../sandbox/network/access.ts';
import type { Shell } from '../sandbox/shell/shell.ts';
import type { Checkpoints } from '../workspace/checkpoints/checkpoints.ts';
import type { Restorer } from '../workspace/checkpoints/undo/restorer.ts';
import type { Change, FileSnapshot } from '../workspace/edit/change.ts';
import type { GitIndex } from '../workspace/git/git-index.ts';
import type { WorkspaceWatcher } from '../workspace/watcher.ts';
import type { Located, Workspace } from '../workspace/workspace.ts';
import type { OutputLimit } from './output/truncate.ts';
import type { RunServices } from './services.ts';

/** What the tools of one session share. */
export interface ToolContext {
  root: string;
  home: Home;
  boundary: Boundary;
  files: FilePolicy;
  /** If its files are not on this machine, `root` is an empty placeholder. */
  workspace: Workspace;
  watcher: WorkspaceWatcher;
  index: GitIndex;
  checkpoints: Checkpoints;
  restorer: Restorer;
  /** A hook that runs once a tool has written a file. It gives the errors that the change introduced. */
  afterEdit(change: Change, toolContext: ToolContext, signal: AbortSignal): Promise<string[]>;
  secrets: Secrets;
  /** Set for the embedding program's own calls, which get a secret file as it is. */
  showsSecrets?: boolean;
  shell: Shell;
  network: NetworkAccess;
  /** The session or subagent whose calls these are. A tool that has state keeps it by this key. */
  owner: object;
  /** The digest of each file as the model last saw it. */
  seen(): ReadonlyMap<string, string>;
  /** `state` is a subagent's, where that is narrower than the session's. */
  checkPermission(tool: string, access: Access, state?: PolicyState): Promise<PermissionDecision>;
  /** For a call of the embedding program's own. */
  checkDirectPermission(access: Access): Promise<PermissionDecision>;
  outputLimit(): OutputLimit;
  /** Gives `undefined` if nobody is there to answer, or the user declines to. */
  askUser(question: string, options: string[], freeText: boolean, signal: AbortSignal): Promise<string | undefined>;
}

export interface Execution {
  /** The call's id. */
  id: string;
  context: RunServices;
  signal: AbortSignal;
  confinement: Confinement;
  /** A program takes the output apart, so it is not condensed. */
  isVerbatim?: boolean;
  /** Files that undo does not cover were saved for it, and stay saved only until the call ends. */
  holdsBackups?: boolean;
  /** Shows output while the call still runs. */
  progress(text: string): void;
}

/** A call that is understood but has touched nothing yet, so that its permission can be checked first. */
export interface Action {
  access: Access;
  /** It changes nothing, though its access does not show that. After a crash it runs again. */
  isRepeatable?: true;
  /** Checks that `parameters` cannot make. It throws as `prepare` would. */
  validate?(): Promise<void>;
  preview?(): Promise<FileDiff[]>;
  run(execution: Execution): Promise<ToolResult>;
}

/** a3s's own tools take their name, title and kind from their folder's `tool-info.ts`. */
export interface Tool<Args = never> extends Partial<ToolInfo> {
  name: string;
  description: string;
  parameters: ZodMiniType;
  /** The JSON Schema that models are sent, if it is not to be made from `parameters`. */
  schema?: Record<string, unknown>;
  /** Arguments that are obeyed, but not worth their bytes in every request. */
  unlisted?: string[];
  /** The schema that arguments are fitted to, for a tool that is not a3s's own. */
  foreignSchema?(): Record<string, unknown>;
  /** Rewrites other agents' forms that take more than a change of name. */
  adapt?(args: Record<string, unknown>): Record<string, unknown>;
  /** It uses nothing on this machine, so it is there even where the workspace rules out its name. */
  isRemote?: true;
  /** Asked once, when a conversation starts. A tool that cannot work is not offered. */
  canWork?(services: RunServices): boolean;
  /** The same for its arguments. */
  unusableArguments?(services: RunServices): string[];
  /** Whether the user has since set up what it needs, which is worth a change of the tool list. */
  isSetUp?(): boolean;
  /** Which models are told of it. Any model may call it. */
  offeredTo?(model: Model, services: RunServices): boolean;
  /** The tool that arguments of another shape are meant for. */
  standsFor?(args: Record<string, unknown>): Tool | undefined;
  prepare(args: Args, toolContext: ToolContext, call: Pick<Invocation, 'args' | 'byModel'>): Action;
}

/** `byModel` marks a call whose numbers mean what models mean by them, and whose result is read, not parsed. */
export type Invocation = ToolCall & { byModel?: true };

export function defineTool<Args>(tool: Tool<Args> & { parameters: ZodMiniType<Args> }): Tool {
  return tool;
}

export function textResult(text: string, details?: ToolDetails, error?: ToolErrorKind): ToolResult {
  return { content: [textPart(text)], details, error };
}

/** For a call whose result a program takes apart, and no model reads. */
export function unbounded<Services extends RunServices>(services: Services): Services {
  const { toolContext } = services;
  const outputLimit = () => ({ bytes: 64 * 1024 * 1024, rows: 100_000, folder: toolContext.outputLimit().folder });
  return services.derive({ toolContext: { ...toolContext, outputLimit } });
}

/** Stops a call after `ms`. Its result then says so, after the end of what it had printed. */
export async function withinTime(
  ms: number | undefined,
  note: string,
  stop: AbortSignal,
  run: (signal: AbortSignal) => Promise<ToolResult>,
): Promise<ToolResult> {
  if (ms === undefined) return run(stop);
  const deadline = new Deadline(ms, stop);
  const isLate = () => deadline.hasExpired && !stop.aborted;
  const result = await run(deadline.signal)
    .catch((error) => (isLate() ? textResult(note, undefined, 'timeout') : Promise.reject(error)))
    .finally(() => deadline.clear());
  if (!isLate() || !result.error) return result;
  const { preview, exitCode } = result.details ?? {};
  return textResult([preview || [], note].flat().join('\n'), { preview, exitCode, summary: 'timed out' }, 'timeout');
}

export const locate = (given: string, { workspace }: Pick<ToolContext, 'workspace'>, isNew?: boolean): Located =>
  workspace.locate(given, isNew);

/** The file at a path, if it holds secrets and the tools are to use its masked form. */
export function maskedFile(path: string, toolContext: ToolContext): SecretFile | undefined {
  if (toolContext.showsSecrets) return undefined;
  const { secrets } = toolContext.files;
  return secrets.masked(path) ?? secrets.withCopies(path);
}

export async function snapshotOf(target: Located, toolContext: ToolContext): Promise<FileSnapshot> {
  const real = await toolContext.workspace.snapshot(target);
  const file = maskedFile(target.path, toolContext);
  return file ? maskedSnapshot(real, file) : real;
}
