/** All that a3s's own clients may import: the SDK, and the parts that they share with it. The package does not export these. */

export type { Line as FleetLine, Mailbox } from './backends/fleet/mailbox.ts';
export { requireSharedStore } from './backends/fleet/placement.ts';
export type * from './backends/fleet/protocol.ts';
export { type Deferred, deferred, unlessAborted } from './base/async/deferred.ts';
export { Mutex } from './base/async/mutex.ts';
export { MAX_TIMER_MS } from './base/async/timeout.ts';
export { ifExists, systemCode } from './base/errors.ts';
export { digestOf, writeAtomically } from './base/fs/bytes.ts';
export { contains, displayPath, realLocation } from './base/fs/paths.ts';
export { expandPath, type Home, locateHome } from './base/home.ts';
export { debug, logSwallowed, swallow } from './base/logger.ts';
export { findProgram } from './base/process/programs.ts';
export { cut, escapeRegExp, firstLine, plural, slashCommand } from './base/strings.ts';
export { isObject, unknownKey } from './base/validate.ts';
export { readDocument } from './config/document.ts';
export { type ConfigEdit, carryTrust } from './config/edits.ts';
export { configOf, locateConfig, parseConfig } from './config/load.ts';
export type { PermissionFlags } from './config/permission-flags.ts';
export { AclCall, type AclTree, maskedSettings, printAcl, publicAddress } from './config/print.ts';
export { snakeCase } from './config/readers.ts';
export { LIMIT_KEYS } from './config/schema.ts';
export { Secrets } from './config/secrets.ts';
export { TrustStore } from './config/trust.ts';
export type { UntrustedFile } from './config/untrusted.ts';
export type { FlowLibrary } from './features/flows/library.ts';
export type { Approval, Goal, Loop, Progress, Proposal } from './features/goals/index.ts';
export type { McpServers } from './features/mcp/servers.ts';
export type { Viewer } from './features/research/viewer.ts';
export type { Asset } from './features/skills/scan.ts';
export type { UseStatus } from './features/use/capabilities.ts';
export { useHostPath } from './features/use/host-path.ts';
export * from './index.ts';
export { flagsFor, splitGrant } from './permissions/rules/grant-flags.ts';
export { textIn } from './protocol/content.ts';
export { DEFAULT_EFFORT, EFFORT_LIMITS } from './protocol/effort.ts';
export { cappedMode } from './protocol/modes.ts';
export { MAX_IMAGES, MAX_PROMPT_BYTES } from './protocol/prompt.ts';
export { type Api, KNOWN_PROVIDERS, localServers } from './providers/models/providers.ts';
export { availableModels, type Model, resolveModel, SETUP_HELP } from './providers/models/resolve.ts';
export type { FileSnapshot } from './workspace/edit/change.ts';
export { decodeText } from './workspace/edit/encoding.ts';
export type { Line } from './workspace/edit/splice.ts';

/** Asks a model's server for its model list, which costs no tokens, and gives the HTTP status. */
export const pingModel: typeof import('./providers/discover.ts').pingModel = async (model, env) =>
  (await import('./providers/discover.ts')).pingModel(model, env);

/** Lists and serves research reports. */
export const loadViewer = () => import('./features/research/viewer.ts');

/** Starts a sandbox and ends it again. Gives the reason if commands cannot be sandboxed here. */
export const sandboxProblem: typeof import('./sandbox/shell/probe.ts').probeSandbox = async (config, workspace) =>
  (await import('./sandbox/shell/probe.ts')).probeSandbox(config, workspace);

/** Signing in to A3S OS. */
export const loadOsLogin = () => import('./features/login/os-sign-in.ts');

export const loadUpdater = () => import('./features/update/index.ts');
export const loadFleet = () => import('./backends/fleet/index.ts');
export type Fleet = Awaited<ReturnType<typeof loadFleet>>;

export const loadFlows = () => import('./features/flows/library.ts');

/** What the file tools read and write with, for an editor that must be as exact as they are. */
export async function loadFileKit() {
  const { snapshot, commit } = await import('./workspace/edit/change.ts');
  const { splitLines, joinLines } = await import('./workspace/edit/splice.ts');
  return { snapshot, commit, splitLines, joinLines };
}
export type FileKit = Awaited<ReturnType<typeof loadFileKit>>;

export const loadGoals = () => import('./features/goals/index.ts');

/** The configured MCP servers, outside any session. None is started yet. */
export const openMcpServers: typeof import('./features/mcp/servers.ts').openMcpServers = async (config, workspace) =>
  (await import('./features/mcp/servers.ts')).openMcpServers(config, workspace);
export { mirrorFolder } from './backends/stores/mirrored.ts';
export { readSmallFile } from './base/fs/files.ts';
