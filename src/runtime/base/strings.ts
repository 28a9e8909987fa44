export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** At most `max` UTF-16 units, and never half a character. */
export const cut = (text: string, max: number): string => text.slice(0, max).replace(/[\ud800-\udbff]$/, '');

/** The first line that says something, for a title or a label. */
export const firstLine = (text: string, max = Infinity): string => cut(/\S.*/.exec(text)?.[0].trimEnd() ?? '', max);

/** Text as a pattern that matches only itself. */
export const escapeRegExp = (text: string): string => text.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&');

export const oneLine = (text: string, length = 300): string =>
  text
    .slice(0, length * 4)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, length)
    .toWellFormed();

/** `45 s`, `4 min 12 s`, `5 hours`. */
export function waitInWords(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  if (seconds > 7200) return `${Math.round(seconds / 3600)} hours`;
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export const listSome = (names: string[], max = 5): string =>
  names.slice(0, max).join(', ') + (names.length > max ? ` and ${names.length - max} more` : '');
