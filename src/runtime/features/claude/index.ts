import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { foldersDown } from '../../agent/context/instructions.ts';
import { plural } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import { placesOf } from '../skills/places.ts';
import { rulesIn } from './instruction-loader.ts';
import { instructionSources } from './instructions.ts';
import type { Finding } from './types.ts';

export { type Json, readObject, stringsOf } from './json.ts';
export { ownPlugins } from './locations.ts';
export { describePlugin, readPlugin } from './plugins.ts';

/** All that was found of Claude Code's and Codex's set-up, and what becomes of it. */
export function setupFindings(root: string, config: Config): Finding[] {
  const active = (path: string, message: string): Finding => ({ status: 'active', path, message });
  const ofProject = foldersDown(gitRoot(root) ?? root, root)
    .flatMap((folder) => ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'].map((name) => join(folder, name)))
    .filter((path) => existsSync(path));
  return [
    ...instructionSources(root, config).map((source) =>
      active(source.path, source.isRules ? plural(rulesIn(source).length, 'rule file') : 'instructions'),
    ),
    ...ofProject.map((path) => active(path, 'instructions')),
    ...placesOf(config, root)
      .filter(({ folder, isPlugins }) => !isPlugins && !/[\\/]\.a3s[\\/]/.test(folder) && existsSync(folder))
      .flatMap(({ folder, kind }) => (kind === 'okf' ? [] : active(folder, `${kind}s`))),
    ...(config.claude?.findings ?? []),
  ];
}
