import { parentPort } from 'node:worker_threads';
import { createHighlighterCoreSync, type GrammarState, type ThemeInput } from 'shiki/core';
import { createJavaScriptRegexEngine } from 'shiki/engine/javascript';
import { type Language, loadGrammar } from './grammars.ts';
import type { Theme } from './themes.ts';

export interface HighlightRequest {
  line: string;
  language: Language;
  theme: Theme;
  /** The first line of a block, which carries no state over from the line before. */
  first: boolean;
}

/** A colour is `#rrggbb`, or in the classic theme `#0000nn` for the terminal's colour code nn. */
export type Token = [text: string, colour: string | undefined];

const scopes = (foreground: string, ...scope: string[]) => ({ scope, settings: { foreground } });

const THEME_SOURCES: Record<Theme, ThemeInput> = {
  classic: {
    name: 'classic',
    fg: '#000039',
    bg: '#000049',
    settings: [
      scopes('#000090', 'comment', 'punctuation.definition.comment'),
      scopes('#000032', 'string', 'markup.inserted'),
      scopes('#000031', 'markup.deleted'),
      scopes('#000035', 'keyword', 'storage'),
      scopes('#000033', 'constant'),
      scopes('#000034', 'entity.name.function', 'support.function', 'entity.name.tag', 'markup.heading'),
      scopes('#000036', 'entity.name.type', 'support.type', 'support.class', 'meta.diff.range'),
      scopes('#000039', 'keyword.operator', 'string.unquoted', 'meta.template.expression'),
    ],
  },
  'atom-one-dark': () => import('shiki/themes/one-dark-pro.mjs'),
  dracula: () => import('shiki/themes/dracula.mjs'),
};

const THEME_NAMES: Record<Theme, string> = { classic: 'classic', 'atom-one-dark': 'one-dark-pro', dracula: 'dracula' };

const shiki = createHighlighterCoreSync({
  engine: createJavaScriptRegexEngine({ forgiving: true }),
  langs: [],
  themes: [],
});
const loaded = new Set<string>();
let state: GrammarState | undefined;

async function highlight({ line, language, theme, first }: HighlightRequest): Promise<Token[]> {
  if (!loaded.has(language)) await shiki.loadLanguage(loadGrammar(language));
  if (!loaded.has(theme)) await shiki.loadTheme(THEME_SOURCES[theme]);
  loaded.add(language).add(theme);
  const options = { lang: language, theme: THEME_NAMES[theme], tokenizeMaxLineLength: 2000 };
  const lines = shiki.codeToTokensBase(line, { ...options, grammarState: first ? undefined : state });
  state = shiki.getLastGrammarState(lines);
  return lines.flat().map(({ content, color }) => [content, color]);
}

let queue: Promise<unknown> = Promise.resolve();
parentPort?.on('message', (request: HighlightRequest) => {
  // A line that cannot be highlighted is still shown, plain.
  queue = queue.then(() => highlight(request).catch(() => undefined)).then((tokens) => parentPort?.postMessage(tokens));
});
