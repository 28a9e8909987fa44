import { join } from 'node:path';
import { expandPath } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';

export type AssetKind = 'skill' | 'command' | 'agent' | 'mcp' | 'okf';

export interface Place {
  kind: AssetKind;
  folder: string;
  /** The repository brings it, so it may lead nowhere outside the project. */
  isProject: boolean;
  /** It holds plugins, each with a folder named for the kind. */
  isPlugins?: boolean;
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

/** The weakest first: of two assets with one name, the later is used. */
export function placesOf(config: Config, root: string): Place[] {
  const { home, settings } = config;
  const plugins = (['command', 'skill', 'agent'] as const).flatMap((kind) =>
    ['.codex', '.claude', '.agents'].map(
      (name): Place => ({ kind, folder: join(home.user, name, 'plugins'), isProject: false, isPlugins: true }),
    ),
  );
  const places = (Object.keys(FOLDERS) as AssetKind[]).flatMap((kind) => {
    const own = FOLDERS[kind].filter((name) => name.startsWith('.')).map((name) => join(home.user, name));
    if (kind === 'skill' || kind === 'agent') {
      const extra = (settings[`${kind}Dirs`] ?? []).map((path) => expandPath(path, root, home));
      own.push(ownFolder(kind, config, root), ...extra);
    }
    const project = FOLDERS[kind].map((name) => join(root, name));
    return [...new Set([...own, ...project])].map((folder) => ({ kind, folder, isProject: !own.includes(folder) }));
  });
  return [...plugins, ...places];
}
