import type { Language } from '../project/file-kinds.ts';
import type { ProjectFiles } from '../project/project-files.ts';

/** One run of a program, without its wrappers and the flags that do not change what it checks. */
export interface Invocation {
  tool: string;
  /** Absolute, after options such as `make -C`. */
  folder: string;
  args: string[];
  variables: string[];
  /** It runs through the project's own environment, such as a virtualenv. */
  inEnvironment: boolean;
}

/** How much of a step an invocation runs, if any. */
export type Extent = 'whole' | 'part' | undefined;
export type Step = (invocation: Invocation) => Extent;

export interface ProjectCheck {
  folder: string;
  /** As it is run in `folder`. */
  script: string;
  /** Those whose files it can speak for. The first is its own. */
  languages: Language[];
  /** Each must pass, in this order. */
  steps: Step[];
  /** It only runs other tools, so their own checks come first. */
  isTaskRunner?: boolean;
  /** A task that starts no test runner. It may be a mere demo, so it does not stand in for the language's own check. */
  isLastResort?: boolean;
  /** A file below `folder` that it leaves out. */
  skips?(path: string): boolean;
}

/** Gives the check of the project in `folder`, if there is one of its kind. */
export type Toolchain = (folder: string, files: ProjectFiles) => ProjectCheck | undefined;

/** Splits the values of an option, given as `name value` or `name=value`, from the other arguments. */
export function takeOption(args: string[], names: string[]): { values: string[]; rest: string[] } {
  const values: string[] = [];
  const rest: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    const joined = names.find((name) => arg.startsWith(`${name}=`));
    if (joined) values.push(arg.slice(joined.length + 1));
    else if (names.includes(arg) && index + 1 < args.length) values.push(args[++index] as string);
    else rest.push(arg);
  }
  return { values, rest };
}

/** Further arguments make a run a narrower one. */
export function extentOf(args: string[], wanted: string[]): Extent {
  if (!wanted.every((word, index) => args[index] === word)) return undefined;
  return args.length === wanted.length ? 'whole' : 'part';
}

const TOOLS: [Language, RegExp][] = [
  ['javascript', /\b(npm|pnpm|yarn|bun|npx|node|vitest|jest)\b/],
  ['python', /\b(pytest|python[\d.]*|tox|nox)\b/i],
  ['rust', /\bcargo\b/i],
  ['go', /\bgo\)? test\b/i],
  ['c', /\b(cc|gcc|clang|cxx|ctest|cmake|meson|node-gyp)\b|\bg\+\+|\.(c|o|cc|cpp)\b/i],
  ['jvm', /\b(mvnw?|gradlew?|javac?)\b/],
  ['shell', /\b(bats|shellspec|shunit2?)\b|\btests?\/\S+\.sh\b|\btest\S*\.sh\b/],
  ['other', /\b(rspec|rake|phpunit|dotnet|swift|mix|cabal|busted|prove|dart|zig)\b/],
];

/** The languages whose tools a script names. */
export const languagesIn = (script: string): Language[] =>
  TOOLS.filter(([, tools]) => tools.test(script)).map(([language]) => language);
