import { basename } from 'node:path';
import { type Command, type ParsedScript, parse, type Redirect, type SyntaxNode, type Word } from 'unbash';
import { isShell } from './shells.ts';

/** One simple command of a shell script. */
export interface ShellPart {
  words: string[];
  /** How many leading words are known before the shell runs. */
  literal: number;
  /** Variables that it sets, as written. */
  assignments: string[];
}

export interface ShellReading {
  /** Every command that would run: in chains, pipes, substitutions and compound statements, and inside wrappers. */
  parts: ShellPart[];
  /** Further ways to read those commands. They can only count against a script. */
  suspects: ShellPart[];
  /** Files that are opened by redirection. */
  reads: string[];
  writes: string[];
  /** It defines a function, runs in the background or redirects to a computed name, so no rule can vouch for it. */
  irregular: boolean;
  /** What it runs cannot be told from its text. */
  obscure: boolean;
}

const MAX_LENGTH = 128 * 1024;
const MAX_DEPTH = 8;
/** Wrappers that only run their arguments, with the options that take a value. */
const PLAIN_WRAPPERS = new Map(
  Object.entries({
    builtin: '',
    command: '',
    env: 'u',
    exec: 'a',
    nice: 'n',
    nohup: '',
    stdbuf: 'ioe',
    time: '',
    timeout: 'sk',
    xargs: 'nIPLds',
  }),
);
const OTHER_WRAPPERS = new Set(
  'busybox chroot doas find flock ionice npx parallel setsid strace sudo watch'.split(' '),
);
/** Setting one of these before an allowed command cannot make it another. */
export const HARMLESS_VARIABLE =
  /^(CI|NO_COLOR|FORCE_COLOR|NODE_ENV|LANG|LC_\w+|TZ|DEBUG|RUST_(LOG|BACKTRACE))=[\w.,:*/-]*$/;
const HARMLESS_TARGET = /^\/dev\/(null|stdout|stderr|stdin|fd\/\d)$/;

/** A word with a space in it is quoted, so that it cannot pass for two. */
export const quoteSpaced = (word: string): string => (/\s/.test(word) ? JSON.stringify(word) : word);

export function readShell(source: string): ShellReading {
  const reading: ShellReading = { parts: [], suspects: [], reads: [], writes: [], irregular: false, obscure: false };
  readScript(source, reading, 0);
  return reading;
}

/** Visits each node of a script, parents first. Where `visit` gives false, the node's children are skipped. */
export function walkTree(source: string, visit: (node: SyntaxNode) => unknown): void {
  // Serialising is the parser's one way to visit every node, those that it fills in lazily too.
  JSON.stringify(parse(source), function (this: Record<string, SyntaxNode>, key, value) {
    return value?.type && visit(this[key] as SyntaxNode) === false ? undefined : value;
  });
}

function readScript(source: string, reading: ShellReading, depth: number): void {
  try {
    if (source.length > MAX_LENGTH || depth > MAX_DEPTH) throw new RangeError('past the limits');
    walkTree(source, (node) => {
      if (node.type === 'Command') addPart(partOf(node), reading, depth);
      else if (node.type === 'Redirect') addRedirect(node, reading);
      else if (node.type === 'Script') reading.obscure ||= Boolean((node as ParsedScript).errors?.length);
      else if (node.type === 'Function' || node.type === 'Coproc' || (node.type === 'Statement' && node.background))
        reading.irregular = true;
    });
  } catch (error) {
    // Nested too deeply for the stack, or for us.
    if (!(error instanceof RangeError)) throw error;
    reading.obscure = true;
  }
}

function isLiteral(word: Pick<Word, 'parts'>, kinds: string[]): boolean {
  return (word.parts ?? []).every((part) => kinds.includes(part.type) && isLiteral(part as Pick<Word, 'parts'>, kinds));
}

const QUOTING = ['Literal', 'SingleQuoted', 'DoubleQuoted', 'AnsiCQuoted'];

export function partOf({ name, prefix, args }: Command): ShellPart {
  const words = [name ?? [], args].flat();
  const firstComputed = words.findIndex(
    (word, n) => word.type !== 'Word' || !isLiteral(word, n === 0 ? QUOTING : [...QUOTING, 'Glob']),
  );
  return {
    words: words.map((word) => (word.type === 'Word' ? word.value : word.text)),
    literal: firstComputed < 0 ? words.length : firstComputed,
    assignments: prefix.flatMap((item) => (item.type === 'Assignment' ? item.text : [])),
  };
}

function addRedirect({ operator, target }: Redirect, reading: ShellReading): void {
  if (!target || HARMLESS_TARGET.test(target.value) || (operator.endsWith('&') && /^(\d+|-)$/.test(target.value)))
    return;
  if (target.parts?.[0]?.type === 'ProcessSubstitution') return;
  reading.irregular ||= !isLiteral(target, QUOTING) && operator !== '<';
  (operator === '<' ? reading.reads : reading.writes).push(target.value);
}

const from = ({ words, literal, assignments }: ShellPart, index: number): ShellPart => ({
  words: words.slice(index),
  literal: Math.max(0, literal - index),
  assignments,
});

/** The command inside a plain wrapper such as `timeout 5`, if that is what `part` is. */
export function unwrapped(part: ShellPart): ShellPart | undefined {
  const [name = '', ...args] = part.words;
  const valued = PLAIN_WRAPPERS.get(name);
  if (valued === undefined) return undefined;
  const assignments = [...part.assignments];
  let index = 0;
  for (let arg = args[0]; arg !== undefined; arg = args[++index]) {
    if (name === 'env' && /^\w+=/.test(arg)) assignments.push(arg);
    else if (!arg.startsWith('-')) break;
    else if (valued.includes(arg[1] ?? '-')) index += Number(arg.length === 2);
    else if (!/^-([0rt-]|-(foreground|preserve-status|null))$/.test(arg)) return undefined;
  }
  const inner = { ...from(part, 1 + index + Number(name === 'timeout')), assignments };
  if (inner.words.length === 0) return undefined;
  return name === 'xargs' ? { ...inner, words: [...inner.words, '…'] } : inner;
}

function addPart(part: ShellPart, reading: ShellReading, depth: number, isGuess = false): void {
  const [path = '', ...args] = part.words;
  const name = basename(path);
  reading.suspects.push({ ...part, words: [name, ...args] });
  const inner = unwrapped(part);
  if (inner && depth < MAX_DEPTH) return addPart(inner, reading, depth + 1, isGuess);

  const runsScripts = isShell(name);
  const flag = runsScripts ? args.findIndex((arg) => /^-\w*c\w*$/.test(arg)) : -1;
  const script = name === 'eval' ? args.join(' ') : flag >= 0 ? args[flag + 1] : undefined;
  const readsStdin = runsScripts && args.every((arg) => /^-(?!-version)/.test(arg));
  reading.obscure ||= readsStdin || (script !== undefined && part.literal < part.words.length);
  if (script !== undefined) readScript(script, reading, depth + 1);
  if (script === undefined || path !== name || !part.assignments.every((each) => HARMLESS_VARIABLE.test(each)))
    reading.parts.push(part);

  if (name === 'git') reading.suspects.push(withoutGitOptions(part));
  if (isGuess || !(OTHER_WRAPPERS.has(name) || PLAIN_WRAPPERS.has(name))) return;
  // Where the wrapped command starts is not known, so any word may be its first.
  for (let index = 1; index < Math.min(part.literal, 40); index++) {
    const suffix = { parts: [], suspects: reading.suspects, reads: [], writes: [], irregular: false, obscure: false };
    if (part.words[index]?.includes(' ')) readScript(part.words[index] ?? '', suffix, depth + 1);
    else addPart(from(part, index), suffix, depth, true);
  }
}

export function withoutGitOptions(part: ShellPart): ShellPart {
  let index = 1;
  while (part.words[index]?.startsWith('-'))
    index += /^(-[Cc]|--git-dir|--work-tree)$/.test(part.words[index] ?? '') ? 2 : 1;
  const rest = from(part, index);
  return { ...rest, words: ['git', ...rest.words], literal: rest.literal + 1 };
}
