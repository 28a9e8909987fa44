import { basename, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { isFolder } from '../../base/fs/files.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import { withSidecars } from '../../workspace/related-files.ts';
import { ANYTHING, type Argument } from './words.ts';

/** What the programs that delete and overwrite do to their arguments. */

export interface Harm extends Argument {
  /** It is written to, or its program refuses a file with two links. A hard link would not save it. */
  needsCopy?: boolean;
  isRecursive?: boolean;
  /** Nothing is destroyed, so it is saved only if that is cheap, and never asked about. */
  isOptional?: boolean;
  /** Only the files that have this status in git. */
  git?: 'untracked' | 'ignored' | 'modified' | 'unignored';
  /** It is not destroyed but moved, to here. */
  movesTo?: string;
}

interface Invocation {
  args: Argument[];
  cwd: string;
  /** Whether an option is given, by its letters or its long names. */
  has(letters: string, ...long: string[]): boolean;
  /** `valued` are the letters of the options that take a value. */
  operands(valued?: string): Argument[];
  optionValues(letter: string, long?: string): Argument[];
}

const SUFFIXES: Record<string, string> = {
  gzip: '.gz',
  pigz: '.gz',
  bzip2: '.bz2',
  xz: '.xz',
  lzma: '.lzma',
  zstd: '.zst',
};
const PACKED = /\.(gz|bz2|xz|lzma|zst)$/;

const removed = (args: Argument[], isRecursive = false): Harm[] => args.map((arg) => ({ ...arg, isRecursive }));
const written = (args: Argument[]): Harm[] => args.map((arg) => ({ ...arg, needsCopy: true }));
export const ifCheap = (harms: Harm[]): Harm[] => harms.map((harm) => ({ ...harm, isOptional: true }));

/** Each source of `cp`, `mv` and their like, with the path that it gets. */
function transfers({ operands, optionValues, has, cwd }: Invocation, valued: string): [Argument, Argument][] {
  const sources = operands(valued);
  const [folder] = valued.includes('t') ? optionValues('t', 'target-directory') : [];
  const last = folder ?? sources.pop();
  if (!last) return [];
  const isInto = folder || sources.length > 1 || last.text.endsWith('/') || isFolder(resolve(cwd, last.text));
  return sources.map((source) => {
    const text = isInto && !has('T', 'no-target-directory') ? join(last.text, basename(source.text)) : last.text;
    return [source, last.picks ? last : { text, isGuess: last.isGuess ?? (source.picks && true) }];
  });
}

/** A folder is merged into its destination, where only the files that it has too are replaced. */
function replacedBy(source: Argument, destination: Argument, cwd: string): Harm {
  const from = resolve(cwd, source.text);
  if (source.picks || !isFolder(from)) return destination;
  return { picks: (name) => statOrNothing(join(from, name)) !== undefined, ...destination };
}

const copy = (call: Invocation): Harm[] =>
  call.has('n', 'no-clobber')
    ? []
    : written(transfers(call, 'tSmog').map(([from, to]) => replacedBy(from, to, call.cwd)));

const move = (call: Invocation): Harm[] =>
  transfers(call, 'tS').flatMap(([from, to]): Harm[] => {
    if (from.picks || to.picks) return ifCheap(removed([from], true));
    return [to, { ...from, isRecursive: true, movesTo: to.text }];
  });

function compress(suffix: string | undefined, keeps = false) {
  return ({ has, operands }: Invocation): Harm[] => {
    if (has('ctl', 'stdout', 'to-stdout', 'test', 'list')) return [];
    const inputs = operands('S');
    const unpacks = !suffix || has('d', 'decompress');
    const outputs = inputs.flatMap(({ text, isGuess, picks }) =>
      picks || (unpacks && !PACKED.test(text))
        ? []
        : { text: unpacks ? text.replace(PACKED, '') : text + suffix, isGuess },
    );
    const stays = keeps ? !has('', 'rm') : has('k', 'keep');
    return [...outputs, ...written(stays ? [] : removed(inputs, has('r', 'recursive')))];
  };
}

function rsync(call: Invocation): Harm[] {
  const { has, operands, args, cwd } = call;
  if (has('n', 'dry-run')) return [];
  const sources = operands('ef');
  const last = sources.pop();
  if (!last) return [];
  const deletes = args.some(({ text }) => text.startsWith('--del'));
  const isInto = (source: Argument) => isFolder(resolve(cwd, last.text)) || isFolder(resolve(cwd, source.text));
  const replaced = sources.map((source): Harm => {
    const isContent = source.text.endsWith('/') || !isInto(source);
    const to = { ...last, text: isContent ? last.text : join(last.text, basename(source.text)) };
    if (deletes) return { ...to, isRecursive: true };
    return source.text.includes(':') ? { ...to, isRecursive: true, isGuess: true } : replacedBy(source, to, cwd);
  });
  return [
    ...(has('', 'inplace', 'append') ? written(replaced) : replaced),
    ...(has('', 'remove-source-files') ? removed(sources, true) : []),
  ];
}

function tar({ args, has, operands, optionValues }: Invocation): Harm[] {
  const [first, second] = args;
  const isOldStyle = /^[a-zA-Z]*c[a-zA-Z]*f$/.test(first?.text ?? '') && second;
  const archive = isOldStyle ? [second] : has('c', 'create') ? optionValues('f', 'file') : [];
  return [...written(archive), ...(has('', 'remove-files') ? removed(operands('f'), true) : [])];
}

function database({ args, operands }: Invocation): Harm[] {
  const [file, ...statements] = operands();
  const sql = statements.map(({ text }) => text).join(' ');
  const destroys = /\b(delete|drop|update|replace|alter|truncate|restore)\b/i.test(sql);
  const onlyReads = sql && !destroys && !/\b(insert|create|vacuum|reindex|import|read)\b|=/i.test(sql);
  if (!file || file.picks || onlyReads || args.some(({ text }) => /^--?readonly$/.test(text))) return [];
  const files = written(withSidecars(file.text).map((text) => ({ ...file, text })));
  return destroys ? files : ifCheap(files);
}

function git({ args, cwd }: Invocation): Harm[] {
  let index = 0;
  let folder = cwd;
  for (; args[index]?.text.startsWith('-'); index += /^-[Cc]$/.test(args[index]?.text ?? '') ? 2 : 1)
    if (args[index]?.text === '-C') folder = resolve(folder, args[index + 1]?.text ?? '');
  const call = invocationOf(args.slice(index + 1), folder);
  const { has } = call;
  const top = { text: gitRoot(folder) ?? folder };
  const operands = call.operands('em');
  const named = operands.map((arg) => pathspec(arg, folder));
  const those = (git: Harm['git'], places: Argument[]) => removed(places, true).map((harm) => ({ ...harm, git }));
  // git has these, but undo needs them too.
  const checkedOut = ifCheap(those('unignored', [top]));
  switch (args[index]?.text) {
    case 'clean': {
      const places = has('n', 'dry-run') ? [] : named.length > 0 ? named : [{ text: folder }];
      return [...(has('X') ? [] : those('untracked', places)), ...(has('xX') ? those('ignored', places) : [])];
    }
    case 'reset':
      return has('', 'hard') ? [...those('modified', [top]), ...(named.length > 0 ? checkedOut : [])] : [];
    case 'checkout':
    case 'switch': {
      const staysPut = has('bBcC') ? named.length < 2 : call.args[0]?.text === '--' || operands[0]?.text === '.';
      return [
        ...those('modified', has('f', 'force', 'discard-changes') ? [top] : named),
        ...(staysPut ? [] : checkedOut),
      ];
    }
    case 'restore':
      return has('S', 'staged') && !has('W', 'worktree') ? [] : those('modified', named);
    case 'stash':
      return /^(list|show|drop|clear)$/.test(operands[0]?.text ?? '')
        ? []
        : ifCheap([
            ...those('modified', [top]),
            ...(has('ua', 'include-untracked', 'all') ? those('untracked', [top]) : []),
          ]);
    case 'merge':
    case 'rebase':
    case 'pull':
      return checkedOut;
    case 'rm':
      return has('', 'cached') ? [] : those('unignored', named);
    case 'worktree':
      return operands[0]?.text === 'remove' ? removed(named.slice(1), true) : [];
    default:
      return [];
  }
}

/** git matches a pattern itself, at any depth. */
function pathspec(arg: Argument, folder: string): Argument {
  if (!/^:|[*?]/.test(arg.text)) return { ...arg, text: resolve(folder, arg.text) };
  return {
    text: folder,
    picks: arg.text.startsWith(':') ? () => true : picomatch(arg.text, { bash: true, dot: true }),
  };
}

/** The paths that `find` would visit. Only names narrow them; any other test might pass. */
export function foundBy(args: Argument[]): Argument[] {
  const rest = args.filter(({ text }) => !/^-[HLP]$/.test(text));
  const end = rest.findIndex(({ text }) => /^[-(!]/.test(text));
  const [starts, tests] = end < 0 ? [rest, []] : [rest.slice(0, end), rest.slice(end)];
  const branches = tests
    .map(({ text }) => text)
    .join('\0')
    .split(/\0-or?\0/)
    .filter((branch) => !/-prune$|-empty\b/.test(branch))
    .map((branch) => /(?<!(?:!|-not)\0(?:\(\0)?)-i?name\0([^\0]+)/.exec(branch)?.[1] ?? '*');
  if (branches.length === 0) return [];
  const matches = picomatch(branches, { dot: true, nocase: true, nonegate: true });
  const isGuess = tests.some((test) => test.isGuess) || undefined;
  const picks = (name: string) => isGuess || name.split('/').some((part) => part === '' || matches(part));
  return (starts.length > 0 ? starts : [{ text: '.' }]).map((start) => ({ isGuess, ...start, picks }));
}

function find({ args, cwd }: Invocation): Harm[] {
  const start = args.findIndex(({ text }) => /^-(exec|execdir|ok|delete)$/.test(text));
  if (start < 0) return [];
  const found = foundBy(args.slice(0, start));
  if (args[start]?.text === '-delete') return found;
  const end = args.findIndex(({ text }, n) => n > start && /^[;+]$/.test(text));
  const command = args.slice(start + 1, end < 0 ? undefined : end);
  return [
    ...harmsOf(
      command.flatMap((arg) => (arg.text === '{}' ? found : arg)),
      cwd,
    ),
    ...(args.some(({ text }) => text === '-delete') ? found : []),
  ];
}

const inPlace = ({ args, operands }: Invocation): Harm[] =>
  args.some(({ text }) => /^(-[a-zA-Z0]*i|--in-place)/.test(text)) ? operands('ef') : [];

const PROGRAMS = new Map<string, (call: Invocation) => Harm[]>(
  Object.entries({
    rm: ({ operands, has }) => removed(operands(), has('rR', 'recursive')),
    unlink: ({ operands }) => operands(),
    rimraf: ({ operands }) => removed(operands(), true),
    shred: ({ operands }) => written(operands('ns')),
    truncate: ({ operands }) => written(operands('sr')),
    touch: ({ operands }) => ifCheap(written(operands('dtr'))),
    tee: ({ operands, has }) => (has('a', 'append') ? ifCheap(written(operands())) : written(operands())),
    dd: ({ args }) =>
      written(args.flatMap((arg) => (arg.text.startsWith('of=') ? { ...arg, text: arg.text.slice(3) } : []))),
    sort: ({ optionValues }) => written(optionValues('o', 'output')),
    curl: ({ optionValues }) => written(optionValues('o', 'output')),
    wget: ({ optionValues }) => written(optionValues('O', 'output-document')),
    zip: ({ operands, has }) => (has('m', 'move') ? removed(operands(), has('r')) : operands().slice(0, 1)),
    ln: (call) => (call.has('f', 'force') ? transfers(call, 'tS').map(([, to]) => to) : []),
    cp: copy,
    install: copy,
    mv: move,
    sed: inPlace,
    perl: inPlace,
    sqlite3: database,
    duckdb: database,
    rsync,
    tar,
    find,
    git,
    ...Object.fromEntries(Object.entries(SUFFIXES).map(([name, suffix]) => [name, compress(suffix, name === 'zstd')])),
    ...Object.fromEntries(['gunzip', 'unpigz', 'bunzip2', 'unxz', 'unlzma'].map((name) => [name, compress(undefined)])),
    unzstd: compress(undefined, true),
  } satisfies Record<string, (call: Invocation) => Harm[]>),
);

export const DESTRUCTIVE_PROGRAMS = [...PROGRAMS.keys()];

/** What one simple command would destroy. Relative paths are from `cwd`. */
export function harmsOf([program = ANYTHING, ...args]: Argument[], cwd: string): Harm[] {
  return PROGRAMS.get(basename(program.text))?.(invocationOf(args, cwd)) ?? [];
}

function invocationOf(args: Argument[], cwd: string): Invocation {
  const end = args.findIndex(({ text }) => text === '--');
  const isOption = ({ text }: Argument, n: number) => /^-./.test(text) && (end < 0 || n <= end);
  const options = args.filter(isOption).map(({ text }) => text);
  const takesValue = (n: number, letters: string) => {
    const arg = args[n];
    return (
      arg !== undefined && isOption(arg, n) && /^-[a-zA-Z]+$/.test(arg.text) && letters.includes(arg.text.slice(-1))
    );
  };
  return {
    args,
    cwd,
    has: (letters, ...long) =>
      options.some((option) =>
        option.startsWith('--')
          ? long.includes(option.slice(2))
          : [...letters].some((letter) => option.includes(letter)),
      ),
    operands: (valued = '') => args.filter((arg, n) => !isOption(arg, n) && !takesValue(n - 1, valued)),
    optionValues: (letter, long) =>
      args.flatMap((arg, n) => {
        if (takesValue(n - 1, letter) || args[n - 1]?.text === `--${long}`) return arg;
        return arg.text.startsWith(`--${long}=`) ? { ...arg, text: arg.text.slice(arg.text.indexOf('=') + 1) } : [];
      }),
  };
}
