import { isAbsolute, relative, resolve } from 'node:path';
import type { ToolContext } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { globMatcher } from '../base/fs/glob.ts';
import { releaseIgnoreFifos } from '../workspace/git/ignore-fifos.ts';
import type { Found, Search } from '../workspace/workspace.ts';

const COMMON = [
  '--no-config',
  '--hidden',
  '--no-require-git',
  '--path-separator=/',
  '--glob=!.git',
  '--glob=!**/.a3s/tui',
];

type Folder = Pick<ToolContext, 'root' | 'secrets'> & {
  files: Pick<ToolContext['files'], 'withholds'>;
  boundary?: ToolContext['boundary'];
};

export const sorted = (rows: Found['rows']) => rows.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));

/** Globs are matched here, because a glob given to ripgrep overrides the ignore files. */
export function inclusionTest(root: string, target: Search['target'], include?: string): (file: string) => boolean {
  const matches = include ? globMatcher(include) : undefined;
  return (file) => {
    const path = resolve(root, file);
    const inTarget = target.name === '.' ? file : relative(target.path, path);
    return !matches || [inTarget, file, path].some((each) => matches(each));
  };
}

async function start(args: string[], { root, secrets }: Folder, signal?: AbortSignal) {
  const [{ execa }, { rgPath }] = await Promise.all([import('execa'), import('@vscode/ripgrep')]);
  const search = execa(rgPath, [...COMMON, ...args], {
    cwd: root,
    env: secrets.childEnvironment(true),
    extendEnv: false,
    stdin: 'ignore',
    buffer: { stdout: false, stderr: true },
    reject: false,
    cancelSignal: signal,
  });
  releaseIgnoreFifos(root, search);
  // It is a promise too, and would be awaited if it were returned bare.
  return { search };
}

/** The names of all files that are not ignored, in batches as they are found. */
export async function* listFiles(toolContext: Folder): AsyncGenerator<string[]> {
  const { search } = await start(['--files', '--null'], toolContext);
  let rest = '';
  try {
    for await (const chunk of search.stdout.setEncoding('utf8')) {
      const names = (rest + chunk).split('\0');
      rest = names.pop() ?? '';
      yield names;
    }
  } finally {
    search.kill();
  }
}

/** Runs ripgrep, which honours ignore files, and gives `[file, rest of the line]` for files that may be shown. */
export async function ripgrep(
  { args, target, include, max }: Search,
  toolContext: Folder,
  signal: AbortSignal,
): Promise<Found> {
  const { boundary } = toolContext;
  const where = isAbsolute(target.name) ? target.path : target.name;
  const { search } = await start([...args, '--', ...(where === '.' ? [] : [where])], toolContext, signal);
  // A search of a folder that commands can read does not go on into what they cannot. Of a hidden one, the user was asked.
  const staysInView = isAbsolute(target.name) && boundary?.accessTo(target.path) !== 'hidden';

  const isIncluded = inclusionTest(toolContext.root, target, include);
  const isWanted = (file: string) => {
    const path = resolve(toolContext.root, file);
    if (staysInView && boundary?.accessTo(path) === 'hidden') return false;
    return isIncluded(file) && !toolContext.files.withholds(path);
  };
  const rows: Found['rows'] = [];
  let lastFile = '';
  let wanted = false;
  for await (const line of search) {
    const [file = '', rest = ''] = line.split('\0');
    if (file !== lastFile) wanted = isWanted(file);
    lastFile = file;
    if (wanted && rows.push([boundary?.toSandbox(file) ?? file, rest]) > max) {
      search.kill();
      break;
    }
  }
  const { exitCode, stderr, shortMessage } = await search;
  signal.throwIfAborted();
  if (rows.length === 0 && exitCode !== 0 && exitCode !== 1)
    throw new A3sError('TOOL_FAILED', stderr || String(shortMessage));
  return { rows: sorted(rows.slice(0, max)), more: rows.length > max };
}
