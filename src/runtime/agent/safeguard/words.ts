import { isAbsolute, join } from 'node:path';
import picomatch from 'picomatch';
import type { ParsedScript, Word, WordPart } from 'unbash';
import { tryListing } from '../../base/fs/files.ts';

const MAX_PATTERNS = 1000;

/** A word as a program would get it, as far as that can be told beforehand. */
export interface Argument {
  text: string;
  /** It is one of the things that a computed word might be. */
  isGuess?: boolean;
  /** It stands for the paths below `text` that this picks by their relative name, as `find` prints them. */
  picks?: (name: string) => boolean;
}

/** What a word that is wholly computed might name. */
export const ANYTHING: Argument = { text: '.', isGuess: true, picks: () => true };

export interface Scope {
  cwd: string;
  /** A `cd` went somewhere that cannot be told. */
  isAstray?: boolean;
  variables: Map<string, Argument[]>;
}

type OutputOf = (script: ParsedScript | undefined) => Argument[];

const quote = (text: string): string => text.replace(/[\\*?[\]{}(),!+@|]/g, '\\$&');
const unquote = (pattern: string): string => pattern.replace(/\\(.)/gs, '$1');

/** Does the shell's expansions on a word, running nothing. */
export function expand(word: Word, scope: Scope, outputOf: OutputOf): Argument[] {
  const valuesOf = (part: WordPart): Argument[] | undefined => {
    if (part.type === 'CommandExpansion') return outputOf(part.script);
    if (part.type !== 'SimpleExpansion' && part.type !== 'ParameterExpansion') return undefined;
    // `${name:?}` only guards against an empty value.
    const name = /^\$\{?(\w+)(:?\?.*)?\}?$/.exec(part.text)?.[1] ?? '';
    return name === 'PWD' ? [{ text: scope.cwd }] : (scope.variables.get(name) ?? [ANYTHING]);
  };
  const parts = (word.parts ?? []).flatMap((part): WordPart[] =>
    part.type === 'DoubleQuoted' ? [...part.parts] : [part],
  );
  const whole = parts.length === 1 && parts[0] && valuesOf(parts[0]);
  if (whole) return whole;

  let isGuess: true | undefined;
  const patternsOf = (part: WordPart): string[] => {
    if (part.type === 'Glob' || part.type === 'ExtendedGlob') return [part.text];
    if (part.type === 'BraceExpansion' && !part.text.includes('$')) return alternativesIn(part.text);
    if ('value' in part) return [quote(part.value)];
    const values = valuesOf(part);
    if (values?.every((value) => !value.picks && !value.isGuess)) return values.map(({ text }) => quote(text));
    isGuess = true;
    return ['*'];
  };
  let patterns = word.parts ? [''] : [quote(word.value)];
  for (const endings of parts.map(patternsOf))
    patterns = patterns.flatMap((start) => endings.map((ending) => start + ending)).slice(0, MAX_PATTERNS);
  const home = /^~(\/|$)/.test(word.text) ? scope.variables.get('HOME')?.[0]?.text : undefined;
  return patterns
    .flatMap((pattern) => glob(home ? quote(home) + pattern.slice(1) : pattern, scope.cwd))
    .map((text) => ({ text, isGuess }));
}

/** A range, or braces within braces, are left for the glob to match. */
const alternativesIn = (braces: string): string[] =>
  /^\{[^{}]*,[^{}]*\}$/.test(braces) ? braces.slice(1, -1).replace(/["']/g, '').split(',') : [braces];

const isPattern = (pattern: string): boolean => /[*?[{(]/.test(pattern.replace(/\\./gs, ''));

/** As in the shell, a pattern that matches nothing stands for itself. */
function glob(pattern: string, cwd: string): string[] {
  if (!isPattern(pattern)) return [unquote(pattern)];
  let found = [''];
  for (const [n, segment] of pattern.split('/').entries()) {
    const matches = isPattern(segment) ? picomatch(segment, { nonegate: true, posix: true }) : undefined;
    found = found.flatMap((start) => {
      const folder = n === 0 ? '' : `${start}/`;
      if (!matches) return folder + unquote(segment);
      const entries = tryListing(isAbsolute(folder) ? folder : join(cwd, folder)) ?? [];
      return entries.flatMap(({ name }) => (matches(name) ? folder + name : []));
    });
  }
  return found.length > 0 ? found : [unquote(pattern)];
}
