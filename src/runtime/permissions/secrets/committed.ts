import { spawnSync } from 'node:child_process';
import { dirname, relative } from 'node:path';
import { groupBy } from '../../base/collections.ts';
import { slashed } from '../../base/platform.ts';
import { gitRoot } from '../../workspace/git/repository.ts';

/** What git had of files before the session began. It is asked only about the few files that hold a secret. */
export class CommittedContent {
  readonly #findGit: () => string | undefined;
  readonly #home: string;
  readonly #before = `${new Date().toISOString().slice(0, 19)}Z`;

  constructor(findGit: () => string | undefined, home: string) {
    this.#findGit = findGit;
    this.#home = home;
  }

  /** Leaves out what was not committed, or cannot be found out. */
  read(paths: string[]): Map<string, Buffer> {
    const byRepository = groupBy(paths, (path) => (/[\r\n]/.test(path) ? undefined : gitRoot(dirname(path))));
    return new Map([...byRepository].flatMap(([top, files]) => [...this.#readIn(top, files)]));
  }

  *#readIn(top: string, paths: string[]): Generator<[string, Buffer]> {
    const commit = this.#git(top, ['rev-list', '-1', `--before=${this.#before}`, 'HEAD', '--'])
      ?.toString()
      .trim();
    const names = paths.map((path) => `${commit}:${slashed(relative(top, path))}\n`);
    const output = commit ? this.#git(top, ['cat-file', '--batch'], names.join('')) : undefined;
    if (!output) return;
    let at = 0;
    for (const path of paths) {
      const start = output.indexOf('\n', at) + 1;
      const size = /^[\da-f]+ \w+ (\d+)\n$/.exec(output.toString('latin1', at, start))?.[1];
      if (size) yield [path, output.subarray(start, start + Number(size))];
      at = size ? start + Number(size) + 1 : start;
    }
  }

  /** These commands run none of a repository's programs, provided that a partial clone cannot fetch. */
  #git(cwd: string, args: string[], input?: string): Buffer | undefined {
    const git = this.#findGit();
    if (!git) return undefined;
    const env = { HOME: this.#home, GIT_ALLOW_PROTOCOL: 'none', GIT_NO_LAZY_FETCH: '1' };
    const options = { cwd, env, input, maxBuffer: 1 << 28, timeout: 10_000 };
    const { status, stdout } = spawnSync(git, ['-c', 'core.fsmonitor=', ...args], options);
    return status === 0 ? stdout : undefined;
  }
}
