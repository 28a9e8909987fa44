import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { contains, realLocation } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { isForeignShare } from '../../base/platform.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import type { InstructionFile } from '../../workspace/workspace.ts';
import type { InstructionScope } from '../extension.ts';

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_IMPORT_DEPTH = 5;
/** The first group holds code, in which an `@` imports nothing. */
const IMPORT = /(^ {0,3}```[\s\S]*?^ {0,3}```|`[^`\n]*`)|(?<=^|\s)@([^\s`]*[^\s`.,;:)])/gm;

/** The instruction files of one folder, each followed by those that it imports with `@path`. */
export function instructionsIn(
  folder: string,
  scope: InstructionScope,
  fallbacks: string[] = [],
): Promise<InstructionFile[]> {
  const agents = ['AGENTS.override.md', 'AGENTS.md', ...fallbacks].find((name) => isFile(join(folder, name)));
  const names = [...(agents ? [agents] : []), 'CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];
  return readInstructions(
    names.map((name) => join(folder, name)),
    scope,
  );
}

export async function readInstructions(
  paths: string[],
  scope: InstructionScope,
  found: InstructionFile[] = [],
  depth = 0,
): Promise<InstructionFile[]> {
  for (const given of paths.filter(isFile)) {
    const path = realLocation(given);
    if (found.some((file) => file.path === path)) continue;
    if (!scope.allows(path)) {
      scope.onSkipped(given, 'it leads outside the project, or to a file that may not be read');
      continue;
    }
    const decoded = statSync(path).size <= MAX_FILE_BYTES && (await decodeText(readFileSync(path)));
    if (!decoded) {
      scope.onSkipped(given, 'it is not a text file of at most 1 MiB');
      continue;
    }
    const text = decoded.text.replace(/\r\n?/g, '\n').trim();
    if (!text || found.some((file) => file.text === text)) continue;
    found.push({ path, text });
    const imports = [...text.matchAll(IMPORT)]
      .flatMap(([, , target]) => (target ? expandPath(target, dirname(given), scope.home) : []))
      .filter((each) => !isForeignShare(each, given));
    if (depth < MAX_IMPORT_DEPTH) await readInstructions(imports, scope, found, depth + 1);
  }
  return found;
}

/** The folders from `top` down to `folder`. */
export function foldersDown(top: string, folder: string): string[] {
  return folder === top || !contains(top, folder) ? [top] : [...foldersDown(top, dirname(folder)), folder];
}

/** A word after `@` need not be a usable path at all. */
const isFile = (path: string): boolean => attempt(() => statSync(path, { throwIfNoEntry: false }))?.isFile() ?? false;
