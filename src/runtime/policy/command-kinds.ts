import { basename } from 'node:path';
import { type ShellPart, withoutGitOptions } from './commands.ts';

/** What well-known commands do. A wrong guess here costs a question or a failed command, never safety. */

const READERS = new Set(
  `: [ basename cat cd cmp column comm cut date df diff dirname du echo false file find grep head id jq ls md5sum nl od printf
  pwd read readlink realpath rev rg sed seq sha256sum sort stat tac tail test tr tree true type uname uniq wc which whoami`.split(
    /\s+/,
  ),
);
const GIT_READERS = new Set(
  'blame cat-file check-ignore describe diff for-each-ref grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show show-ref status'.split(
    ' ',
  ),
);
const GIT_LISTINGS = /^((stash|worktree) list|stash show|reflog( show| -|$)|config (--get|--list|-l$)|remote get-url)/;
const WRITING_FLAGS: Record<string, RegExp> = {
  find: /^-(delete|exec|ok|fprint|fls)/,
  git: /^(--output|--ext-diff|--open-files|-O|-c$)/,
  rg: /^--(pre|hostname-bin)/,
  sed: /^(-\w*[if]|--in-place|--file)/,
  sort: /^(-\w*o|--output|--compress)/,
  tree: /^-o/,
};

/** Whether a command only looks. If all of a script does, it runs in the read-only sandbox. */
export function isReadOnly(part: ShellPart): boolean {
  const [name, ...args] = part.words;
  if (name === undefined) return true;
  const asksAbout = name === 'command' ? args[0] === '-v' : args.join(' ') === '--version' && !name.includes('/');
  if (part.literal > 0 && asksAbout) return true;
  if (part.literal === 0 || (name !== 'git' && !READERS.has(name))) return false;
  if (args.some((arg) => WRITING_FLAGS[name]?.test(arg))) return false;
  if (name !== 'git') return true;
  const [, verb = '', ...rest] = withoutGitOptions(part).words;
  const onlyLists = rest.every((arg) => /^(-[arv]+|--list|--show-current)$/.test(arg));
  return (
    GIT_READERS.has(verb) ||
    GIT_LISTINGS.test([verb, ...rest].join(' ')) ||
    (['branch', 'remote', 'tag'].includes(verb) && onlyLists)
  );
}

const INSTALLS = [
  /^npx (-y |--yes |create-|\S+@)/,
  /^(npm|pnpm|bun|yarn) (-\S+ (\S+ )?)*(i|install|ci|add|update|up|upgrade|audit|outdated|view|info|dlx|create)( |$)|^yarn$/,
  /^((python[\d.]* -m |uv )?pip[\d.]*|pipx|poetry|gem|bundle|composer) (install|download|add|update|require|lock)( |$)/,
  /^(uv (add|sync|lock)|cargo (add|fetch|install|update)|go (get|install|mod (download|tidy)))( |$)/,
  /^(curl|wget) (.* )?https?:\/\/(?!localhost|127\.|\[::1\]|0\.0\.0\.0)/,
];
const SIGNS_IN =
  /^(git (push|pull|fetch|ls-remote|submodule update|clone (.* )?\S*(:\/\/|@))|(gh|ssh|scp|docker) |(npm|pnpm|yarn|cargo) publish)/;

/** What a command will need that the sandbox withholds, so that the user is asked before it fails and not after. */
export function needOf(part: ShellPart): 'credentials' | 'network' | undefined {
  if (isReadOnly(part)) return undefined;
  const [name = '', ...args] = (part.words[0] === 'git' ? withoutGitOptions(part) : part).words;
  const line = [basename(name), ...args].join(' ');
  if (SIGNS_IN.test(line)) return 'credentials';
  return INSTALLS.some((pattern) => pattern.test(line)) && !/ --(offline|no-index)( |$)/.test(line)
    ? 'network'
    : undefined;
}
