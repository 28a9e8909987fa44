import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { type Command, type ParsedScript, parse, type Redirection, type SyntaxNode, type Word } from 'unbash';
import { contains, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { unwrapped } from '../../base/shell-syntax/parse.ts';
import { isShell } from '../../base/shell-syntax/shells.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import { foundBy, type Harm, harmsOf, ifCheap } from './programs.ts';
import { ANYTHING, type Argument, expand, type Scope } from './words.ts';

const MAX_DEPTH = 8;
/** Stands for what `mktemp` will make: nothing is there to lose. */
const FRESH = '/dev/null/fresh';

/** What a command would destroy, at a real absolute path. */
export interface Target extends Omit<Harm, 'text'> {
  path: string;
}

/** Reads a script in the order it would run, following `cd`, variables and loops, and gives what it visibly destroys. */
export function targetsOf(source: string, cwd: string, home: string): Target[] {
  const reader = new Reader();
  try {
    reader.readSource(source, { cwd, variables: new Map([['HOME', [{ text: home }]]]) });
  } catch (error) {
    // Nested too deeply for the stack. What it destroys is then told afterwards, as for a script.
    if (!(error instanceof RangeError)) throw error;
  }
  return reader.targets;
}

const subshellOf = (scope: Scope): Scope => ({ ...scope, variables: new Map(scope.variables) });

class Reader {
  readonly targets: Target[] = [];
  /** Names that earlier commands mention, and so may have made into folders. */
  readonly #mentioned = new Set<string>();
  #depth = 0;

  readSource(source: string, scope: Scope): void {
    if (++this.#depth <= MAX_DEPTH) this.#read(parse(source), scope);
    this.#depth--;
  }

  /** Gives the paths that it prints, or `input` if it only filters those. */
  #read(node: SyntaxNode | undefined, scope: Scope, input = [ANYTHING]): Argument[] {
    const inOrder = (nodes: readonly (SyntaxNode | undefined)[], where = scope) =>
      nodes.map((each) => this.#read(each, where, input)).at(-1) ?? [];
    switch (node?.type) {
      case 'Command':
        return this.#readCommand(node, scope, input);
      case 'Statement':
        return this.#read(node.command, scope, input);
      case 'Script':
      case 'CompoundList':
      case 'AndOr':
        return inOrder(node.commands);
      case 'Pipeline':
        return node.commands.reduce((piped, each) => this.#read(each, subshellOf(scope), piped), input);
      case 'Redirected':
        this.#readRedirects(node.redirects, scope);
        return inOrder([node.command]);
      case 'Subshell':
      case 'Function':
        return inOrder([node.body], subshellOf(scope));
      case 'For':
        scope.variables.set(node.name.value, node.wordlist?.flatMap((word) => this.#expand(word, scope)) ?? [ANYTHING]);
        return inOrder([node.body]);
      case 'If':
        return inOrder([node.clause, node.then, ...node.elif, node.else]);
      case 'Elif':
        return inOrder([node.clause, node.then]);
      case 'While':
        return inOrder([node.clause, node.body]);
      case 'Case':
        return inOrder(node.items);
      case 'CaseItem':
      case 'BraceGroup':
      case 'ArithmeticFor':
        return inOrder([node.body]);
      default:
        return [ANYTHING];
    }
  }

  #expand(word: Word, scope: Scope): Argument[] {
    return expand(word, scope, (script: ParsedScript | undefined) => this.#read(script, subshellOf(scope)));
  }

  #readRedirects(redirects: readonly Redirection[], scope: Scope): void {
    for (const redirect of redirects) {
      if (redirect.type !== 'Redirect' || !redirect.target || !redirect.operator.includes('>')) continue;
      if (redirect.operator === '>&' && /^(\d+|-)$/.test(redirect.target.value)) continue;
      const files = this.#expand(redirect.target, scope).map((file) => ({ ...file, needsCopy: true }));
      this.#add(redirect.operator.endsWith('>>') ? ifCheap(files) : files, scope);
    }
  }

  #readCommand(command: Command, scope: Scope, input: Argument[]): Argument[] {
    this.#readRedirects(command.redirects, scope);
    const words: Argument[][] = [];
    for (const item of [...command.prefix, command.name, ...command.args]) {
      if (item?.type === 'Word') words.push(this.#expand(item, scope));
      if (item?.type !== 'Assignment') continue;
      const values = (item.value.type === 'Word' ? [item.value] : item.value.elements).flatMap((word) =>
        this.#expand(word, scope),
      );
      scope.variables.set(item.name, values);
    }
    return this.#run(words.flat(), scope, input);
  }

  #run(words: Argument[], scope: Scope, input: Argument[]): Argument[] {
    const [program, ...args] = words;
    const name = basename(program?.text ?? '');
    const operands = args.filter(({ text }) => !text.startsWith('-'));
    const inner = unwrapped({ words: [name, ...args.map(({ text }) => text)], literal: 0, assignments: [] });
    if (name === 'xargs') {
      const wrapped = inner ? words.slice(1 - inner.words.length) : operands;
      const isPlaceholder = ({ text }: Argument) => text === '{}' || text === '%';
      const filled = wrapped.flatMap((arg) => (isPlaceholder(arg) ? input : arg));
      return this.#run(wrapped.some(isPlaceholder) ? filled : [...wrapped, ...input], scope, input);
    }
    if (inner) return this.#run(words.slice(-inner.words.length), scope, input);
    if (isShell(name)) {
      if (args.some(({ text }) => /^-\w*c\w*$/.test(text)))
        for (const { text } of operands) this.readSource(text, subshellOf(scope));
      return [ANYTHING];
    }

    switch (name) {
      case 'sudo':
      case 'doas':
      case 'npx':
      case 'busybox':
        return operands[0] ? this.#run(args.slice(args.indexOf(operands[0])), scope, input) : [];
      case 'eval':
        this.readSource(args.map(({ text }) => text).join(' '), scope);
        return [ANYTHING];
      case 'cd':
      case 'pushd':
      case 'popd':
        this.#changeFolder(name === 'popd' || args[0]?.text === '-' ? 'OLDPWD' : (operands[0] ?? 'HOME'), scope);
        return [];
      case 'read':
        for (const { text } of operands) scope.variables.set(text, input);
        return [];
      case 'mktemp':
        return [{ text: FRESH }];
      case 'pwd':
        return [{ text: scope.cwd }];
      case 'echo':
        return operands;
      case 'head':
      case 'tail':
      case 'grep':
        return operands.length > 1 ? [ANYTHING] : input;
    }
    this.#add(harmsOf(words, scope.cwd), scope);
    for (const { text } of operands) this.#mentioned.add(basename(text, '.git'));
    if (name === 'find') return foundBy(args);
    if (name === 'ls') return operands.length > 0 ? operands.map((arg) => ({ picks: () => true, ...arg })) : [ANYTHING];
    return args.some(({ text }) => text === '--show-toplevel')
      ? [{ text: gitRoot(scope.cwd) ?? scope.cwd }]
      : [ANYTHING];
  }

  #changeFolder(where: Argument | 'HOME' | 'OLDPWD', scope: Scope): void {
    const [to = ANYTHING] = typeof where === 'string' ? (scope.variables.get(where) ?? []) : [where];
    const folder = resolve(scope.cwd, to.text);
    scope.variables.set('OLDPWD', [{ text: scope.cwd }]);
    // If it fails, the next command may run where the shell still is.
    if (!to.isGuess && (contains(FRESH, folder) || this.#mentioned.has(basename(folder)) || existsSync(folder)))
      scope.cwd = folder;
    else scope.isAstray = true;
  }

  #add(harms: Harm[], { cwd, isAstray }: Scope): void {
    const earlierMoves = this.targets.filter(({ movesTo }) => movesTo);
    for (const { text, movesTo, ...harm } of harms) {
      // Copying all that a computed name might be would make every such command slow.
      if (text === '' || (harm.needsCopy && harm.picks === ANYTHING.picks)) continue;
      const path = locate(text, cwd, harm.needsCopy || /\/\.?$/.test(text));
      if (!path) continue;
      const isGuess = harm.isGuess || (isAstray && !isAbsolute(text));
      // What an earlier `mv` brings here is still at its old place.
      for (const { path: from, movesTo: to } of movesTo ? [] : earlierMoves) {
        if (to && contains(to, path)) this.targets.push({ ...harm, isGuess, path: from + path.slice(to.length) });
        else if (to && harm.isRecursive && contains(path, to)) this.targets.push({ ...harm, isGuess, path: from });
      }
      this.targets.push({ ...harm, isGuess, path, movesTo: movesTo && locate(movesTo, cwd, false) });
    }
  }
}

/** A symlink is removed itself, but written through. */
function locate(text: string, cwd: string, followsLink: boolean): string | undefined {
  const path = resolve(cwd, text);
  try {
    // It throws for a name that no file can have.
    statOrNothing(path);
    return followsLink ? realLocation(path) : join(realLocation(dirname(path)), basename(path));
  } catch {
    // Most words are no usable path.
    return undefined;
  }
}
