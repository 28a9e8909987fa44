import { statOrNothing, tryRealLocation } from '../base/fs/paths.ts';
import { expandPath, type Home } from '../base/home.ts';

/** The files that a command names, other than those that it writes to. */
export function scriptsIn(command: string, root: string, home: Home, variables?: Record<string, string>): string[] {
  const known: Record<string, string> = {
    A3S_PROJECT_DIR: '.',
    CLAUDE_PROJECT_DIR: '.',
    PWD: '.',
    HOME: home.user,
    ...variables,
  };
  const words = command.replace(/>\s*\S+/g, '').match(/(?:"[^"]*"|'[^']*'|[^\s;&|<()"'])+/g) ?? [];
  return words
    .map((word) =>
      word.replace(/["']/g, '').replace(/^\$\{?([A-Z\d_]+)(:-[^}]*)?\}?/, (whole, name) => known[name] ?? whole),
    )
    .flatMap((word) => tryRealLocation(expandPath(word, root, home)))
    .filter((path) => statOrNothing(path)?.isFile());
}
