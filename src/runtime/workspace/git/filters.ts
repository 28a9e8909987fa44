import { randomUUID } from 'node:crypto';
import { quote } from '../../base/process/programs.ts';

export type Setting = [key: string, value: string];

/** Gives the words that run a program in a sandbox in `cwd`. They hold until `close`. */
export type FilterSandbox = (cwd: string) => Promise<{ command: string[]; close(): void }>;

/** Git LFS is an installed program that runs nothing of the work tree's. It needs to write its store, and the network. */
const LFS =
  /^(\/(usr|usr\/local|opt\/homebrew)\/bin\/)?git[- ]lfs (filter-process|clean|smudge)( --skip)?( --)?( %f)?$/;

/** The filters that may run the work tree's code, from the rows of `git config -z --list`. */
export function filtersIn(rows: string[]): Map<string, Record<string, string>> {
  const filters = new Map<string, Record<string, string>>();
  for (const row of rows) {
    const [, name, kind, command = ''] = /^filter\.([^\n]*)\.(clean|smudge|process)\n(.*)$/s.exec(row) ?? [];
    if (name !== undefined && kind) filters.set(name, { ...filters.get(name), [kind]: command });
  }
  return new Map([...filters].filter(([, kinds]) => Object.values(kinds).some((each) => each && !LFS.test(each))));
}

/** The sandbox's arguments go in a variable, as git repeats a filter's command in its errors. */
export const sandboxVariable = (command: string[]): Record<string, string> => ({
  A3S_FILTER_SANDBOX: `exec ${command.map(quote).join(' ')} /bin/sh -c "$1" 3>/dev/null`,
});

/** What git says of a wrapped filter, without the wrapping. */
export const unwrapped = (output: string): string =>
  output.replace(/\/bin\/sh -c "\$A3S_FILTER_SANDBOX".*?<<'([\w-]+)'\n(.*?)\n\1\n\)"/gs, '$2');

/** Settings under which these filters run in the sandbox of `sandboxVariable`. */
export function wrapFilters(filters: ReturnType<typeof filtersIn>): Setting[] {
  // Git puts a file's name in the place of %f, quoted for the original's shell. A here-document leaves that as it is.
  const end = randomUUID();
  const wrap = (command: string) => `/bin/sh -c "$A3S_FILTER_SANDBOX" sh "$(cat <<'${end}'\n${command}\n${end}\n)"`;
  return [...filters].flatMap(([name, kinds]): Setting[] => [
    // Git would pass over one that fails, and store what it was meant to take out. A required one needs both directions.
    [`filter.${name}.required`, 'true'],
    ...['clean', 'smudge'].map((kind): Setting => [`filter.${name}.${kind}`, 'cat']),
    ...Object.entries(kinds).flatMap(([kind, command]): Setting[] =>
      command ? [[`filter.${name}.${kind}`, wrap(command)]] : [],
    ),
  ]);
}
