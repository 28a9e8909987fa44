/** Definitions are found by pattern, so that no language server has to run. Each becomes a term that no word can be. */

const AFTER_KEYWORD =
  /\b(?:function\*?|class|def|fn|fun|func(?: \([^)\n]{1,80}\))?|interface|type|struct|enum|trait|module|const|let|var|val|define) +([\p{L}_$][\p{L}\p{N}_$]*)/gu;
/** A method, or a function in C or Java. */
const BEFORE_BODY = /^[ \t]*(?:[\w<>*&[\]]+ ){0,5}[*#]?(\w+)\(.*\{$/gm;
const WORD = /[\p{L}\p{N}_$]+/gu;
const IDENTIFIER = /\p{Ll}\p{Lu}|_/u;

const termFor = (name = ''): string => `:${name}`;

export const definedSymbols = (text: string): string[] => [
  ...new Set([...text.matchAll(AFTER_KEYWORD), ...text.matchAll(BEFORE_BODY)].map(([, name]) => termFor(name))),
];

/** In a sentence, only a word in camelCase or snake_case is taken for a name. */
export function namedSymbols(query: string): string[] {
  const words = [...new Set(query.match(WORD))];
  return words.filter((word) => words.length === 1 || IDENTIFIER.test(word)).map(termFor);
}
