import { realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { readInstructions } from '../../agent/context/instructions.ts';
import type { InstructionScope } from '../../agent/extension.ts';
import { isFolder, tryListing } from '../../base/fs/files.ts';
import { globMatcher } from '../../base/fs/glob.ts';
import { contains, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import type { Config } from '../../config/load.ts';
import type { FilePolicy } from '../../permissions/policy/file-policy.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import type { InstructionFile } from '../../workspace/workspace.ts';
import { readFields, splitFrontmatter } from '../skills/frontmatter.ts';
import { stringsOf } from './json.ts';

const MAX_RULES_DEPTH = 8;
/** The first group holds code, in which a comment is text. */
const COMMENT = /(^ {0,3}```[\s\S]*?^ {0,3}```)|^ {0,3}<!--[\s\S]*?(?:(-->)\n?|$(?![\s\S]))/gm;
const PATTERN = /(?:\{[^{}]*\}|[^,])+/g;

export interface Source {
  /** A file, or a folder of rules. */
  path: string;
  isRules?: boolean;
  /** The index of the notes that Claude Code has kept on this project. */
  isMemory?: boolean;
  /** What a rule's `paths` start from. */
  base: string;
  /** The user's files may import from anywhere, and the others only from their own folder. */
  owner: 'user' | 'ancestor' | 'project';
}

/** Reads the instruction files of one run as Claude Code does, and keeps the rules that wait for a path. */
export class InstructionLoader {
  readonly #scope: InstructionScope;
  readonly #policy: FilePolicy;
  readonly #isExcluded: (path: string) => boolean;
  #waiting: { files: InstructionFile[]; covers(path: string): boolean }[] = [];

  constructor({ claude }: Config, scope: InstructionScope, policy: FilePolicy) {
    this.#scope = scope;
    this.#policy = policy;
    const excludes = globMatcher(claude?.excludes ?? []);
    this.#isExcluded = (path) => excludes(slashed(path));
  }

  /** What `sources` hold, round the files that the core found, and the rules that `touched` calls for. */
  async load(sources: Source[], found: InstructionFile[], touched: string[] = []): Promise<InstructionFile[]> {
    const general: InstructionFile[] = [];
    const specific: InstructionFile[] = [];
    for (const source of sources) (source.owner === 'project' ? specific : general).push(...(await this.#read(source)));
    const due = this.#waiting.filter(({ covers }) => touched.some(covers));
    this.#waiting = this.#waiting.filter((rule) => !due.includes(rule));
    const kept = found.filter(({ path }) => !(basename(path).startsWith('CLAUDE') && this.#isExcluded(path)));
    const all = [...general, ...kept, ...specific, ...due.flatMap(({ files }) => files)].map(withoutComments);
    return [...new Map(all.map((file) => [file.text, file])).values()].filter(({ text }) => text);
  }

  async #read(source: Source): Promise<InstructionFile[]> {
    const { path, isRules, base, owner } = source;
    const scope = { ...this.#scope, allows: (real: string) => this.#allows(real, source) };
    const paths = (isRules ? rulesIn(source) : [path]).filter((each) => owner === 'user' || !this.#isExcluded(each));
    if (!isRules) return readInstructions(paths, scope);
    const always: InstructionFile[] = [];
    for (const each of paths) {
      const [rule, ...imports] = await readInstructions([each], scope);
      if (!rule) continue;
      const { body, patterns } = await parseRule(rule.text);
      const files = [{ path: rule.path, text: body.trim() }, ...imports];
      const fits = globMatcher(patterns.flatMap(asGlobs));
      const covers = (file: string) => contains(base, file) && fits(slashed(relative(base, file)));
      if (patterns.length > 0) this.#waiting.push({ files, covers });
      else always.push(...files);
    }
    return always;
  }

  #allows(path: string, { base, owner, isMemory, path: index }: Source): boolean {
    // A model wrote it, perhaps at the bidding of something that it read.
    if (isMemory) return contains(realLocation(dirname(index)), path);
    if (owner !== 'ancestor') return owner === 'user' || this.#scope.allows(path);
    // Anyone can leave a file in a folder such as /tmp, and one in the home may lie beside credentials.
    const isOwn = [0, process.getuid?.()].includes(statOrNothing(path)?.uid);
    return isOwn && contains(base, path) && /\.md$/i.test(path) && !this.#policy.isRestricted(path);
  }
}

/** Rules are often shared by symlink. A repository's could lead to `/`. */
export function rulesIn({ path, base, owner }: Source): string[] {
  const top = realLocation(gitRoot(base) ?? base);
  const seen = new Set<string>();
  const walk = (folder: string, depth: number): string[] => {
    const real = realpathSync.native(folder);
    if (seen.has(real) || depth > MAX_RULES_DEPTH) return [];
    // Outside the project, one level is enough to report the rules as skipped.
    const isOutside = owner !== 'user' && !contains(top, real);
    seen.add(real);
    return (tryListing(folder) ?? [])
      .map(({ name }) => join(folder, name))
      .sort()
      .flatMap((each) => (!isOutside && isFolder(each) ? walk(each, depth + 1) : /\.md$/i.test(each) ? each : []));
  };
  return walk(path, 0);
}

/** A rule whose header cannot be read applies everywhere. */
async function parseRule(text: string): Promise<{ body: string; patterns: string[] }> {
  try {
    const { header = '', body } = splitFrontmatter(text);
    // To YAML, a bare `*.ts` is an alias.
    const quoted = header.replace(/^(\s*-\s+)([*{].*?)\s*$/gm, (_, dash, glob) => dash + JSON.stringify(glob));
    const { paths } = await readFields(quoted, 2);
    const patterns = stringsOf(paths).flatMap((each) => each.match(PATTERN) ?? []);
    const trimmed = patterns.map((each) => each.trim()).filter(Boolean);
    return { body, patterns: trimmed.includes('**') ? [] : trimmed };
  } catch {
    return { body: text, patterns: [] };
  }
}

/** As in .gitignore: a name matches in any folder, and a folder matches all that is in it. */
function asGlobs(pattern: string): string[] {
  const trimmed = pattern.replace(/\/$/, '');
  const glob = trimmed.includes('/') ? trimmed.replace(/^\.?\//, '') : `**/${trimmed}`;
  return glob ? [glob, `${glob}/**`] : [];
}

/** Claude Code keeps block comments from the model. Codex does not, so its files stay whole. */
function withoutComments({ path, text }: InstructionFile): InstructionFile {
  if (basename(path).startsWith('AGENTS')) return { path, text };
  return { path, text: text.replace(COMMENT, (whole, code, end) => (code || !end ? whole : '')).trim() };
}
