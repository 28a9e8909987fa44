import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { foldersDown } from '../../agent/context/instructions.ts';
import type { LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import { realLocation } from '../../base/fs/paths.ts';
import type { Config } from '../../config/load.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import type { InstructionLoader, Source } from './instruction-loader.ts';
import { foldersAbove, managedFolder } from './locations.ts';

const rulesOf = (base: string, owner: Source['owner']): Source => ({
  path: join(base, '.claude', 'rules'),
  base,
  owner,
  isRules: true,
});

const AGENTS_FILES = ['AGENTS.override.md', 'AGENTS.md'];

/** The names that Codex tries in a folder with no AGENTS.md. One key is not worth loading a TOML parser. */
function codexFallbacks(folder: string): string[] {
  const toml = readSmallFile(join(folder, 'config.toml')) ?? '';
  const [, list = ''] = /^\s*project_doc_fallback_filenames\s*=\s*\[([^\]]*)\]/m.exec(toml) ?? [];
  return [...list.matchAll(/#.*|["']([^"']+)["']/g)].flatMap(([, name]) => name ?? []);
}

/** The instruction files and rules folders that exist beyond those that the core reads, the most general first. */
export function instructionSources(root: string, { home, env, claude }: Config): Source[] {
  const project = gitRoot(root) ?? root;
  const personal = (path: string): Source => ({ path, base: project, owner: 'user' });
  const override = join(home.codex, 'AGENTS.override.md');
  const memory = join(home.claude, 'projects', project.replace(/[^a-z\d]/gi, '-'), 'memory', 'MEMORY.md');
  const fallbacks = codexFallbacks(home.codex);
  const sources = [
    personal(join(managedFolder(env), 'CLAUDE.md')),
    personal(existsSync(override) ? override : join(home.codex, 'AGENTS.md')),
    personal(join(home.claude, 'CLAUDE.md')),
    { ...personal(join(home.claude, 'rules')), isRules: true },
    ...(claude?.usesMemory === false ? [] : [{ ...personal(memory), isMemory: true }]),
    ...foldersAbove(project).flatMap((base) => [
      ...['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'].map(
        (name): Source => ({ path: join(base, name), base, owner: 'ancestor' }),
      ),
      rulesOf(base, 'ancestor'),
    ]),
    ...foldersDown(project, root).flatMap((base): Source[] => {
      const first = [...AGENTS_FILES, ...fallbacks].find(
        (name) => fallbacks.length > 0 && existsSync(join(base, name)),
      );
      const fallback = first && !AGENTS_FILES.includes(first) ? [join(base, first)] : [];
      return [...fallback.map((path): Source => ({ path, base, owner: 'project' })), rulesOf(base, 'project')];
    }),
  ];
  const isRepeat = ({ path, owner }: Source) => owner !== 'user' && dirname(path) === join(home.user, '.claude');
  return sources.filter((source) => !isRepeat(source) && existsSync(source.path));
}

/** Adds what Claude Code and Codex would load to a run's instructions. */
export function instructionsHook(config: Config, { root, toolContext }: RunServices): LoopHook {
  const visited = new Set([root]);
  let loader: InstructionLoader | undefined;
  const isLocal = !toolContext.workspace.unsupported.shell;
  return {
    async instructions(files, scope, touched) {
      const folders = new Set(touched?.flatMap((path) => foldersDown(root, dirname(path))));
      const fresh = [...folders].filter((folder) => !visited.has(folder));
      for (const folder of fresh) visited.add(folder);
      const found = touched
        ? fresh.map((folder) => rulesOf(folder, 'project')).filter(({ path }) => existsSync(path))
        : instructionSources(root, config);
      const sources = found.filter(({ owner }) => isLocal || owner === 'user');
      // The index names its neighbours, which the model then reads.
      for (const { path, isMemory } of sources) if (isMemory) toolContext.boundary.reveal(realLocation(dirname(path)));
      if (!loader && sources.length === 0 && !files.some(({ path }) => /CLAUDE(\.local)?\.md$/.test(path)))
        return files;
      loader ??= new (await import('./instruction-loader.ts')).InstructionLoader(config, scope, toolContext.files);
      return loader.load(sources, files, touched);
    },
  };
}
