/** Words for scripts with spaces, and overlapping bigrams for Chinese, Japanese and Korean. */

const CJK = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}ー';
const RUN = new RegExp(`([${CJK}]+)|(?:(?![${CJK}])[\\p{L}\\p{N}\\p{M}]){1,64}`, 'gu');
const ONE_CJK = new RegExp(`^[${CJK}]$`, 'u');
const HUMP = /(?<=\p{Ll})(?=\p{Lu})/u;
const FILLER_WORDS = new Set(
  `a about after all also an and any are as at be before but by can could did do does for from had has have how i if in
  into is it its just me my no not now of on or our please s should so t than that the their them then there these they
  this to us use used uses using was we were what when where which who why will with would you your`.split(/\s+/),
);
const FILLER_CHARACTERS = /[的了吗呢吧是我你他她它们这那么怎什哪]|一[个下]|可以|如何/;

export const isOneCharacter = (term: string): boolean => ONE_CJK.test(term);

/** Enough that "deploys", "deployed" and "deploying" meet. A stem need not be a word. */
function stem(word: string): string {
  if (word.length <= 3) return word;
  return word
    .replace(/ie[sd]$/, 'y')
    .replace(/(?<![su])s$/, '')
    .replace(/(?<=.{3})(ing|ed|e)$|(?<=.{5})ment$/, '')
    .replace(/(?<=..)([bgmnprt])\1$/, '$1');
}

function split(text: string, fromRun: (characters: string[]) => string[], skipped?: Set<string>): string[] {
  const terms: string[] = [];
  for (const [run, cjk] of text.normalize('NFKC').matchAll(RUN)) {
    if (cjk) for (const term of fromRun([...cjk])) terms.push(term);
    else {
      const lower = run.toLowerCase();
      const humps = lower === run ? [] : run.split(HUMP);
      const words = humps.length > 1 ? [lower, ...humps.map((hump) => hump.toLowerCase())] : [lower];
      for (const word of words) if (!skipped?.has(word)) terms.push(stem(word));
    }
  }
  return terms;
}

/** A run's last character stands alone, so that every character starts some term. */
const pairsOf = (characters: string[]): string[] => characters.map((each, n) => each + (characters[n + 1] ?? ''));

export const termsOf = (text: string): string[] => split(text, pairsOf, FILLER_WORDS);

/** The distinct terms that say what a text is about. */
export function keyTermsOf(text: string): string[] {
  const fromRun = (characters: string[]) =>
    characters.length === 1 ? characters : pairsOf(characters).slice(0, -1).filter(isTelling);
  return [...new Set(split(text, fromRun, FILLER_WORDS))];
}

const isTelling = (pair: string): boolean => !FILLER_CHARACTERS.test(pair);

/** A query of nothing but filler, such as 目的, is taken as it stands. */
export function queryTermsOf(query: string): string[] {
  const terms = keyTermsOf(query);
  return terms.length > 0 ? terms : [...new Set(termsOf(query))];
}
