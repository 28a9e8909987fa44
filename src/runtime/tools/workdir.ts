import { existsSync } from 'node:fs';
import { locate, type Workbench } from '../agent/tool.ts';
import { slashed } from '../base/platform.ts';
import { quote } from '../base/process/programs.ts';

/** The real folder that a command starts in, as commands know it, unless that is the workspace root. */
export function locateWorkdir(given: string | undefined, bench: Workbench): string | undefined {
  const path = given && locate(given, bench).path;
  return path && path !== bench.root ? bench.boundary.toSandbox(path) : undefined;
}

/** What is withheld is left for the sandbox to refuse, so that its names cannot be probed. */
export async function checkWorkdir(given: string | undefined, bench: Workbench): Promise<void> {
  const path = given && locate(given, bench).path;
  if (!given || !path || existsSync(path) || bench.files.withholds(path) || bench.boundary.crossing(path, 'read'))
    return;
  throw await (await import('./not-found.ts')).notFound(given, bench);
}

/** The command never runs elsewhere if the folder is missing, and its lines keep their numbers. */
export const inFolder = (command: string, workdir: string | undefined): string =>
  workdir ? `builtin cd -- ${quote(slashed(workdir))} || exit; ${command}` : command;
