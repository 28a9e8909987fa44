import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { RunServices } from '../../agent/services.ts';
import { ifExists } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { globMatcher } from '../../base/fs/glob.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { listFiles } from '../../tools/ripgrep.ts';
import { checksOf } from '../verify/check.ts';
import { definitionsOf } from '../verify/definitions.ts';
import { isSourceFile, isTestFile } from '../verify/project/file-kinds.ts';
import type { GoalNeeds } from './session.ts';

const MAX_READ_BYTES = 64 << 20;
const CHECK_NAME = /(^|[/._-])(accept(ance)?|checks?|verify)[._-][^/]*$/i;

type Digests = Record<string, string>;

/** The checks of a goal as the user approved them. */
export interface FrozenChecks {
  /** The acceptance check first, then the project's. */
  commands: [string, ...string[]];
  /** What the acceptance check is made of. */
  files: Digests;
  /** Scripts and runner settings. */
  definitions: Digests;
  /** Absent in a goal that was saved when definitions were whole files, and fewer. */
  format?: 2;
  /** The other tests. They may change, but the verifier and the user are told. */
  tests: Digests;
}

/** To the files that are `declared` it adds the tests and check scripts that the command names. */
export async function freezeChecks(
  { root, toolContext }: Pick<RunServices, 'root' | 'toolContext'>,
  { config, verify }: GoalNeeds,
  command: string,
  declared: string[],
): Promise<FrozenChecks> {
  const nameOf = (given: string) => displayPath(root, resolve(root, given));
  const all: string[] = [];
  for await (const batch of listFiles(toolContext)) all.push(...batch.filter((name) => !name.startsWith('.a3s/')));
  const tests = all.filter(isTestFile);
  const project = verify.host.options.verify ?? checksOf({ config, root });

  const words = wordsOf(command);
  // After a `cd`, a name is only the end of a path.
  const named = checkFilesIn(command).flatMap((word) => [nameOf(word), ...all.filter(globMatcher([`**/${word}`]))]);
  const within = (names: string[], places: string[]) =>
    names.filter((name) => places.some((place) => contains(place, name)));
  const files = [
    ...[...declared.map(nameOf), ...named].filter((name) => contains(root, resolve(root, name))),
    ...within(all, declared.map(nameOf)),
    ...(project.includes(command) ? tests : within(tests, words.map(nameOf))),
  ];
  const commands: FrozenChecks['commands'] = [command, ...project.filter((each) => each !== command)];
  return {
    commands,
    files: digestsOf(root, files),
    definitions: definitionDigests(root, commands),
    format: 2,
    tests: digestsOf(root, tests),
  };
}

/** A check that fails for want of its own files would pass on whatever the maker puts there. */
export function missingParts(root: string, { commands: [command], files }: FrozenChecks, declared: string[]): string[] {
  const isThere = (word: string) =>
    existsSync(resolve(root, word)) || Object.keys(files).some(globMatcher([`**/${word}`]));
  return [...new Set([...declared, ...checkFilesIn(command)])].filter((word) => !isThere(word));
}

const wordsOf = (command: string): string[] =>
  command.split(/[\s;&|'"()<>=]+|::\S*/).filter((word) => word && word.length < 200);

const checkFilesIn = (command: string): string[] =>
  wordsOf(command)
    .map((word) => word.replace(/^\.\//, ''))
    .filter((word) => isSourceFile(word) && /\.\w+$/.test(word) && (isTestFile(word) || CHECK_NAME.test(word)));

/** The files that no longer say what was approved. */
export function brokenParts(root: string, { commands, files, definitions, format }: FrozenChecks): string[] {
  const now = [digestsOf(root, Object.keys(files)), definitionDigests(root, commands)] as const;
  const isRedefined = (name: string) =>
    format === 2 || (name in definitions && definitions[name] !== digestsOf(root, [name])[name]);
  return [...new Set([...differences(files, now[0]), ...differences(definitions, now[1]).filter(isRedefined)])];
}

export const changedTests = (root: string, { tests }: FrozenChecks): string[] =>
  differences(tests, digestsOf(root, Object.keys(tests)));

/** The same checks, as their files now are. */
export const refrozen = (root: string, checks: FrozenChecks): FrozenChecks => ({
  ...checks,
  files: digestsOf(root, Object.keys(checks.files)),
  definitions: definitionDigests(root, checks.commands),
  format: 2,
});

const differences = (a: Digests, b: Digests): string[] =>
  Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);

const definitionDigests = (root: string, commands: string[]): Digests =>
  Object.fromEntries([...definitionsOf(root, commands)].map(([name, text]) => [name, digestOf(text)]));

function digestsOf(root: string, names: string[]): Digests {
  const entries = names.flatMap((name) => {
    const path = join(root, name);
    const stats = ifExists(() => statSync(path));
    if (!stats?.isFile()) return [];
    return [[name, digestOf(stats.size > MAX_READ_BYTES ? `${stats.size} ${stats.ctimeMs}` : readFileSync(path))]];
  });
  return Object.fromEntries(entries);
}
