import type { ProjectFiles } from '../project/project-files.ts';
import { languagesIn, type Toolchain } from './toolchain.ts';

export const TASK_FILES = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile', '.justfile'],
};
const TARGETS = ['test', 'tests', 'check'];
const TEST_RUNNER =
  /\b(pytest|tox|nox|ctest|vitest|jest|mocha|nextest|gotestsum)\b|(go|npm|yarn|bun|node|meson|ninja|cmake|make|mvnw?|gradlew?)[)}]? (.* )?(--)?(test|verify)\b/i;

/** The rules for a target, each with its recipe. */
export function rulesFor(target: string, text: string): string[] {
  const rules = text.replaceAll('\\\n', ' ').match(/^[^\s#][^\n:]*:(?![:=]*=).*(\n+[ \t].*)*/gm) ?? [];
  return rules.filter((rule) => (rule.replace(/^@/, '').split(':')[0] ?? '').split(/\s+/).includes(target));
}

/** The rules for `target`, and for those that it depends on and `follows` lets through. */
export function rulesBehind(target: string, text: string, follows = (_: string) => true): string[] {
  const targets = new Set([target]);
  const found: string[] = [];
  for (const each of targets) {
    for (const rule of rulesFor(each, text)) {
      found.push(rule);
      for (const needed of /:(.*)/.exec(rule)?.[1]?.match(/\S+/g) ?? []) if (follows(needed)) targets.add(needed);
    }
  }
  return found;
}

const taskRunner =
  (tool: keyof typeof TASK_FILES): Toolchain =>
  (folder: string, files: ProjectFiles) => {
    const name = files.find(folder, ...TASK_FILES[tool]);
    const text = (name && !files.find(folder, 'CMakeCache.txt') && files.read(folder, name)) || '';
    const target = TARGETS.find((each) => rulesFor(each, text).length > 0);
    if (!target) return undefined;
    const rules = rulesBehind(target, text).join('\n');
    const named = languagesIn(rules);
    return {
      folder,
      script: `${tool} ${target}`,
      // Rules that only use variables or scripts show no tool, though the rest of the file may.
      languages: named.some((language) => language !== 'shell') ? named : [...languagesIn(text), ...named],
      isTaskRunner: true,
      isLastResort: !TEST_RUNNER.test(rules),
      steps: [
        ({ tool: used, folder: from, args }) => {
          if (used !== tool || from !== folder) return undefined;
          const others = args.filter((arg) => arg !== target && !/^(all|build|clean)$/.test(arg));
          if (!args.includes(target)) return undefined;
          if (others.length === 0) return 'whole';
          return tool === 'just' || others.every((arg) => arg.includes('=')) ? 'part' : undefined;
        },
      ],
    };
  };

export const make = taskRunner('make');
export const just = taskRunner('just');
