/** Scripts that put no space between words. For use inside a character class. */
export const UNSPACED =
  '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';

/** A word of a script that has spaces, for a pattern with the `u` flag. */
export const WORD = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`;

/** Text from outside as one line, without control characters or marks that reorder it. */
export function tidy(text: string, max = Infinity): string {
  const line = text.replace(/[\p{Cc}\s\u202a-\u202e\u2066-\u2069]+/gu, ' ').trim();
  return (line.length > max ? `${line.slice(0, max - 1)}…` : line).toWellFormed();
}

/** The web addresses in a text, without the punctuation that follows them. */
export function linksIn(text: string): string[] {
  const links = text.match(/https?:\/\/[^\s<>"“”，。；：！？、（）]+/gi) ?? [];
  return links.map((link) => link.replace(link.includes('(') ? /[.,;:!?']+$/ : /[.,;:!?')\]]+$/, ''));
}
