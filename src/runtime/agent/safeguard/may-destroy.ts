const DESTRUCTIVE =
  /(?<![\w.-])(rm|unlink|rimraf|shred|truncate|touch|tee|dd|zip|ln|cp|mv|sqlite3|duckdb|rsync|tar|g(un)?zip|b(un)?zip2|(un)?(pigz|xz|lzma|zstd))(?![\w.-])|\binstall\s|\s-delete\b|>(?!&[\d-]|>?\s*\/dev\/)/;
/** These destroy only with some arguments. */
const SOMETIMES: [program: RegExp, argument: RegExp][] = [
  [/\bgit\s/, /\s(clean|reset|checkout|switch|restore|stash|merge|rebase|pull|worktree)\b/],
  [/\b(sed|perl)\s/, /\s(-[a-zA-Z0]*i|--in-place)/],
  [/\b(sort|curl|wget)\s/, /\s(-[a-zA-Z]*[oO]\s|--output)/],
];

/** A test of the text alone, so that a plain command loads no parser. */
export const mayDestroy = (command: string): boolean =>
  DESTRUCTIVE.test(command) || SOMETIMES.some((patterns) => patterns.every((pattern) => pattern.test(command)));
