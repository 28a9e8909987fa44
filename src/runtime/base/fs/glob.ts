import picomatch from 'picomatch';

/** A single pattern without a slash matches the name in any folder, as in .gitignore. */
export function globMatcher(pattern: string | string[], nocase = false): (path: string) => boolean {
  return picomatch(pattern, { dot: true, nocase, basename: typeof pattern === 'string' && !pattern.includes('/') });
}
