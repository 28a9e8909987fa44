import { existsSync } from 'node:fs';
import { locate, type ToolContext } from '../agent/tool.ts';
import { slashed } from '../base/platform.ts';
import { quote } from '../base/process/programs.ts';

/** The real folder that a command starts in, as commands know it, unless that is the workspace root. */
export function locateWorkdir(given: string | undefined, toolContext: ToolContext): string | undefined {
  const path = given && locate(given, toolContext).path;
  return path && path !== toolContext.root ? toolContext.boundary.toSandbox(path) : undefined;
}

/** What is withheld is left for the sandbox to refuse, so that its names cannot be probed. */
export async function checkWorkdir(given: string | undefined, toolContext: ToolContext): Promise<void> {
  const path = given && locate(given, toolContext).path;
  if (
    !given ||
    !path ||
    existsSync(path) ||
    toolContext.files.withholds(path) ||
    toolContext.boundary.crossing(path, 'read')
  )
    return;
  throw await toolContext.workspace.notFound(given);
}

/** The command never runs elsewhere if the folder is missing, and its lines keep their numbers. */
export const inFolder = (command: string, workdir: string | undefined): string =>
  workdir ? `builtin cd -- ${quote(slashed(workdir))} || exit; ${command}` : command;
