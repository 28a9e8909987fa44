// Which suites cannot run off Linux, and why. A suite that needs a program says so itself, with `describeWith`.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './digest.mjs';

const words = (text) => text.trim().split(/\s+/);

/** Each is the start of a path under test/. */
export const LINUX_ONLY = {
  '/proc': words(`
    bridge/protocol cli/exec cli/background cli/attempts use/domains tui/undo tui/proof
    runtime/attribution runtime/undo runtime/proof runtime/revert runtime/attempts`),
  'namespaces and mounts': words(
    'cli/auth cli/session-mirror hosts/acp-network runtime/network runtime/policy secrets/other-routes',
  ),
  'GNU sed and coreutils': words(`
    cli/review hosts/acp-buffers runtime/commit runtime/git-filters runtime/worktrees tui/prompt tui/screens`),
  "conda-forge's and Debian's programs": ['real/'],
};

/** The other suites run commands in a sandbox, or make their files with Unix programs, modes and symlinks. */
export const RUN_ON_WINDOWS = words(`
  cli/portable knowledge/text knowledge/unused
  runtime/cloned-config runtime/command-registry runtime/config runtime/endings runtime/fallback runtime/first-copy
  runtime/markup runtime/merge runtime/properties runtime/quotes runtime/rules runtime/session runtime/tool-info
  runtime/tree-events runtime/trusted-scripts
  sdk/can-use-tool sdk/control sdk/events sdk/sessions secrets/mask tools/nul
  use/documents use/documents-properties web/fetch web/guard web/pages web/search`);

export const allSuites = () =>
  readdirSync(join(root, 'test'), { recursive: true }).flatMap(
    (path) => /^(.*)\.test\.js$/.exec(path.replaceAll('\\', '/'))?.[1] ?? [],
  );

/** The suites that a platform skips, by what it lacks for them. */
export function skippedOn(platform) {
  if (platform === 'linux') return {};
  const suites = allSuites();
  if (platform === 'win32')
    return { 'a sandbox, Unix programs and file modes': suites.filter((suite) => !RUN_ON_WINDOWS.includes(suite)) };
  const startingWith = (starts) => suites.filter((suite) => starts.some((start) => suite.startsWith(start)));
  return Object.fromEntries(Object.entries(LINUX_ONLY).map(([lack, starts]) => [lack, startingWith(starts)]));
}

/** What programs on Windows cannot do without. */
export const windowsVariables = () =>
  Object.fromEntries(['SYSTEMROOT', 'COMSPEC', 'PATHEXT', 'PROGRAMFILES'].map((name) => [name, process.env[name]]));
