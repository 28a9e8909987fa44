import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { foldersDown } from '../../agent/context/instructions.ts';
import { contains } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';
import { gitRoot } from '../../workspace/git/repository.ts';

export type AssetKind = 'skill' | 'command' | 'agent' | 'mcp' | 'okf';

export interface Place {
  kind: AssetKind;
  folder: string;
  /** The repository brings it, so it may lead nowhere outside the project. */
  isProject: boolean;
  /** It holds plugins, each with a folder named for the kind. */
  isPlugins?: boolean;
  /** The folders at its top that hold no plugin in use. */
  skips?: string[];
  /** It was written for Claude Code. */
  isClaude?: boolean;
  /** Its assets also answer to `namespace:name`. */
  namespace?: string;
  /** The plugin that it is part of. `folder` may then be one file, or one skill. */
  pluginRoot?: string;
}

const FOLDERS: Record<AssetKind, string[]> = {
  command: ['.claude/commands', '.a3s/commands'],
  skill: ['skills', '.codex/skills', '.claude/skills', '.agents/skills', '.a3s/skills'],
  agent: ['.claude/agents', '.a3s/agents'],
  mcp: ['.a3s/mcps'],
  okf: ['okf'],
};

/** Where the user's own skills or agents are kept. */
export function ownFolder(kind: 'skill' | 'agent', { env, settings, home }: Config, root: string): string {
  const chosen = env[`A3S_${kind.toUpperCase()}_DIR`] || settings[`${kind}Dir`];
  return chosen ? expandPath(chosen, root, home) : join(home.a3s, `${kind}s`);
}

/** The weakest first: of two assets with one name, the later is used. `installed` are the places of plugins that are on. */
export function placesOf(config: Config, root: string, installed: Place[] = []): Place[] {
  const { home, settings } = config;
  const inHome = (name: string) => {
    const [first, ...rest] = name.split('/');
    return first === '.claude' || first === '.codex'
      ? join(home[first === '.claude' ? 'claude' : 'codex'], ...rest)
      : join(home.user, name);
  };
  // Where Claude Code records what is installed, its cache also holds plugins that are off or gone.
  const hasRegistry = existsSync(join(home.claude, 'plugins', 'installed_plugins.json'));
  const plugins = (['command', 'skill', 'agent'] as const).flatMap((kind) =>
    ['.codex', '.claude', '.agents'].map((name): Place => {
      const isClaude = name === '.claude';
      const skips = ['marketplaces', ...(isClaude && hasRegistry ? ['cache', 'data', 'repos'] : [])];
      return { kind, folder: inHome(`${name}/plugins`), isProject: false, isPlugins: true, isClaude, skips };
    }),
  );
  const prompts: Place = {
    kind: 'command',
    folder: join(home.codex, 'prompts'),
    isProject: false,
    namespace: 'prompts',
  };
  const projects = foldersDown(gitRoot(root) ?? root, root);
  const places = (Object.keys(FOLDERS) as AssetKind[]).flatMap((kind) => {
    const own = FOLDERS[kind].filter((name) => name.startsWith('.')).map(inHome);
    if (kind === 'skill' || kind === 'agent') {
      const extra = (settings[`${kind}Dirs`] ?? []).map((path) => expandPath(path, root, home));
      own.push(ownFolder(kind, config, root), ...extra);
    }
    // Claude Code and Codex look in each folder up to the repository's top.
    const inherited = FOLDERS[kind].filter((name) => /^\.(claude|codex|agents)\//.test(name));
    const project = projects.flatMap((folder) =>
      (folder === root ? FOLDERS[kind] : inherited).map((name) => join(folder, name)),
    );
    return [...new Set([...own, ...project])].map((folder) => ({
      kind,
      folder,
      isProject: !own.includes(folder),
      isClaude: contains(home.claude, folder) || basename(dirname(folder)) === '.claude',
    }));
  });
  return [...plugins, ...installed, prompts, ...places];
}
