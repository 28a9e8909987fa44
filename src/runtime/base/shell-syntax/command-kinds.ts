import { basename } from 'node:path';
import { type ShellPart, withoutGitOptions } from './parse.ts';

/** What well-known commands do. A wrong guess here costs a question or a failed command, never safety. */

const READERS = new Set(
  `: [ awk basename cat cd cmp column comm cut date df diff dirname du echo egrep exit expr false fgrep file find fold free grep
  head hexdump id jq ls md5sum nl nm nproc od paste popd printenv printf ps pushd pwd read readlink realpath rev rg sed seq set
  sha1sum sha256sum sort stat strings tac tail test tr tree true type uname uniq unset wc which whoami`.split(/\s+/),
);
const GIT_READERS = new Set(
  'blame cat-file check-ignore describe diff for-each-ref grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show show-ref status'.split(
    ' ',
  ),
);
const GIT_LISTINGS = /^((stash|worktree) list|stash show|reflog( show| -|$)|config (--get|--list|-l$)|remote get-url)/;
const WRITING_FLAGS: Record<string, RegExp> = {
  awk: /^(-[ifEl]|--)|\bsystem\b|@|\|\s*getline|\bprintf?\b[^;}]*[>|]/,
  find: /^-(delete|ok|fprint|fls)/,
  git: /^(--output|--ext-diff|--open-files|-O|-c$)/,
  rg: /^--(pre|hostname-bin)/,
  sed: /^(-\w*[if]|--in-place|--file)|(^|[;{}!\d$\n]|[/|#,][gpiI\d]*)\s*[wWe](\s|[;}]|$)/,
  sort: /^(-\w*o|--output|--compress)/,
  tree: /^-o/,
};

/** They say what is installed, or choose among it for the rest of the script. */
const TOOLCHAIN_QUERIES = [
  /^(\S*\/bin\/)?[^\s/]+ --version$|^(\S*\/bin\/)?(python[\d.]* -V|(node|npm|pnpm|yarn|ruby) -v|(go|git) version|java -version)$/,
  /^(command -v|go env(?! -[wu])|(npm|pnpm) (ls|list|why|root)|nvm (use|ls|current)|(conda|micromamba) activate)( |$)|^env$/,
  /^(\S*\/bin\/)?(python[\d.]* -m )?pip[\d.]* (list|show|freeze|--version)( |$)/,
  /^(source|\.) \S*(\/bin\/activate|\/\.nvm\/nvm\.sh|\/\.cargo\/env)$/,
];
/** Through these a variable can make a known command run any program. */
const LOADS_CODE =
  /^(LD_(PRELOAD|AUDIT)|DYLD_INSERT\w*|BASH_\w+|ENV|IFS|PS4|PROMPT_COMMAND|SHELL|HOME|XDG_CONFIG_HOME|(GIT_)?(PAGER|EDITOR)(?!=(cat|true)$)|VISUAL|GIT_(CONFIG|SSH|EXEC|EXTERNAL|SEQUENCE|ASKPASS|DIR|TEMPLATE)\w*|RIPGREP_CONFIG_PATH|RUSTC_\w*WRAPPER|npm_config_(script_shell|node_options))\+?=|^NODE_OPTIONS\+?=.*(-r\b|--(require|import|(experimental-)?loader))/is;
const TOOL_PATH = /^PATH="?((\$\{?PATH\}?|(?!\/tmp\/)[^:\s]*\/\.?bin)(:|"?$))+$/;

/** Whether a command is still what its name says with this variable set. */
export const isSafeAssignment = (assignment: string): boolean =>
  /^PATH\+?=/.test(assignment) ? TOOL_PATH.test(assignment) : !LOADS_CODE.test(assignment);

/** The commands that `find` runs on what it finds. */
function foundCommands({ words }: ShellPart): ShellPart[] {
  return words.flatMap((word, n) => {
    if (!/^-exec(dir)?$/.test(word)) return [];
    const end = words.findIndex((each, m) => m > n && /^[;+]$/.test(each));
    const inner = words.slice(n + 1, end < 0 ? undefined : end);
    return { words: inner, literal: inner.length, assignments: [] };
  });
}

/** Whether a command only looks. If all of a script does, it runs in the read-only sandbox. */
export function isReadOnly(part: ShellPart): boolean {
  const [name, ...args] = part.words;
  if (name === undefined) return true;
  if (name === 'export') return args.every((arg) => /^\w+(=|$)/.test(arg) && isSafeAssignment(arg));
  if (part.literal > 0 && TOOLCHAIN_QUERIES.some((query) => query.test(part.words.join(' ')))) return true;
  if (part.literal === 0 || (name !== 'git' && !READERS.has(name))) return false;
  // A string in an awk program may hold any sign.
  const bare = name === 'awk' ? args.map((arg) => arg.replace(/"(\\.|[^"\\])*"/g, '""')) : args;
  if (bare.some((arg) => WRITING_FLAGS[name]?.test(arg))) return false;
  if (name === 'uniq') return args.filter((arg) => !/^(-|\d+$)/.test(arg)).length < 2;
  if (name === 'find') return foundCommands(part).every(isReadOnly);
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
  /^git clone (.* )?https?:\/\//,
  /^(curl|wget) (.* )?https?:\/\/(?!localhost|127\.|\[::1\]|0\.0\.0\.0)/,
];
const SIGNS_IN =
  /^(git (push|pull|fetch|ls-remote|submodule update|clone (.* )?(ssh:\/\/|\S*@))|(gh|ssh|scp|docker) |(npm|pnpm|yarn|cargo) publish)/;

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
