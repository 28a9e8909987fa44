import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import { contains, realLocation } from '../../base/fs/paths.ts';
import type { Environment } from '../../base/home.ts';
import { killTree } from '../../base/process/kill-tree.ts';
import { findProgram, quote, trustedPath } from '../../base/process/programs.ts';

const TIME_LIMIT_MS = 8000;
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

/** What the user's shell has once it has read its start-up files. Secrets are still in it. */
export interface UserShell {
  env: Environment;
  /** Definitions by name, in the syntax of `zsh` if that is set, else of bash. */
  functions: Map<string, string>;
  zsh?: string;
  /** Why the files could not be read. */
  problem?: string;
}

export interface StartupOptions {
  env: Environment;
  home: string;
  /** What the agent can change, and so must never be run from here. */
  writable: string[];
  /** Hides `writable` from whatever the files source. */
  bubblewrap?: string;
}

/** Each prints NUL-ended records to descriptor 9: `v NAME=value`, `f name` with its definition, and last `end`. */
const REPORT = {
  bash: `set +eu; IFS=$'\\n'; {
for n in $(builtin compgen -e); do builtin printf 'v %s=%s\\0' "$n" "\${!n}"; done
for n in $(builtin compgen -A function); do builtin printf 'f %s\\0' "$n"; builtin declare -f -- "$n"; builtin printf '\\0'; done
builtin printf 'end\\0'; } >&9`,
  zsh: `emulate -R zsh; zmodload zsh/parameter; {
for n in \${(k)parameters[(R)scalar*export*]}; do builtin printf 'v %s=%s\\0' "$n" "\${(P)n}"; done
for n in \${(k)functions}; do [[ $functions[$n] = *'builtin autoload -X'* ]] || { builtin printf 'f %s\\0' "$n"; builtin functions -- "$n"; builtin printf '\\0'; }; done
builtin printf 'end\\0'; } >&9`,
};

/** These describe the shell that was asked, or a terminal. */
const NOT_INHERITED =
  /^(_|SHLVL|PWD|OLDPWD|HOME|TMPDIR|TERM|COLUMNS|LINES|CDPATH|GPG_TTY|R?PS\d|R?PROMPT\w*|HIST\w*|BASH_\w+|ENV|SHELLOPTS|BASHOPTS|SSH_\w+|A3S_\w+)$/;
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/s?bin\/?$/;

/** Runs the user's bash or zsh as a new terminal would. Without start-up files, nothing is run. */
export async function readStartupFiles(options: StartupOptions): Promise<UserShell> {
  const { env, home, writable, bubblewrap } = options;
  const plain: UserShell = { env, functions: new Map() };
  const isAgents = (path: string) => writable.some((folder) => contains(folder, realLocation(path)));
  const kind = basename(env.SHELL ?? '') === 'zsh' ? 'zsh' : 'bash';
  const files = kind === 'zsh' ? zshFiles(env.ZDOTDIR ?? home) : bashFiles(home);
  if (files.length === 0 || [home, ...files].some(isAgents)) return plain;
  const program = findProgram(env.SHELL?.endsWith(`/${kind}`) ? env.SHELL : kind, env, writable);
  if (!program) return plain;

  const command =
    kind === 'zsh'
      ? [program, '-l', '-i', '-c', REPORT.zsh]
      : [program, '--norc', '-i', '-c', [...files.map((file) => `. ${quote(file)}`), REPORT.bash].join('\n')];
  const covers = writable.filter((folder) => existsSync(folder)).flatMap((folder) => ['--tmpfs', folder]);
  const wrapper = bubblewrap ? [bubblewrap, '--die-with-parent', '--dev-bind', '/', '/', ...covers, '--'] : [];
  // An interactive bash would cut the user's history file down to its default size.
  const given = { ...env, PATH: trustedPath(env, writable), HISTFILE: '/dev/null', BASH_ENV: undefined, PWD: home };
  const records = (await collect([...wrapper, ...command], home, given)).split('\0');
  if (records.at(-2) !== 'end')
    return { ...plain, problem: `start-up files of ${kind} did not finish, or took over ${TIME_LIMIT_MS / 1000} s` };

  const found: Environment = {};
  const functions = new Map<string, string>();
  for (let n = 0; n < records.length; n++) {
    const [, type, name = '', value] = /^([vf]) ([^=]+)=?(.*)$/s.exec(records[n] ?? '') ?? [];
    if (type === 'f') functions.set(name, records[++n] ?? '');
    else if (type && !NOT_INHERITED.test(name)) found[name] = value;
  }
  const PATH = mergePaths(env.PATH ?? '/usr/bin:/bin', found.PATH ?? '');
  return { env: { ...found, ...env, PATH }, functions, zsh: kind === 'zsh' ? program : undefined };
}

function bashFiles(home: string): string[] {
  const profile = ['.bash_profile', '.bash_login', '.profile'].map((name) => join(home, name)).find(existsSync);
  const sourcesRc = profile && /^[^#\n]*\.bashrc/m.test(readSmallFile(profile) ?? '');
  return [profile ?? [], sourcesRc ? [] : join(home, '.bashrc')].flat().filter((path) => existsSync(path));
}

const zshFiles = (folder: string): string[] =>
  ['.zshenv', '.zprofile', '.zshrc', '.zlogin'].map((name) => join(folder, name)).filter((path) => existsSync(path));

/** What the user activated before launching stays first. The files' folders keep their side of the system's. */
export function mergePaths(launched: string, fromFiles: string): string {
  const current = launched.split(delimiter);
  const read = fromFiles.split(delimiter);
  const splitAtSystem = (folders: string[]): [string[], string[]] => {
    const at = folders.findIndex((folder) => SYSTEM_FOLDER.test(folder));
    return at < 0 ? [folders, []] : [folders.slice(0, at), folders.slice(at)];
  };
  const isNew = (folder: string) => folder !== '' && !current.includes(folder);
  const [activated, system] = splitAtSystem(current);
  const [before, after] = splitAtSystem(read);
  return [...new Set([...activated, ...before.filter(isNew), ...system, ...after.filter(isNew)])].join(delimiter);
}

/** A daemon that the files start may keep the pipe open, so the last record ends the wait. */
function collect([program = '', ...args]: string[], cwd: string, env: Environment): Promise<string> {
  const unused = Array<'ignore'>(9).fill('ignore');
  const child = spawn(program, args, { cwd, env, detached: true, stdio: [...unused, 'pipe'] });
  const report = child.stdio.at(9) as NodeJS.ReadableStream & { destroy(): void };
  return new Promise((resolve) => {
    let text = '';
    const finish = () => {
      clearTimeout(timer);
      report.destroy();
      resolve(text);
    };
    const abandon = () => {
      killTree(child);
      finish();
    };
    const timer = setTimeout(abandon, TIME_LIMIT_MS);
    child.on('error', finish);
    report.on('end', finish).on('error', finish);
    report.setEncoding('utf8').on('data', (chunk: string) => {
      text += chunk;
      if (text.endsWith('\0end\0') || text.length > MAX_OUTPUT_BYTES) abandon();
    });
  });
}
