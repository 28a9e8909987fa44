import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import { readSmallFile } from '../../../base/fs/files.ts';
import { globMatcher } from '../../../base/fs/glob.ts';
import { ancestors, contains, isDirect, statOrNothing } from '../../../base/fs/paths.ts';
import { slashed } from '../../../base/platform.ts';
import { isReadOnly } from '../../../base/shell-syntax/command-kinds.ts';
import { readShell, type ShellPart, withoutGitOptions } from '../../../base/shell-syntax/parse.ts';
import { SHELL_NAME } from '../../../base/shell-syntax/shells.ts';
import { type Effect, Intent } from './intent.ts';
import { kindOf, type ProgramKind, RUNNER, SHELL } from './programs.ts';
import type { Way } from './versions.ts';

const MAX_DEPTH = 3;
const MAX_FOLDERS = 16;
const ALL: Effect[] = ['write', 'remove', 'place'];
/** What each tool does to its operands: to all but the last, and to the last. */
const TOOLS = new Map<string, [Effect[], Effect[]]>([
  ['cp', [[], ['write', 'place', 'clone']]],
  ['install', [[], ['write', 'place', 'clone']]],
  ['ln', [[], ['place']]],
  ['mv', [['remove'], ALL]],
  ...same('rm rmdir unlink shred', ['remove']),
  ...same('chmod touch mkdir', ['place']),
  ...same('truncate fallocate', ['write', 'place', 'clone']),
  ...same('tee sed sort dd sponge dos2unix unix2dos', ['write', 'place']),
]);
const HARMLESS = /^(export|set|unset|local|declare|shift|exit|return|break|continue|wait|trap|kill|yes|\[\[|builtin)$/;
const REPLACES = /^(sed|perl|rm|unlink|mv)$/;
const BACKUP_SUFFIX = /^(?:-[a-zA-Z]*?i|--in-place=)(.+)/;
const GIT_KEEPS_FILES = /^(add|commit|branch|tag|fetch|push|config|remote|init|gc|notes|update-\w+)$/;
const GIT_KEEPS_BRANCHES = /^(add|rm|mv|restore|clean|config|tag|apply)$/;
const GIT_TAKES_PATHS = /^(rm|mv|restore)$/;
const COMPRESSOR = /^((g|gun|b|bun)zip2?|(un)?(pigz|xz|lzma|zstd))$/;
const SHELL_SCRIPT = new RegExp(`^#!.*\\b${SHELL_NAME}\\b`);
const REMOVING_CALL = /\b(unlink|rm|rmdir|rmtree|remove|rename|move|delete)(Sync|All)?\s*\(/i;
const WRITING_CALL =
  /\b(write|append|copy|mkdir|makedirs|chmod|symlink|touch|save|to_)\w*\s*\(|\bopen\w*\(.*['"](r\+|[wax])/i;
/** A folder to which code adds a name, as in `'src/' + name`. */
const FOLDER_PREFIX = /(?<=['"`])[\w./@-]*\w\/(?=['"`]\s*\+|\$?\{)/g;
/** As in `p = 'a.py'` or `const file = path.resolve('a.js')`. */
const PATH_VARIABLE = /(\w+) ?= ?(?:[\w.]*(?:Path|resolve)\()?(['"][\w./@-]+['"])\)?\s*$/;
const LOOP = /\bfor (\w+) in ([^;\n$`'"]+)[;\n]/g;
const LOOP_BODY = /[;\n]\s*do\s.*?\bdone\b/gs;
/** As in `echo text >> file`, with no option, escape or command in the text. */
const ECHO_APPEND = /(?:^|[;&\n])\s*echo (?!-)((?:"[^"`\\(\n]*"|'[^'\\\n]*'|[\w $=.,:/-]){0,200})>> *([\w./-]+)/g;
const VARIABLE = /\$\{[^}]*\}|\$\(.*\)|`.*`|\$[\w@*]+|^…$|^\{\}$/g;

function same(names: string, effects: Effect[]): [string, [Effect[], Effect[]]][] {
  return names.split(' ').map((name) => [name, [effects, effects]]);
}

/** Reads the commands' text and the scripts that they start. Nothing is run. */
export const readIntent = (root: string, commands: string[]): Intent => new IntentReader(root, commands).intent;

class IntentReader {
  readonly intent = new Intent();
  readonly #root: string;
  /** Where they may have stood. Which `cd` applies to which command is not followed. */
  readonly #folders: string[];
  /** The words that each loop goes through, by the ways to write its variable. */
  readonly #loops = new Map<string, string[]>();
  readonly #loopBodies: string[] = [];
  #mayFollowLinks = false;

  constructor(root: string, commands: string[]) {
    this.#root = root;
    this.#folders = [root];
    for (const command of commands) this.#readScript(command, 0);
  }

  #readScript(source: string, depth: number): void {
    const { parts, writes, obscure } = readShell(source);
    for (const [, name, list = ''] of source.matchAll(LOOP)) {
      for (const use of [`$${name}`, `\${${name}}`])
        this.#loops.set(use, [...(this.#loops.get(use) ?? []), ...list.trim().split(/\s+/)]);
    }
    this.#loopBodies.push(...(source.match(LOOP_BODY) ?? []));
    if (obscure) this.intent.kinds.add('unknown');
    for (const [name, ...args] of parts.map(({ words }) => (words[0] === 'builtin' ? words.slice(1) : words))) {
      const folders = name === 'cd' || name === 'pushd' ? this.#locate(args.at(-1) ?? '.') : [];
      if (this.#folders.length < MAX_FOLDERS) this.#folders.push(...folders);
    }
    for (const path of writes) this.#target(path, ['write', 'place'], false, 'inPlace');
    for (const [, text = '', file = ''] of source.matchAll(ECHO_APPEND)) {
      const [, start = ''] = /^["']?([^\s"'$]*)/.exec(text) ?? [];
      for (const path of this.#locate(file)) this.intent.echoed.push({ path, start });
    }
    for (const part of parts) if (!isReadOnly(part)) this.#readCommand(part, source, depth);
  }

  #readCommand(part: ShellPart, source: string, depth: number): void {
    const [program = '', ...args] = part.words;
    const name = basename(program);
    const operands = args.filter((arg) => !arg.startsWith('-'));
    const tool = TOOLS.get(name === 'perl' && args.some((arg) => /^-\w*i/.test(arg)) ? 'sed' : name);
    if (tool) this.#readTool(name, args, operands, tool);
    else if (name === 'git') this.#readGit(withoutGitOptions(part).words.slice(1), args.includes('-C'));
    else if (COMPRESSOR.test(name)) for (const file of operands) this.#readCompressed(file, args.includes('-r'));
    else if (name === 'find') this.#readFind(args);
    else if (!HARMLESS.test(name)) {
      const kind = kindOf(part.words);
      const script = RUNNER.test(name) || SHELL.test(name) ? operands.find((each) => !RUNNER.test(each)) : program;
      // What a script does says more than its name.
      const isRead = depth < MAX_DEPTH && script !== undefined && this.#follow(name, script, kind, depth + 1);
      if (!isRead || kind === 'check') this.intent.kinds.add(kind);
      if (kind === 'check') return;
      if (kind === 'formatter' && !isRead) this.intent.passes.push({ effects: [], way: 'inPlace', times: 1 });
      for (const word of args.filter((each) => each !== script))
        for (const path of this.#locate(word.replace(/^--?[\w-]+=/, ''))) this.intent.mentioned.add(path);
      // A program given with -c or -e, or in a here-document.
      if (RUNNER.test(name) && (!script || /[\s(]/.test(script))) this.#readCode(source);
    }
  }

  #readTool(name: string, args: string[], operands: string[], [others, last]: [Effect[], Effect[]]): void {
    const isDeep = name === 'mv' || args.some((arg) => /^(-[a-z]*[rRa]|--recursive|--archive)/.test(arg));
    const files = /^(sed|perl|chmod)$/.test(name) && operands.length > 1 ? operands.slice(1) : operands;
    const suffix = /^(sed|perl)$/.test(name) && args.map((arg) => BACKUP_SUFFIX.exec(arg)?.[1]).find(Boolean);
    for (const [n, file] of files.entries()) {
      const isLast = n === files.length - 1;
      const way = name === 'mv' && isLast ? 'derive' : REPLACES.test(name) ? 'replace' : 'any';
      const path = file.replace(/^of=/, '');
      if (isLast && others !== last) {
        // What goes into a folder keeps its name, and the rest of that folder is not touched.
        for (const source of files.slice(0, -1)) this.#target(`${path}/${basename(source)}`, last, isDeep, way);
        if (files.length === 1) this.#target(basename(path), last, isDeep, way);
      }
      this.#target(path, isLast ? last : others, isDeep, way);
      if (suffix) for (const end of [path, path + suffix]) this.#target(end, ['place'], false, way);
    }
    if (name === 'ln' && operands.length > 0 && args.some((arg) => /^-\w*s/.test(arg))) this.#mayFollowLinks = true;
  }

  /** The file goes, and one comes with an extension more or less. */
  #readCompressed(file: string, isDeep: boolean): void {
    this.#target(file, isDeep ? ALL : ['remove'], isDeep, isDeep ? 'any' : 'replace');
    for (const result of [`${file}.{gz,bz2,xz,lzma,zst}`, file.replace(/\.(gz|bz2|xz|lzma|zst)$/, '')])
      if (result !== file) this.#target(result, ['write', 'place'], false, 'derive');
  }

  #readGit([verb = '', ...args]: string[], isElsewhere: boolean): void {
    this.intent.usesGit = true;
    this.intent.makesRepositories ||= /^(clone|init|submodule|worktree|mv)$/.test(verb);
    if (verb === 'commit') this.intent.branchMoves += this.#timesOf(verb);
    else if (!GIT_KEEPS_BRANCHES.test(verb) && !(verb === 'checkout' && args.includes('--')))
      this.intent.branchMoves = Infinity;
    if (GIT_KEEPS_FILES.test(verb)) return;
    if (verb === 'clean') {
      if (args.some((arg) => /^-[a-z]*x/i.test(arg))) this.intent.cleans = 'ignored too';
      this.intent.cleans ??= 'untracked';
      return;
    }
    const paths = GIT_TAKES_PATHS.test(verb) || args.includes('--') ? args.slice(args.indexOf('--') + 1) : [];
    // A pattern of git's matches more than the shell's would.
    if (paths.length > 0 && !isElsewhere && !paths.some((path) => /[*?[:]/.test(path))) {
      const onlyWrites = verb === 'checkout' && !args.includes('--no-overlay');
      for (const path of paths)
        this.#target(path, onlyWrites ? ['write', 'place'] : ALL, true, onlyWrites ? 'recreate' : 'any');
      return;
    }
    this.intent.kinds.add('generator');
    this.intent.passes.push({ effects: [], way: 'recreate', times: 1 });
    for (const effect of ALL) this.intent.unnamed.add(effect);
    for (const arg of args) if (/^[^-.]/.test(arg)) this.#target(arg, ALL, verb === 'clone');
  }

  #readFind(args: string[]): void {
    const pattern = args[args.findIndex((arg) => /^-i?name$/.test(arg)) + 1];
    const start = args.findIndex((arg) => /^-exec(dir)?$/.test(arg));
    const words = args.includes('-delete') ? ['rm', '{}'] : args.slice(start + 1).filter((arg) => !/^[+;]$/.test(arg));
    const found = pattern && pattern !== args[0] ? `**/${pattern}` : '{}';
    const given = words.map((word) => (word === '{}' ? found : word));
    this.#readCommand({ words: given, literal: given.length, assignments: [] }, '', MAX_DEPTH);
  }

  /**
   * Reads the package script or the file that a command starts, and says whether that was in the shell's
   * language. A test's own file is full of writes to scratch files, so only a shell script's plain redirections count.
   */
  #follow(program: string, script: string, kind: ProgramKind, depth: number): boolean {
    const scripts: string[] = [];
    for (const folder of this.#folders) {
      if (/^(npm|pnpm|yarn|bun)$/.test(program)) scripts.push(...packageScripts(folder, script));
      const path = resolve(folder, script);
      const text = contains(this.#root, path) ? readSmallFile(path) : undefined;
      if (text === undefined) continue;
      const isShell = SHELL.test(program) || SHELL_SCRIPT.test(text);
      if (kind === 'check') {
        for (const file of isShell ? readShell(text).writes : [])
          if (/^[\w./-]+$/.test(file)) this.#target(file, ['write', 'place'], false);
      } else if (isShell) scripts.push(text);
      else this.#readCode(text);
    }
    for (const text of scripts) this.#readScript(text, depth);
    // `"format": "our-tool"` is a formatter still.
    return scripts.length > 0 && !this.intent.kinds.has('unknown');
  }

  /** In a language other than the shell's, a path counts if it is quoted in a statement that writes or removes. */
  #readCode(code: string): void {
    const variables = new Map<string, string>();
    for (const line of code.split(/[\n;]/)) {
      const [, name, value] = PATH_VARIABLE.exec(line) ?? [];
      if (name && value) variables.set(name, value);
      const statement = line.replace(/\b\w+\b/g, (word) => variables.get(word) ?? word);
      const removes = REMOVING_CALL.test(statement);
      if (!removes && !WRITING_CALL.test(statement)) continue;
      const paths = [...statement.matchAll(/(?<=['"`])[\w./@-]*\w[\w./@-]*(?=\\?['"`])/g)].map(([path]) => path);
      for (const path of paths) this.#target(path, removes ? ALL : ['write', 'place'], removes);
      for (const prefix of removes ? [] : (statement.match(FOLDER_PREFIX) ?? []))
        for (const folder of this.#locate(prefix)) this.intent.writtenFolders.add(folder);
      if (paths.length === 0) this.intent.unnamed.add(removes ? 'remove' : 'place');
    }
  }

  #target(word: string, effects: Effect[], isDeep: boolean, way: Way = 'any', times = this.#timesOf(word)): void {
    const items = this.#loops.get(word);
    for (const item of items ?? []) this.#target(item, effects, isDeep, way, 1);
    if (items) return;
    const pattern = word.replace(/^\$\{?(TMPDIR|HOME)\}?/, '/dev/null').replace(VARIABLE, '*');
    if (pattern !== word && /^[*/]+$/.test(pattern)) {
      for (const effect of effects) this.intent.unnamed.add(effect);
      return;
    }
    for (const path of this.#locate(pattern.startsWith('*') && pattern !== word ? `**/${pattern}` : pattern)) {
      const glob = /[*?[{]/.test(pattern) ? globMatcher([slashed(path)]) : undefined;
      if (!glob) this.intent.literals.add(path);
      this.intent.targets.push({
        effects,
        isDeep,
        way,
        times,
        matches: (each) => each === path || Boolean(glob?.(slashed(each))),
      });
      if (effects.includes('place')) for (const folder of ancestors(dirname(path))) this.intent.parents.add(folder);
      // Through a symlink, the path that changes is not the one that is named.
      const isLinked = () => !isDirect(dirname(path)) || (!effects.includes('remove') && isLink(path));
      if (contains(this.#root, path) && (this.#mayFollowLinks || isLinked()))
        for (const effect of effects) this.intent.unnamed.add(effect);
    }
  }

  /** A loop changes a path that it spells out in each round, and one that is in a variable in one of them. */
  #timesOf(word: string): number {
    return !word.includes('$') && this.#loopBodies.some((body) => body.includes(word)) ? Infinity : 1;
  }

  #locate(word: string): string[] {
    return word.length > 1024 || word.includes('\0')
      ? []
      : [...new Set(this.#folders.map((each) => resolve(each, word)))];
  }
}

/** The stat throws for a word that is too long to be a name. */
const isLink = (path: string): boolean => attempt(() => statOrNothing(path))?.isSymbolicLink() ?? false;

function packageScripts(folder: string, name: string): string[] {
  const scripts = attempt(() => JSON.parse(readSmallFile(join(folder, 'package.json'))?.trim() ?? '{}').scripts);
  return [`pre${name}`, name, `post${name}`].map((each) => scripts?.[each]).filter((text) => typeof text === 'string');
}
