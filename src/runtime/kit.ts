/** All that a3s's own clients may import: the SDK, and the parts that they share with it. The package does not export these. */

export { isObject, unknownKey } from './checks.ts';
export { readDocument } from './config/document.ts';
export { type ConfigEdit, carryTrust } from './config/edits.ts';
export { configOf, locateConfig, parseConfig } from './config/load.ts';
export type { PermissionFlags } from './config/permission-flags.ts';
export { AclCall, type AclTree, maskedSettings, printAcl, publicAddress } from './config/print.ts';
export { snakeCase } from './config/readers.ts';
export { LIMIT_KEYS } from './config/schema.ts';
export type { UntrustedFile } from './config/wishes.ts';
export { type Deferred, deferred, unlessAborted } from './deferred.ts';
export { ifExists, systemCode } from './errors.ts';
export type { Asset } from './extensions/assets/scan.ts';
export type { Line as FleetLine, Mailbox } from './fleet/mailbox.ts';
export { requireSharedStore } from './fleet/placement.ts';
export type * from './fleet/protocol.ts';
export type { Approval, Goal, Loop, Progress, Proposal } from './goals/index.ts';
export { expandPath, type Home, locateHome } from './home.ts';
export * from './index.ts';
export type { McpServers } from './mcp/servers.ts';
export { textIn } from './model/content.ts';
export { DEFAULT_EFFORT, EFFORT_LIMITS } from './model/effort.ts';
export { type Api, KNOWN_PROVIDERS, localServers } from './model/providers.ts';
export { availableModels, type Model, resolveModel, SETUP_HELP } from './model/resolve.ts';
export { flagsFor, splitGrant } from './policy/grant-flags.ts';
export { cappedMode } from './policy/modes.ts';
export { Secrets } from './policy/secrets.ts';
export { TrustStore } from './policy/trust.ts';
export type { Viewer } from './research/viewer.ts';
export { Serial } from './serial.ts';
export { MAX_IMAGES, MAX_PROMPT_BYTES } from './session/prompt.ts';
export { findProgram } from './shell/programs.ts';
export type { UseStatus } from './use/capabilities.ts';
export { useHostPath } from './use/host-path.ts';
export { MAX_TIMER_MS } from './within.ts';
export { cut, escapeRegExp, firstLine, plural, slashCommand } from './words.ts';
export type { FlowLibrary } from './workflow/library.ts';
export { digestOf, writeAtomically } from './workspace/bytes.ts';
export type { Snapshot } from './workspace/change.ts';
export { decodeText } from './workspace/encoding.ts';
export { contains, displayPath, realLocation } from './workspace/paths.ts';
export type { Line } from './workspace/splice.ts';

/** Asks a model's server for its model list, which costs no tokens, and gives the HTTP status. */
export const pingModel: typeof import('./model/discover.ts').pingModel = async (model, env) =>
  (await import('./model/discover.ts')).pingModel(model, env);

/** Lists and serves research reports. */
export const loadViewer = () => import('./research/viewer.ts');

/** Starts a sandbox and ends it again. Gives the reason if commands cannot be sandboxed here. */
export const sandboxProblem: typeof import('./shell/probe.ts').probeSandbox = async (config, workspace) =>
  (await import('./shell/probe.ts')).probeSandbox(config, workspace);

/** Signing in to A3S OS. */
export const loadOsLogin = () => import('./login/os-sign-in.ts');

export const loadUpdater = () => import('./update/index.ts');
export const loadFleet = () => import('./fleet/index.ts');
export type Fleet = Awaited<ReturnType<typeof loadFleet>>;

export const loadFlows = () => import('./workflow/library.ts');

/** What the file tools read and write with, for an editor that must be as exact as they are. */
export async function loadFileKit() {
  const { snapshot, commit } = await import('./workspace/change.ts');
  const { splitLines, joinLines } = await import('./workspace/splice.ts');
  return { snapshot, commit, splitLines, joinLines };
}
export type FileKit = Awaited<ReturnType<typeof loadFileKit>>;

export const loadGoals = () => import('./goals/index.ts');

/** The configured MCP servers, outside any session. None is started yet. */
export const openMcpServers: typeof import('./mcp/servers.ts').openMcpServers = async (config, workspace) =>
  (await import('./mcp/servers.ts')).openMcpServers(config, workspace);
export { mirrorFolder } from './store/mirrored.ts';
export { readSmallFile } from './workspace/files.ts';
