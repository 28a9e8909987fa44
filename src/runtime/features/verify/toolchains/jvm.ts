import { basename, dirname, resolve } from 'node:path';
import { contains, displayPath } from '../../../base/fs/paths.ts';
import type { ProjectFiles } from '../project/project-files.ts';
import { quoteIfNeeded } from '../project/shell-words.ts';
import { type Toolchain, takeOption } from './toolchain.ts';

export const GRADLE_BUILD_FILES = ['build.gradle', 'build.gradle.kts'];
const GRADLE_SETTINGS = ['settings.gradle', 'settings.gradle.kts'];

const parentsOf = (folder: string, files: ProjectFiles) =>
  files.upwards(folder).filter((each) => contains(files.root, each));

/** The outermost project that builds `folder` as a module. */
function reactorOf(folder: string, files: ProjectFiles): string {
  let top = folder;
  for (const parent of parentsOf(dirname(folder), files)) {
    const pom = files.read(parent, 'pom.xml')?.replace(/<!--[\s\S]*?-->|<profiles>[\s\S]*?<\/profiles>/g, '') ?? '';
    if ([...pom.matchAll(/<module>\s*([^<\s]+)/g)].some(([, name = '']) => resolve(parent, name) === top)) top = parent;
  }
  return top;
}

export const maven: Toolchain = (module, files) => {
  if (!files.find(module, 'pom.xml')) return undefined;
  const folder = reactorOf(module, files);
  const name = displayPath(folder, module);
  const program = files.find(folder, 'mvnw') ? './mvnw' : 'mvn';
  return {
    folder,
    script: `${program} test${module === folder ? '' : ` -pl ${quoteIfNeeded(name)} -am`}`,
    languages: ['jvm'],
    steps: [
      ({ tool, folder: from, args }) => {
        if (tool !== 'mvn' || !contains(folder, from) || !contains(from, module)) return undefined;
        const { values, rest } = takeOption(args, ['-pl', '--projects']);
        const goals = rest.filter((arg) => !/^-|=/.test(arg));
        if (goals.length === 0 || !goals.every((goal) => /^(test|package|verify)$/.test(goal))) return undefined;
        const isChosen = (each: string) => resolve(from, each) === module || each === `:${basename(module)}`;
        if (values.length > 0 && !values.join().split(',').some(isChosen))
          return module === folder ? 'part' : undefined;
        return goals.length === rest.length ? 'whole' : 'part';
      },
    ],
  };
};

export const gradle: Toolchain = (project, files) => {
  if (!files.find(project, ...GRADLE_BUILD_FILES, ...GRADLE_SETTINGS)) return undefined;
  const folder = parentsOf(project, files).find((each) => files.find(each, ...GRADLE_SETTINGS)) ?? project;
  const path = project === folder ? '' : `:${displayPath(folder, project).replaceAll('/', ':')}`;
  const settings = GRADLE_SETTINGS.map((name) => files.read(folder, name) ?? '').join('\n');
  const isIncluded = [...settings.replace(/\/\/.*/g, '').matchAll(/["']:?([^"']+)["']/g)].some(
    ([, name]) => `:${name}` === path,
  );
  // Settings can include a project in ways that no reading shows, so Gradle itself is asked for it by name.
  const program = files.find(folder, 'gradlew') ? './gradlew' : 'gradle';
  return {
    folder,
    script: `${program} ${quoteIfNeeded(path ? `${path.slice(1)}:test` : 'test')}`,
    languages: ['jvm'],
    steps: [
      ({ tool, folder: from, args }) => {
        if (tool !== 'gradle' || !contains(folder, from) || !contains(from, project)) return undefined;
        const [task = '', ...more] = args;
        const [, scope] = /^(.*?):?\b(test|check|build)$/.exec(task) ?? [];
        if (scope === undefined || !/^-|=|^$/.test(more[0] ?? '')) return undefined;
        const isOwn = scope
          ? `:${scope.replace(/^:/, '')}` === path
          : from === project || (isIncluded && task[0] !== ':');
        if (!isOwn) return path ? undefined : 'part';
        return more.length > 0 ? 'part' : 'whole';
      },
    ],
  };
};
