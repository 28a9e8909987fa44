import { existsSync } from 'node:fs';
import { worktreesFolder } from '../runtime/base/home.ts';
import { swallow } from '../runtime/base/logger.ts';
import type { Config, WorktreeInfo } from '../runtime/index.ts';
import type { Flags } from './flags.ts';
import { SavedSessions } from './saved-sessions.ts';

interface Place {
  worktree: WorktreeInfo;
  saved: SavedSessions;
}

export const worktreesHere = async ({ cwd = process.cwd(), sandbox }: Flags, config: Config) =>
  new (await import('../runtime/features/worktrees/index.ts')).Worktrees(cwd, config, {
    sandboxOff: sandbox === 'off',
  });

export const keptNote = (name: string): string =>
  `The worktree is kept. \`a3s worktree apply ${name}\` brings its work back, and \`a3s --worktree ${name} -c\` goes on there.`;

/** In `--worktree "fix the bug"`, what the parser took for a name is the prompt. */
export function takePrompt(flags: Flags): string | undefined {
  const { worktree } = flags;
  if (typeof worktree !== 'string' || !/\s|^-$/.test(worktree)) return undefined;
  flags.worktree = true;
  return worktree;
}

/** The worktree that `--worktree` asks for, or that holds the session to resume. The config stays the original's. */
export async function placeFor(
  flags: Flags,
  config: Config,
  say: (message: string) => void,
  sessionId?: string | true,
): Promise<Place | undefined> {
  const mayBeInOne = typeof sessionId === 'string' && sessionId !== 'last' && existsSync(worktreesFolder(config.home));
  const holder = mayBeInOne
    ? await holderOf(sessionId, flags, config).catch(swallow('search the worktrees'))
    : undefined;
  const name = typeof flags.worktree === 'string' ? flags.worktree : (holder ?? flags.worktree);
  if (name === undefined) return undefined;
  const { info } = await (await worktreesHere(flags, config)).open(name === true ? undefined : name, {
    onProgress: say,
  });
  say(`Working in the worktree ${info.name}: ${info.path}`);
  return { worktree: info, saved: new SavedSessions(config, info.path) };
}

async function holderOf(id: string, flags: Flags, config: Config): Promise<string | undefined> {
  const holds = async (folder: string | undefined) => {
    const saved = new SavedSessions(config, folder);
    return (await saved.list().finally(saved.close)).some(({ sessionId }) => sessionId.startsWith(id));
  };
  if (await holds(flags.cwd)) return undefined;
  for (const { info } of (await worktreesHere(flags, config)).all()) if (await holds(info.path)) return info.name;
  return undefined;
}
