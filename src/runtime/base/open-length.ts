export const MAX_OPEN_LENGTH = 2000;

/** How many characters at the end of `text` may be the start of one of the values. */
export function openLength(text: string, values: Iterable<string>): number {
  let longest = 0;
  for (const value of values) {
    for (let length = Math.min(value.length - 1, text.length, MAX_OPEN_LENGTH); length > longest; length--) {
      if (text[text.length - length] === value[0] && text.endsWith(value.slice(0, length))) longest = length;
    }
  }
  return longest;
}
