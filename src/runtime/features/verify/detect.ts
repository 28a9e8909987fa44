import { dirname, join } from 'node:path';
import { ancestors, contains, displayPath } from '../../base/fs/paths.ts';
import { isFixture, type Language, languageOf } from './project/file-kinds.ts';
import type { ProjectFiles } from './project/project-files.ts';
import { quoteIfNeeded } from './project/shell-words.ts';
import { cargo } from './toolchains/cargo.ts';
import { cmake } from './toolchains/cmake.ts';
import { go } from './toolchains/go.ts';
import { gradle, maven } from './toolchains/jvm.ts';
import { meson } from './toolchains/meson.ts';
import { node } from './toolchains/node.ts';
import { python } from './toolchains/python.ts';
import { just, make } from './toolchains/task-runners.ts';
import type { ProjectCheck } from './toolchains/toolchain.ts';

const TOOLCHAINS = [node, cargo, python, go, cmake, meson, maven, gradle, just, make];
const MAX_SUBFOLDERS = 60;

export interface Check extends ProjectCheck {
  /** As it is run from the workspace root. */
  command: string;
}

/** Checks of which any one will do. a3s runs the first. */
export type Alternatives = [Check, ...Check[]];

/** Finds the checks of the projects in a workspace. */
export class Detector {
  readonly #files: ProjectFiles;
  readonly #found = new Map<string, Check[]>();

  constructor(files: ProjectFiles) {
    this.#files = files;
  }

  checksIn(folder: string): Check[] {
    const { root } = this.#files;
    const prefix = (from: string) => (from === root ? '' : `cd ${quoteIfNeeded(displayPath(root, from))} && `);
    const find = () =>
      TOOLCHAINS.flatMap((toolchain) => toolchain(folder, this.#files) ?? []).map((check) => ({
        ...check,
        command: prefix(check.folder) + check.script,
      }));
    const checks = this.#found.get(folder) ?? (isFixture(displayPath(root, folder)) ? [] : find());
    this.#found.set(folder, checks);
    return checks;
  }

  /** Those of `folder` and of the projects around it, nearest first. */
  checksAround(folder: string): Check[][] {
    return ancestors(folder)
      .filter((each) => contains(this.#files.root, each))
      .map((each) => this.checksIn(each));
  }

  /** What has to pass for a file: the checks of the nearest project that can speak for it. */
  requiredFor(name: string): Alternatives[] {
    const path = join(this.#files.root, name);
    const language = languageOf(name);
    for (const all of this.checksAround(dirname(path))) {
      const checks = all.filter((check) => !check.skips?.(path));
      const required = language ? covering(checks, language) : forEveryLanguage(checks);
      if (required.length > 0) return required;
    }
    return [];
  }

  /** Those of the project at the root. */
  get rootCommands(): string[] {
    return forEveryLanguage(this.checksIn(this.#files.root)).map(([check]) => check.command);
  }

  /** Those of the projects one or two folders down, as far as a quick look goes. */
  get nestedCommands(): string[] {
    const below = (folder: string) =>
      this.#files
        .list(folder, 'folders')
        .filter((name) => !/^(\.|node_modules$|vendor$|third_party$|examples?$)/.test(name))
        .map((name) => join(folder, name));
    const first = below(this.#files.root).slice(0, MAX_SUBFOLDERS);
    const second = first.filter((folder) => /(packages|apps|services|libs|crates)$/.test(folder)).flatMap(below);
    return [...first, ...second.slice(0, MAX_SUBFOLDERS)].flatMap((folder) =>
      forEveryLanguage(this.checksIn(folder)).map(([check]) => check.command),
    );
  }
}

const grouped = ([first, ...others]: Check[]): Alternatives[] => (first ? [[first, ...others]] : []);

function covering(checks: Check[], language: Language): Alternatives[] {
  const able = checks.filter(({ languages }) => languages.includes(language));
  const isNative = ({ languages, isTaskRunner }: Check) => Number(languages[0] === language && !isTaskRunner);
  const trusted = able.some(isNative) ? able.filter(({ isLastResort }) => !isLastResort) : able;
  return grouped(trusted.sort((a, b) => isNative(b) - isNative(a)));
}

/** Any of a folder's toolchains may read its data and settings. */
function forEveryLanguage(checks: Check[]): Alternatives[] {
  const own = new Set(checks.flatMap(({ languages, isTaskRunner }) => (isTaskRunner ? [] : languages.slice(0, 1))));
  return own.size > 0 ? [...own].flatMap((language) => covering(checks, language)) : grouped(checks);
}
