import { contains, realLocation, statOrNothing, tryRealLocation } from '../base/fs/paths.ts';
import { expandPath, type Home } from '../base/home.ts';
import { isObject } from '../base/validate.ts';
import { gitRoot } from '../workspace/git/repository.ts';

/** A shell command, or with `args` a program. */
export interface HostCommand {
  command?: string;
  args?: string[];
  cwd?: string;
}

/** Of the files that a command names, a database or a list of notes may change without a question. */
const CODE =
  /[\\/][^.\\/]+$|\.([cm]?[jt]sx?|(ba|z|k|fi)?sh|py[cz]?|rb|pl|php|lua|go|jar|java|dll|exs?|r|awk|ps1|bat|cmd|wasm)$/i;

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

/** The programs and scripts of the project that commands name, whether they run in `folder` or in the workspace. */
export function projectScripts(commands: HostCommand[], folder: string, workspace: string, home: Home): string[] {
  if (commands.length === 0) return [];
  const project = [folder, gitRoot(workspace) ?? workspace].map((each) => realLocation(each));
  const named = [...new Set([folder, workspace])].flatMap((start) =>
    commands.flatMap(({ command = '', args = [], cwd = '.' }) => {
      // An argument is a path, which may hold spaces, or a command for a shell.
      const words = [command, ...args].flatMap((word) => [`"${word}"`, word]);
      return words.flatMap((word) =>
        scriptsIn(word, expandPath(cwd, start, home), home, { CLAUDE_PLUGIN_ROOT: folder }),
      );
    }),
  );
  const isCode = (path: string) => CODE.test(path) || (statOrNothing(path)?.mode ?? 0) & 0o111;
  return [...new Set(named)].filter((path) => project.some((each) => contains(each, path)) && isCode(path));
}

/** The commands at any depth of a file of servers or hooks. */
export function commandsIn(json: unknown): HostCommand[] {
  if (!isObject(json)) return Array.isArray(json) ? json.flatMap(commandsIn) : [];
  const { command, args, cwd } = json;
  if (typeof command !== 'string') return Object.values(json).flatMap(commandsIn);
  return [{ command, args: Array.isArray(args) ? args.map(String) : [], cwd: typeof cwd === 'string' ? cwd : '.' }];
}
