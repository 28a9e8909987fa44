import type { Environment } from '../home.ts';

/** Whether two index files stage the same content, whatever file times they have noted. */
export type IndexComparison = (a: string, b: string, gitFolder: string) => Promise<boolean>;

export function indexComparison(findGit: () => string | undefined, env: Environment): IndexComparison {
  return async (a, b, gitFolder) => {
    const { execa } = await import('execa');
    const git = findGit();
    if (!git) return false;
    // The file system monitor is the one program that listing an index can start.
    const args = ['-c', 'core.fsmonitor=', `--git-dir=${gitFolder}`, 'ls-files', '--stage', '-z'];
    const list = (index: string) =>
      execa(git, args, { cwd: '/', env: { HOME: env.HOME, GIT_INDEX_FILE: index }, extendEnv: false, reject: false });
    const [first, second] = await Promise.all([list(a), list(b)]);
    return !first.failed && !second.failed && first.stdout === second.stdout;
  };
}
