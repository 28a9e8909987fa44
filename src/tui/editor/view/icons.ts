import { basename, extname } from 'node:path';
import chalk from 'chalk';
import { style } from '../../../text/style.ts';
import { languageNamed } from '../../markdown/grammars.ts';

/** Every symbol that the editor draws. Each takes one cell, and is in ordinary monospace fonts. */

export const MARKS = {
  closed: '▸',
  open: '▾',
  unsaved: '●',
  holdsChanges: '•',
  problem: '!',
  wrapped: '┆',
  upright: '│',
  level: '─',
  crossing: '┼',
  branch: '┬',
  separator: ' · ',
};

/** Blue and magenta tell kinds of file apart, because the other colours already have meanings. */
const ICONS = {
  folder: () => chalk.blue('■'),
  code: () => chalk.magenta('◆'),
  script: () => chalk.magenta('$'),
  markup: () => chalk.magenta('◇'),
  settings: () => chalk.blue('≡'),
  data: () => chalk.blue('#'),
  prose: () => '¶',
  binary: () => style.quiet('□'),
  link: () => style.quiet('→'),
  other: () => style.quiet('·'),
};

export type Kind = keyof typeof ICONS;

const EXTENSIONS: [Kind, RegExp][] = [
  ['script', /^(sh|bash|zsh|fish|ps1|bat|cmd|makefile|mk|dockerfile)$/],
  ['markup', /^(html?|xml|svg|s?css|less|vue|svelte|astro)$/],
  ['settings', /^(jsonc?|ya?ml|toml|ini|acl|hcl|tf|conf|cfg|lock|env|\..+)$/],
  ['data', /^(csv|tsv|jsonl|sql|log)$/],
  ['prose', /^(mdx?|markdown|txt|rst|adoc|tex|readme|licen[cs]e)$/],
  ['binary', /^(png|jpe?g|gif|webp|ico|pdf|zip|t?gz|xz|tar|wasm|so|exe|bin|woff2?|ttf|mp[34]|docx|xlsx|db)$/],
];

/** A file's extension, or its whole name if it has none, such as Makefile. */
export const typeOf = (path: string): string => (extname(path).slice(1) || basename(path)).toLowerCase();

export function kindOf(path: string): Kind {
  const type = typeOf(path);
  return EXTENSIONS.find(([, pattern]) => pattern.test(type))?.[0] ?? (languageNamed(type) ? 'code' : 'other');
}

export const icon = (kind: Kind): string => ICONS[kind]();

/** One letter for git's two. */
export function gitMark(state: string | undefined): string {
  if (!state) return '';
  if (state === MARKS.holdsChanges) return style.caution(state);
  if (/U|AA|DD/.test(state)) return style.bad('U');
  if (state.includes('D')) return style.bad('D');
  return /^[?A]/.test(state) ? style.good(state.charAt(0)) : style.caution('M');
}
