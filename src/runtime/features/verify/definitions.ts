import { resolve } from 'node:path';
import { displayPath } from '../../base/fs/paths.ts';
import { ProjectFiles } from './project/project-files.ts';
import { GRADLE_BUILD_FILES } from './toolchains/jvm.ts';
import { manifestIn } from './toolchains/node.ts';
import { rulesBehind, TASK_FILES } from './toolchains/task-runners.ts';

/** The text that says what checks do. If any of it changes, passing no longer means what it did. */

/** A script that a check names is part of the check only if its name says so. Any other is the code under test. */
const CHECK_SCRIPT = /(^|[/._-])(checks?|verify|lint|run.?tests?|ci)([._-][\w.-]*)?$|(^|\/)(test\.sh|mvnw|gradlew)$/i;
/** Fixtures come and go with the tests that use them. Hooks decide what runs, and what passes. */
export const PYTEST_HOOKS =
  /^(def pytest_(collect|ignore|runtest|pyfunc|sessionfinish|cmdline).*(\n([ \t].*)?)*|collect_ignore.*|.*\b(_exit|sys\.exit|allow_module_level)\b.*)/gm;

/** For each runner, the files that steer it, with a pattern where only part of the file does. */
const STEERING: [runner: RegExp, files: string[], part?: RegExp][] = [
  [
    /\b(npm|pnpm|yarn|bun)\b/,
    ['.npmrc'],
    /^\s*(script-shell|ignore-scripts|node-options|if-present|workspaces?)\b.*/gm,
  ],
  [/\bbun\b/, ['bunfig.toml'], /^\[test.*(\n(?!\[).*)*/gm],
  [
    /\b(vitest|jest|mocha)\b/,
    ['vitest.config', 'jest.config', '.mocharc'].flatMap((name) =>
      ['js', 'mjs', 'cjs', 'ts', 'mts', 'json', 'yml', 'yaml'].map((end) => `${name}.${end}`),
    ),
  ],
  [/\bvitest\b/, ['vite.config.js', 'vite.config.ts', 'vite.config.mts'], /^([ \t]*)test\s*:.*(\n\1[ \t].*)*/gm],
  [/\bmake\b/, TASK_FILES.make, /^(\.IGNORE|\.SHELLFLAGS|SHELL|MAKEFLAGS)\b.*/gm],
  [/\bjust\b/, TASK_FILES.just, /^set shell\b.*/gm],
  [/\bpytest\b/, ['pytest.ini']],
  [/\bpytest\b/, ['conftest.py', 'tests/conftest.py', 'test/conftest.py'], PYTEST_HOOKS],
  [/\bpytest\b/, ['pyproject.toml', 'setup.cfg', 'tox.ini'], /^\[(tool.)?pytest.*(\n(?!\[).*)*/gm],
  [/\bcargo\b/, ['.cargo/config.toml', '.cargo/config']],
  [/\bcargo\b/, ['Cargo.toml'], /^\s*(test|doctest|harness|autotests)\s*=.*/gm],
  [
    /\bctest\b/,
    ['CMakeLists.txt'],
    /^\s*(enable_testing|include\s*\(\s*CTest|option\s*\(\s*\w*TEST|add_subdirectory\s*\(\s*tests?\b).*/gim,
  ],
  [/\bmvnw?\b/, ['.mvn/maven.config']],
  [
    /\bmvnw?\b/,
    ['pom.xml'],
    /<(skipTests|maven\.test\.[\w.]+|testFailureIgnore|testSourceDirectory)>.*|maven-surefire-plugin[\s\S]*?<\/plugin>/g,
  ],
  [
    /\bgradlew?\b/,
    GRADLE_BUILD_FILES,
    /^([ \t]*)(test|tasks\.(test|named\W+test|withType\W+Test))\b.*(\n\1[ \t].*)*|^.*\bignoreFailures\b.*/gm,
  ],
];

const wordsIn = (text: string): string[] => text.split(/[\s;&|'"]+/);

/** By file, for a check that runs in `folder`. */
export function definitionOf(script: string, folder: string, files: ProjectFiles): Map<string, string> {
  const definition = new Map<string, string>();
  const add = (name: string, text: string | undefined) => {
    const key = displayPath(files.root, resolve(folder, name));
    if (text !== undefined) definition.set(key, (definition.get(key) ?? '') + text);
  };

  // The scripts and rules that the check names, those that these name, and the hooks of each.
  const { scripts, jest, mocha } = manifestIn(folder, files);
  const used = new Map<string, unknown>();
  const lines = new Set([script]);
  for (const line of lines) {
    const words = wordsIn(line);
    const runsScripts = /\b(npm|pnpm|yarn|bun|run-[sp]|npm-run-all)\b/.test(line);
    for (const name of runsScripts ? words.flatMap((word) => [word, `pre${word}`, `post${word}`]) : []) {
      if (!Object.hasOwn(scripts ?? {}, name)) continue;
      used.set(name, scripts?.[name]);
      lines.add(String(scripts?.[name]));
    }
    for (const [tool, names] of Object.entries(TASK_FILES)) {
      const name = new RegExp(`\\b${tool}\\b`, 'i').test(line) && files.find(folder, ...names);
      if (!name) continue;
      // How the code is built is the work. How it is tested is the check.
      const isPartOfCheck = (target: string) => /^[\w-]*(test|check|lint)[\w-]*$/.test(target);
      const text = files.read(folder, name) ?? '';
      for (const rule of words.flatMap((word) => rulesBehind(word, text, isPartOfCheck)).filter(isPhony)) {
        if (!lines.has(rule)) add(name, rule);
        lines.add(rule);
      }
    }
  }
  if (used.size > 0) add('package.json', JSON.stringify([[...used], jest, mocha]));

  const text = [...lines].join('\n');
  for (const [runner, names, part] of STEERING) {
    for (const name of runner.test(text) ? names : []) {
      const content = files.read(folder, name);
      add(name, part ? content?.match(part)?.join('').trim() : content);
    }
  }
  for (const word of new Set(wordsIn(text)))
    if (word.length < 200 && CHECK_SCRIPT.test(word) && !/[._-](test|spec)\./.test(word))
      add(word, files.read(resolve(folder, word)));
  return definition;
}

const isPhony = (rule: string): boolean =>
  !/\$[@<^(]?\(?(CC|CXX)\b|\$@|\b(cc|gcc|clang)\b.* -o /.test(rule) || /^@?(tests?|check)\b/.test(rule);

/** The folder that a command starts by going to, and what it runs there. */
export function splitFolder(command: string, root: string): { folder: string; script: string } {
  const [, quoted, plain, script = command] = /^cd (?:'([^']*)'|([^\s'"$]+)) && (.*)$/s.exec(command) ?? [];
  return { folder: resolve(root, quoted ?? plain ?? '.'), script };
}

/** Those of commands that run from `root`, as the files are now. */
export function definitionsOf(root: string, commands: string[], files = new ProjectFiles(root)): Map<string, string> {
  const all = new Map<string, string>();
  for (const { folder, script } of commands.map((command) => splitFolder(command, root)))
    for (const [name, text] of definitionOf(script, folder, files))
      if (!all.get(name)?.includes(text)) all.set(name, (all.get(name) ?? '') + text);
  return all;
}
