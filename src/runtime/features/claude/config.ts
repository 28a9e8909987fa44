import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ConfigSection } from '../../config/section.ts';
import { scriptsIn } from '../hooks/config.ts';
import { projectFolders, setupPaths, statePath } from './locations.ts';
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
  guardedPaths({ claude, home }, root) {
    const hooks = claude?.hooks ?? [];
    // A script there often loads its neighbours.
    const folders = hooks.length > 0 ? projectFolders(root).map((folder) => join(folder, '.claude', 'hooks')) : [];
    return [
      ...folders.filter((folder) => existsSync(folder)),
      ...hooks.flatMap(({ command, args = [], variables }) =>
        command ? scriptsIn([command, ...args].join(' '), root, home, variables) : [],
      ),
    ];
  },
  // The usual folders are hidden as credentials are.
  hiddenPaths: (config) => [
    ...(config.env.CLAUDE_CONFIG_DIR ? [config.home.claude, statePath(config)] : []),
    ...(config.env.CODEX_HOME ? [config.home.codex] : []),
  ],
};
