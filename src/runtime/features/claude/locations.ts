import { dirname, join } from 'node:path';
import { ancestors, contains } from '../../base/fs/paths.ts';
import type { Environment, Home } from '../../base/home.ts';
import { PLATFORM } from '../../base/platform.ts';
import type { Config } from '../../config/load.ts';
import { gitRoot } from '../../workspace/git/repository.ts';

/** Where Claude Code and Codex keep their files. None of them need exist. */

export interface SettingsLocation {
  path: string;
  scope: 'user' | 'project' | 'managed';
  /** What a rule's `/x` starts from. */
  base: string;
}

const MANAGED: Partial<Record<string, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

/** What an administrator sets for every user. */
export const managedFolder = (env: Environment): string =>
  env.A3S_CLAUDE_MANAGED_DIR || (MANAGED[PLATFORM] ?? '/etc/claude-code');

export const projectFolders = (workspace: string): string[] => [
  ...new Set([gitRoot(workspace) ?? workspace, workspace]),
];

/** The weakest first. */
export function settingsLocations(workspace: string, { home, env }: Config): SettingsLocation[] {
  const within = (folder: string) => ['settings.json', 'settings.local.json'].map((name) => join(folder, name));
  const own = within(home.claude);
  return [
    ...own.map((path) => ({ path, scope: 'user' as const, base: '.' })),
    ...projectFolders(workspace).flatMap((folder) =>
      within(join(folder, '.claude'))
        .filter((path) => !own.includes(path))
        .map((path) => ({ path, scope: 'project' as const, base: folder === workspace ? '.' : folder })),
    ),
    { path: join(managedFolder(env), 'managed-settings.json'), scope: 'managed', base: '.' },
  ];
}

/** Claude Code's state, with the MCP servers that `claude mcp add` saved. */
export const statePath = ({ home, env }: Config): string =>
  join(env.CLAUDE_CONFIG_DIR ? home.claude : home.user, '.claude.json');

export const pluginRegistry = (home: Home): string => join(home.claude, 'plugins', 'installed_plugins.json');
export const ownPlugins = (home: Home): string => join(home.a3s, 'plugins');

/** The folders above the project, the outermost first. */
export function foldersAbove(project: string): string[] {
  return ancestors(project)
    .filter((folder) => !contains(project, folder) && dirname(folder) !== folder)
    .reverse();
}

/** With none of these there is nothing to load. */
export const setupPaths = (workspace: string, config: Config): string[] => [
  ...settingsLocations(workspace, config).map(({ path }) => path),
  managedFolder(config.env),
  statePath(config),
  pluginRegistry(config.home),
  ownPlugins(config.home),
  ...codexGuardPaths(workspace, config.home),
];

export const codexGuardPaths = (workspace: string, home: Home): string[] =>
  [...new Set([home.codex, ...projectFolders(workspace).map((folder) => join(folder, '.codex'))])].flatMap((folder) =>
    ['hooks.json', 'rules'].map((name) => join(folder, name)),
  );

/** What is obeyed with no question of trust. The instructions among them can import any file. */
export const personalPaths = (config: Config): string[] => [
  ...['settings.json', 'settings.local.json', 'CLAUDE.md', 'rules'].map((name) => join(config.home.claude, name)),
  ...['AGENTS.md', 'AGENTS.override.md'].map((name) => join(config.home.codex, name)),
  managedFolder(config.env),
  statePath(config),
  pluginRegistry(config.home),
];
