import { join } from 'node:path';
import type { OutputLimit } from '../agent/output/truncate.ts';
import type { ToolContext } from '../agent/tool.ts';
import { LocalWorkspace } from '../backends/local/workspace.ts';
import { BucketWorkspace } from '../backends/s3/workspace.ts';
import { TEMPORARY } from '../base/fs/bytes.ts';
import { outermost } from '../base/fs/paths.ts';
import { findProgram } from '../base/process/programs.ts';
import { introducedErrors } from '../features/lsp/after-edit.ts';
import { LanguageServers } from '../features/lsp/servers.ts';
import { guardCopies, isSiblingRecord } from '../features/worktrees/rules.ts';
import { Boundary } from '../permissions/boundary/boundary.ts';
import { checkPermission } from '../permissions/check.ts';
import type { PolicyContext } from '../permissions/policy/context.ts';
import { FilePolicy } from '../permissions/policy/file-policy.ts';
import { maskedVersions } from '../permissions/secrets/edit.ts';
import { kindOfName } from '../permissions/secrets/names.ts';
import { bytesFor } from '../protocol/content.ts';
import { MountPlanner } from '../sandbox/mounts/mount-plan.ts';
import { NetworkAccess } from '../sandbox/network/access.ts';
import { Shell } from '../sandbox/shell/shell.ts';
import { Checkpoints } from '../workspace/checkpoints/checkpoints.ts';
import { checkpointsFolder } from '../workspace/checkpoints/store/journal.ts';
import { Restorer } from '../workspace/checkpoints/undo/restorer.ts';
import { GitIndex } from '../workspace/git/git-index.ts';
import { WorkspaceWatcher } from '../workspace/watcher.ts';
import { policyOf } from './config.ts';
import type { SdkState } from './state.ts';

const MAX_RESULT_BYTES = 48 * 1024;
const MIN_RESULT_BYTES = 2 * 1024;
/** One result may take at most this share of a small window. */
const RESULT_SHARE = 0.2;

/** Wires together what a session's tools work with. Nothing is scanned or started until a tool needs it. */
export function createToolContext(state: SdkState, window: () => number, isWorktree = false): ToolContext {
  const { root, secrets, log, interactions, grants, emit } = state;
  const { config, keyFiles } = guardCopies(root, state.config, secrets.files);
  const boundary = new Boundary(root, log.sessionId, config, keyFiles, state, isWorktree);
  const { repository } = boundary;
  const index = new GitIndex(
    root,
    repository,
    config.env,
    () => findProgram('git', config.env, boundary.writable),
    (name) => kindOfName(name) !== undefined,
  );
  const files = new FilePolicy(state, config, boundary, grants, index);
  const unfollowed = new Set([
    ...[root, boundary.top].map((folder) => join(folder, '.a3s', 'tui')),
    ...boundary.hidden,
  ]);
  const watcher = new WorkspaceWatcher({
    roots: outermost([root, repository?.common ?? root]),
    repository,
    index,
    excludes: (path) => unfollowed.has(path) || TEMPORARY.test(path) || isSiblingRecord(path, boundary),
  });
  const onPort = (inside: number, outside: number) =>
    emit('port_published', { sandbox_port: inside, url: `http://127.0.0.1:${outside}` });
  const network = new NetworkAccess(state, files, {
    isPresent: () => interactions.approvesHosts && !state.options.confined,
    confirm: (request, ...rest) => interactions.confirm({ tool_id: `network-${log.env.newId()}`, ...request }, ...rest),
  });
  const shell = new Shell({
    network,
    config,
    boundary,
    secrets,
    mountPlanner: new MountPlanner(boundary, { watcher, files }),
    onPort,
    commandEnv: state.options.commandEnv,
    onSecretsMissed: (command, grants) => files.secrets.noteMissed(command, grants),
  });
  const checkpoints = new Checkpoints({
    root,
    watcher,
    repository,
    // A subagent's worktree is no part of what the session can undo.
    sessionId: log.name,
    folder: checkpointsFolder(config.home),
    ...config.settings.checkpoints,
    hasBackgroundWork: () => shell.hasBackgroundWork,
    watchWriters: (listener) => shell.watchWriters(listener),
    isSealed: (path) => shell.isSealed(path) || boundary.isOriginals(path),
  });
  checkpoints.onChanges((changes, source) => files.noteChanges(changes, source, shell.lastSandboxedCommand));
  watcher.onPath((path) => files.secrets.noteGitConfig(path));
  watcher.onEvent((path) => files.secrets.noteReplaced(path));
  const policy: PolicyContext = {
    root,
    state,
    config,
    files,
    grants,
    index,
    network,
    boundary,
    defaultDecision: () => policyOf(state.options).defaultDecision ?? 'allow',
    sandboxProblem: (confinement) => shell.sandboxProblem(confinement),
    succeeds: async (script) => (await (await shell.start(script, 'read', () => {})).finished) === 0,
    cover: (folder) => checkpoints.cover(folder),
    isCheckRun: async (part, folder) =>
      (await import('../features/verify/recognise.ts')).isCheckRun(part, state, folder),
  };

  const disk = { root, home: config.home, secrets, boundary, files, watcher, index, checkpoints };
  const local = new LocalWorkspace(disk, config.env);
  const { workspaceBackend } = state.options;

  return {
    ...disk,
    workspace: workspaceBackend ? new BucketWorkspace(workspaceBackend, disk, local) : local,
    shell,
    network,
    restorer: new Restorer({ checkpoints, root, repository, index, maskSecrets: maskedVersions }),
    afterEdit: introducedErrors,
    languages: new LanguageServers({ state, config, boundary, shell, watcher }),
    owner: state,
    checkPermission: (tool, access, narrower = state) => checkPermission(tool, access, { ...policy, state: narrower }),
    checkDirectPermission: async (access) =>
      (await import('../permissions/direct.ts')).checkDirectPermission(access, policy),
    seen: () => log.history.seen,
    askUser: (...question) => interactions.ask(...question),
    outputLimit: () => outputLimit(window(), boundary, state),
  };
}

/** A subagent works in the same sandbox and under the same checkpoints, with its own mode and its own knowledge of files. */
export function shareToolContext(toolContext: ToolContext, state: SdkState, window: () => number): ToolContext {
  return {
    ...toolContext,
    showsSecrets: false,
    owner: state,
    checkPermission: (tool, access) => toolContext.checkPermission(tool, access, state),
    seen: () => state.log.history.seen,
    outputLimit: () => outputLimit(window(), toolContext.boundary, state),
  };
}

export async function closeToolContext({ shell, checkpoints }: ToolContext): Promise<void> {
  await shell.close();
  await checkpoints.close();
}

const outputLimit = (window: number, { outputFolder }: Boundary, { log }: SdkState): OutputLimit => ({
  policy: log.projection,
  bytes: Math.max(
    log.projection?.maxOutputBytes ?? 0,
    MIN_RESULT_BYTES,
    Math.min(MAX_RESULT_BYTES, bytesFor(window * RESULT_SHARE)),
  ),
  folder: outputFolder,
});
