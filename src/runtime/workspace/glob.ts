import picomatch from 'picomatch';

/** A pattern without a slash matches the name in any folder, as in .gitignore. */
export function globMatcher(pattern: string): (path: string) => boolean {
  return picomatch(pattern, { dot: true, basename: !pattern.includes('/') });
}
