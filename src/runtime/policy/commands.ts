import { type Command, type ParsedScript, parse, type Redirection, type Statement, type Word } from 'unbash';

/** One simple command of a shell script. */
export interface ShellPart {
  words: string[];
  /** Its words are literal, it sets no variable and it writes no file by redirection. */
  plain: boolean;
}

export interface ShellReading {
  /** Every command, those in substitutions and compound statements too. */
  parts: ShellPart[];
  /** The script is nothing but plain commands joined by `;`, `&&`, `||` and `|`. */
  understood: boolean;
}

const MAX_LENGTH = 20_000;
const LITERAL_PARTS = ['Literal', 'SingleQuoted', 'Glob', 'BraceExpansion'];

export function readShell(source: string): ShellReading {
  if (source.length > MAX_LENGTH) return { parts: [{ words: [source], plain: false }], understood: false };
  const script = parse(source);
  const parts = commandsIn(script).map(
    (command): ShellPart => ({
      words: [command.name ?? [], command.args].flat().map((word) => (word.type === 'Word' ? word.value : word.text)),
      plain: isPlain(command),
    }),
  );
  const understood = !script.errors?.length && script.commands.every(isChain) && parts.every((part) => part.plain);
  return { parts, understood };
}

/** Serialising is the parser's one way to visit every node, those that it fills in lazily too. */
function commandsIn(script: ParsedScript): Command[] {
  const commands: Command[] = [];
  JSON.stringify(script, function (this: Record<string, Command>, key, value) {
    if (value?.type === 'Command') commands.push(this[key] as Command);
    return value;
  });
  return commands;
}

function isChain(node: Statement | Statement['command']): boolean {
  if (node.type === 'Statement') return !node.background && isChain(node.command);
  return node.type === 'AndOr' || node.type === 'Pipeline' ? node.commands.every(isChain) : node.type === 'Command';
}

function isLiteral(word: Pick<Word, 'parts'>): boolean {
  return (word.parts ?? []).every(
    (part) =>
      (part.type === 'DoubleQuoted' || LITERAL_PARTS.includes(part.type)) && isLiteral(part as Pick<Word, 'parts'>),
  );
}

function isHarmless(redirection: Redirection): boolean {
  if (redirection.type !== 'Redirect' || !redirection.target || !isLiteral(redirection.target)) return false;
  const { operator, target } = redirection;
  if (operator === '<') return !target.value.startsWith('/dev/');
  return target.value === '/dev/null' || (operator === '>&' && /^\d$/.test(target.value));
}

function isPlain({ name, prefix, args, redirects }: Command): boolean {
  return (
    name !== undefined &&
    prefix.every((item) => item.type !== 'Assignment') &&
    [name, ...args].every((word) => word.type === 'Word' && isLiteral(word)) &&
    redirects.every(isHarmless)
  );
}

const READERS = new Set(
  `basename cat cd cmp column comm cut date df diff dirname du echo false file find grep head id jq ls md5sum nl od printf
  pwd readlink realpath rev rg sed sha256sum sort stat tac tail test tr tree true uname uniq wc which whoami`.split(
    /\s+/,
  ),
);
const GIT_READERS = new Set('blame describe diff grep log ls-files ls-tree rev-parse shortlog show status'.split(' '));
const WRITING_FLAGS: Record<string, RegExp> = {
  find: /^-(delete|exec|ok|fprint|fls)/,
  git: /^(--output|--ext-diff|--open-files|-O)/,
  rg: /^--(pre|hostname-bin)/,
  sed: /^(-\w*[if]|--in-place|--file)/,
  sort: /^(-\w*o|--output|--compress)/,
  tree: /^-o/,
};

/**
 * Whether a command is known only to look. Such a command runs in the read-only sandbox, so a wrong
 * guess here costs a failed command and never a changed file.
 */
export function isReadOnly({ words: [name = '', ...args] }: ShellPart): boolean {
  if (name !== 'git' && !READERS.has(name)) return false;
  if (args.some((arg) => WRITING_FLAGS[name]?.test(arg))) return false;
  if (name !== 'git') return true;
  const [verb = '', ...rest] = args.filter((arg) => arg !== '--no-pager');
  const onlyLists = rest.every((arg) => /^(-[arv]+|--list|--show-current)$/.test(arg));
  return GIT_READERS.has(verb) || (['branch', 'remote', 'tag'].includes(verb) && onlyLists);
}
