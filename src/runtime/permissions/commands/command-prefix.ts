import { basename, normalize } from 'node:path';
import { isSafeAssignment } from '../../base/shell-syntax/command-kinds.ts';
import { type ShellPart, withoutGitOptions } from '../../base/shell-syntax/parse.ts';

/** The class of commands that one answer can cover, such as `npm test`, under one name however it is spelled. */

const names = (list: string) => new Set(list.split(/\s+/));

/** What they do is all in their arguments, so their name promises nothing. */
const CLASSLESS = names(
  `. alias awk busybox chmod chown chroot command cp dd doas env eval exec export find flock gawk gunzip gzip install ionice
  kill ln mkdir mv nohup parallel patch perl pkill rm rmdir rsync sed setsid shred sort source strace sudo tar tee time
  timeout touch trap truncate unlink unzip watch xargs zip`,
);
const INTERPRETERS = names('bash dash ksh lua node php python Rscript ruby sh ts-node tsx zsh');
const PACKAGE_MANAGERS = names('bun npm pnpm yarn');
const WITH_SUBCOMMANDS = names(
  `${[...PACKAGE_MANAGERS].join(' ')} apt apt-get brew bundle cabal cargo composer conda dart deno dotnet flutter gem git go
  hatch helm kubectl mix pdm pip pipenv pipx poetry rustup stack swift terraform uv zig`,
);
/** Subcommands that have subcommands, or a script's name, of their own. */
const NESTED = /^((npm|pnpm|yarn|bun) run|deno (run|task)|go (mod|tool)|uv (pip|tool))$/;
/** They run another program in the project's environment. */
const RUNNERS = /^(npx|bunx|uvx|(uv|poetry|pipenv|pdm|hatch) run|(npm|pnpm|yarn|bundle) exec)$/;
/** Python modules that are also programs of the same name. */
const MODULE_PROGRAMS = names('black coverage flake8 isort mypy nox pip pylint pyright pytest ruff tox uv');
const ALIASES = new Map([
  ['npm t', 'npm test'],
  ['npm i', 'npm install'],
  ['pnpm i', 'pnpm install'],
  ['npm run test', 'npm test'],
  ['pnpm run test', 'pnpm test'],
  ['yarn run test', 'yarn test'],
  ['cargo t', 'cargo test'],
  ['cargo b', 'cargo build'],
]);

/** Options before a subcommand or a script that take the next word as their value. */
const VALUED =
  /^(-[CFWX]|--(prefix|workspace|filter|dir|cwd|directory|project|package|python|with|extra|group|manifest-path|loglevel|color))$/;
/** Options that bring code of their own. */
const INLINE_CODE =
  /^(-[a-zA-Z]*[ceEpr]|-|--(eval|print|call|require|import|loader|config|script-shell|shell-mode)(=.*)?)$/s;
const TOOL_FOLDER =
  /(^|\/)(\.?venv[\w.-]*\/bin|\.?env\/bin|node_modules\/\.bin)\/[^/]+$|^(\/usr(\/local)?)?\/bin\/[^/]+$/;
const PLAIN_WORD = /^[\p{L}\p{N}_@./][\p{L}\p{N}_@./:+-]*$/u;

/** Gives nothing where no class is both honest and useful, as for `python -c`, `sed -i` or a script in `/tmp`. */
export function prefixOf(part: ShellPart): string | undefined {
  if (!part.assignments.every(isSafeAssignment)) return undefined;
  const isGit = part.words[0] === 'git';
  const plain = isGit ? withoutGitOptions(part) : part;
  // A setting can make any git command run a program.
  const options = part.words.slice(0, part.words.length - plain.words.length + 1);
  if (isGit && options.some((word) => /^(-c|--(config-env|exec-path))/.test(word))) return undefined;
  const prefix = classOf(plain.words.map((word, n) => (n < plain.literal || word.startsWith('-') ? word : '$')));
  return prefix?.split(' ').every((word) => PLAIN_WORD.test(word.replace(/^--?/, ''))) ? prefix : undefined;
}

function classOf([path = '', ...args]: string[]): string | undefined {
  const program = (TOOL_FOLDER.test(path) ? basename(path) : path).replace(/^(python|pip)[\d.]+$/, '$1');
  if (CLASSLESS.has(program) || (program === 'cmake' && args.some((arg) => /^-[EP]$/.test(arg)))) return undefined;
  if (program.includes('/')) return scriptName(program)?.replace(/^(?!\.)/, './');
  if (INTERPRETERS.has(program)) return interpreted(program, args);
  return WITH_SUBCOMMANDS.has(program) || RUNNERS.test(program) ? withSubcommand(program, args) : program;
}

function withSubcommand(head: string, args: string[]): string | undefined {
  const rest = afterOptions(head, args);
  if (!rest) return undefined;
  if (RUNNERS.test(head)) return classOf(rest);
  const [verb, ...more] = rest;
  if (verb === undefined) return head === 'yarn' ? 'yarn install' : undefined;
  if (head === 'yarn' && verb === 'workspace') return withSubcommand(head, more.slice(1));
  const prefix = `${head} ${verb === 'run-script' ? 'run' : verb}`;
  if (/^(deno eval|\w+ (x|dlx|node))$/.test(prefix)) return undefined;
  return NESTED.test(prefix) || RUNNERS.test(prefix) ? withSubcommand(prefix, more) : (ALIASES.get(prefix) ?? prefix);
}

function interpreted(program: string, args: string[]): string | undefined {
  const rest = afterOptions(program, args, /^(-m|--test)$/);
  const [first, module = '', ...more] = rest ?? [];
  if (first === '--test') return `${program} --test`;
  if (first === '-m') return MODULE_PROGRAMS.has(module) ? classOf([module, ...more]) : `${program} -m ${module}`;
  const script = first && scriptName(first);
  return script && `${program} ${script}`;
}

/** A script of the project's. One elsewhere was most likely written a moment ago, with nobody asked. */
function scriptName(path: string): string | undefined {
  const name = normalize(path);
  return /^[/~$]|\.\.\/\.\./.test(name) ? undefined : name;
}

/** The words from the first operand on, or nothing if an option before it brings code. */
function afterOptions(head: string, args: string[], operand?: RegExp): string[] | undefined {
  let index = 0;
  for (let arg = args[0]; arg !== undefined && /^[-+]/.test(arg) && !operand?.test(arg); arg = args[++index]) {
    if (INLINE_CODE.test(arg) && !(head.startsWith('pnpm') && arg === '-r')) return undefined;
    if (VALUED.test(arg) || (arg === '-w' && head.startsWith('npm'))) index++;
  }
  return args.slice(index);
}
