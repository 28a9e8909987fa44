import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { A3sError } from '../base/errors.ts';
import { ownGroup } from '../base/process/kill-tree.ts';
import { findProgram } from '../base/process/programs.ts';

const TIMEOUT_MS = 120_000;

/** Clones into a new folder of `parent`, whole or not at all, and gives that folder. `env` is the user's, without model keys. */
export async function cloneInto(
  parent: string,
  url: string,
  env: Record<string, string>,
  signal: AbortSignal,
): Promise<string> {
  const name = /([^/:\\]+?)(?:\.git)?\/*$/.exec(url)?.[1];
  if (!name || /^[-.]/.test(name) || /^-|::/.test(url))
    throw new A3sError('INVALID_ARGUMENT', 'That is not the address of a git repository.', 'Write clone <git-url>.');
  const target = join(parent, name);
  if (existsSync(target))
    throw new A3sError('INVALID_ARGUMENT', `${target} exists already.`, 'Update it with git, or remove it.');

  const git = findProgram('git', env, []);
  if (!git) throw new A3sError('TOOL_FAILED', 'git is not on PATH.', 'Install it.');
  const { execa } = await import('execa');
  mkdirSync(parent, { recursive: true });
  const partial = mkdtempSync(join(parent, '.clone-'));
  try {
    // Symlinks become plain files, so that none can lead to the user's own.
    const args = ['clone', '--quiet', '--depth=1', '--config=core.symlinks=false', '--', url, partial];
    const { failed, stderr, shortMessage } = await execa(git, args, {
      env: { ...env, GIT_TERMINAL_PROMPT: '0', GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file' },
      extendEnv: false,
      stdin: 'ignore',
      // Without a terminal, ssh cannot ask over the chat.
      ...ownGroup(),
      timeout: TIMEOUT_MS,
      cancelSignal: signal,
      reject: false,
    });
    signal.throwIfAborted();
    if (failed) throw new A3sError('TOOL_FAILED', `git clone failed: ${stderr || shortMessage}`, 'Check the address.');
    renameSync(partial, target);
    return target;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
