import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { scriptsIn } from '../../config/scripts.ts';
import type { ConfigSection } from '../../config/section.ts';
import { personalPaths, projectFolders, setupPaths, statePath } from './locations.ts';
import type { Setup } from './types.ts';

declare module '../../config/load.ts' {
  interface Config {
    /** What is in force of a Claude Code set-up, if there is one. */
    claude?: Setup;
  }
}

export const section: ConfigSection = {
  async discover(workspace, config) {
    if (!setupPaths(workspace, config).some((path) => existsSync(path))) return [];
    return (await import('./setup.ts')).applySetup(workspace, config);
  },
  guardedPaths(config, root) {
    const { claude, home } = config;
    const hooks = claude?.hooks ?? [];
    // A script there often loads its neighbours.
    const folders = hooks.length > 0 ? projectFolders(root).map((folder) => join(folder, '.claude', 'hooks')) : [];
    return [
      // The home is hidden, but a symlink in it may lead to the workspace, as with a repository of dotfiles.
      ...personalPaths(config).filter((path) => existsSync(path)),
      ...(claude?.pluginFiles ?? []),
      ...folders.filter((folder) => existsSync(folder)),
      ...hooks.flatMap(({ command, args = [], variables }) =>
        command ? scriptsIn([command, ...args].join(' '), root, home, variables) : [],
      ),
    ];
  },
  placeholders: (config) => [
    { path: config.home.claude },
    { path: config.home.codex },
    { path: statePath(config), content: '{}\n' },
  ],
  // The usual folders are hidden as credentials are.
  hiddenPaths: (config) => [
    ...(config.env.CLAUDE_CONFIG_DIR ? [config.home.claude, statePath(config)] : []),
    ...(config.env.CODEX_HOME ? [config.home.codex] : []),
  ],
};
