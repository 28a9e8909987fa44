import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { contains, statOrNothing, tryRealLocation } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';
import { sectionsOf } from '../../config/section.ts';
import { hooksFolder, otherWorktrees, type Repository } from '../../workspace/git/repository.ts';

const CREDENTIALS =
  `.ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .pgpass .git-credentials .password-store
  .cargo/credentials.toml .config/gcloud .config/gh .config/git/credentials .local/share/keyrings .local/share/opencode
  .claude .claude.json .codex .gemini .pi .bash_history .zsh_history Library/Keychains Library/Cookies
  .zsh_sessions .bash_sessions _netrc AppData/Roaming/gcloud AppData/Roaming/gnupg AppData/Roaming/Microsoft/Credentials`.split(
    /\s+/,
  );

/** What runs at the user's next login. It matters when the workspace is the home folder. */
export const STARTUP =
  `.bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .zlogout
  .xprofile .xinitrc .xsessionrc .pam_environment .gitconfig .config .local/bin Library/LaunchAgents`.split(/\s+/);
const AGENT_SETTINGS = ['.a3s', '.claude/settings.json', '.claude/settings.local.json', '.mcp.json'];
const GIT_CONTROLS = ['config', 'config.worktree', 'hooks', 'commondir', 'gitdir', 'objects/info/alternates'];

export const real = (paths: string[]): string[] => [...new Set(paths.flatMap(tryRealLocation))];

const within = (folder: string, names: string[]): string[] => names.map((name) => join(folder, name));

/** Someone who opens one of these folders as the workspace means to work in it. */
const notAround = (root: string, paths: string[]): string[] => real(paths).filter((path) => !contains(path, root));

export function guardedPaths(config: Config, root: string, top: string, repository?: Repository): string[] {
  const { home, files } = config;
  const gitFolders = repository ? [repository.own, repository.common] : [];
  return notAround(root, [
    ...[root, top].flatMap((folder) => within(folder, AGENT_SETTINGS)),
    ...gitFolders.flatMap((folder) => within(folder, GIT_CONTROLS)),
    // In a worktree `.git` is a file that says where the repository is.
    ...(repository && repository.own !== join(top, '.git') ? [join(top, '.git')] : []),
    ...(repository ? [...hooksFolder(root, repository), ...otherWorktrees(repository)] : []),
    ...within(home.user, STARTUP),
    ...files.map(({ path }) => path),
    ...sectionsOf(config).flatMap((section) => section.guardedPaths?.(config, root) ?? []),
  ]);
}

export function makePlaceholders(config: Config, writable: string[]): void {
  for (const { path, content } of sectionsOf(config).flatMap((section) => section.placeholders?.(config) ?? [])) {
    const [place] = real([path]);
    if (!place || !writable.some((folder) => contains(folder, place)) || statOrNothing(place)) continue;
    mkdirSync(content ? dirname(place) : place, { recursive: true, mode: 0o700 });
    if (content) writeFileSync(place, content, { mode: 0o600, flag: 'wx' });
  }
}

export const credentialPaths = ({ home }: Config, root: string): string[] =>
  notAround(root, within(home.user, CREDENTIALS));

export function deniedPaths(config: Config, root: string, keyFiles: string[]): string[] {
  const { home } = config;
  return notAround(root, [
    home.a3s,
    home.state,
    home.cache,
    join(root, '.a3s', 'tui'),
    ...keyFiles,
    ...sectionsOf(config).flatMap((section) => section.hiddenPaths?.(config, root) ?? []),
    ...deniedPlaces(config).filter((path) => !contains(root, path)),
  ]);
}

/** The places that deny rules name outright. In the workspace the sandbox follows patterns too. */
function deniedPlaces({ settings, home }: Config): string[] {
  return (settings.permissions?.deny ?? []).flatMap((rule) => {
    const [, path] = /^read\((~?\/[^*]+?)(\/\*\*)?\)$/i.exec(rule) ?? [];
    return path ? expandPath(path, '/', home) : [];
  });
}
