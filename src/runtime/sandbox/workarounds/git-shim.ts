import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { findProgram, quote } from '../../base/process/programs.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import { gitVariables, isConfinedToSubfolder, REACHES_OUT } from '../../permissions/commands/git-reach.ts';
import type { Cause } from '../hints/explain.ts';
import type { Adjustment, SandboxSetup } from './workarounds.ts';

const WANTED_HOOKS = '.a3s-hooks-path';

/** husky's `prepare` fails the install if git cannot write its config. The setting is noted for the user instead. */
const deferHooksPath = (note: string): string => `a3s_sets_hooks() {
  [ "$1" = config ] || return; shift
  case $1 in --local|set) shift;; esac
  case $#:$1 in 2:core.hooks[Pp]ath) a3s_value=$2;; *) return 1;; esac
  [ "$("$a3s_git" rev-parse --show-toplevel 2>/dev/null)" = "$a3s_top" ]
}
if a3s_sets_hooks "$@"; then
  [ "$("$a3s_git" config core.hooksPath)" = "$a3s_value" ] || printf %s "$a3s_value" >${quote(note)}
  exit
fi`;

const REFUSE_HALF_CHECKOUT = `${REACHES_OUT}
if a3s_reaches_out "$@"; then
  echo "git was not run: it would change files outside the workspace: '$a3s_top': Read-only file system" >&2
  exit 128
fi`;

/** Where the sandbox would make git fail badly, puts a script in front of it. */
export function installGitShim({ boundary, env, folder }: SandboxSetup): Adjustment {
  const { repository, root, top, tmp, writable } = boundary;
  if (!repository) return {};
  const hasScripts = [root, top].some((each) =>
    /"(prepare|postinstall)"/.test(readSmallFile(join(each, 'package.json')) ?? ''),
  );
  const note = boundary.hasPrivateTmp ? `/tmp/${WANTED_HOOKS}` : join(tmp.folder, WANTED_HOOKS);
  const steps = [
    hasScripts ? deferHooksPath(note) : [],
    isConfinedToSubfolder(boundary) ? REFUSE_HALF_CHECKOUT : [],
  ].flat();
  const git = steps.length > 0 && findProgram('git', env, writable);
  if (!git) return {};
  const bin = join(folder, 'bin');
  mkdirSync(bin, { recursive: true });
  const script = ['#!/bin/sh', gitVariables(git, boundary), ...steps, 'exec "$a3s_git" "$@"\n'];
  writeFileSync(join(bin, 'git'), script.join('\n'), { mode: 0o700 });
  return { env: { PATH: `${bin}${delimiter}${env.PATH}` } };
}

/** Tells, once, of a `core.hooksPath` that a command wanted to set. */
export function takeDeferredSetting({ tmp }: Boundary): Cause | undefined {
  const note = join(tmp.folder, WANTED_HOOKS);
  if (!statOrNothing(note)?.isFile()) return undefined;
  const [value] = /^[\w./-]{1,200}$/.exec(readSmallFile(note) ?? '') ?? [];
  rmSync(note, { force: true });
  const how = value ? ` To switch them on, run outside the sandbox: git config core.hooksPath ${value}` : '';
  return {
    cause: `core.hooksPath was not set, as git would run those hooks outside the sandbox.${how}`,
    isFinal: true,
  };
}
