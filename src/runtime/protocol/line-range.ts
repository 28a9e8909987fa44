/** Counted from 1, and both ends included. */
export interface LineRange {
  path: string;
  first: number;
  last: number;
}

/** `:62`, `:62-70`, a compiler's `:62:5`, and a forge's `#L62-70` or `#L62-L70`. */
const SUFFIX = /(?::|#L?)(\d{1,9})(?:[-–]L?(\d{1,9})|:\d+)?$/i;

export function splitLineRange(name: string): LineRange | undefined {
  const match = SUFFIX.exec(name);
  if (!match?.index) return undefined;
  const ends = [match[1], match[2] ?? match[1]].map((line) => Math.max(1, Number(line)));
  return { path: name.slice(0, match.index), first: Math.min(...ends), last: Math.max(...ends) };
}
