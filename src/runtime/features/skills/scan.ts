import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { ToolContext } from '../../agent/tool.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { isFolder } from '../../base/fs/files.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import { cut } from '../../base/strings.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import { type Fields, FrontmatterError, readFields, splitFrontmatter, textOf } from './frontmatter.ts';
import type { AssetKind, Place } from './places.ts';
import { checkLimits } from './tool-rules.ts';

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_DESCRIPTION_LENGTH = 1024;
const MAX_DEPTH = 4;
const MAX_PLUGIN_DEPTH = 6;
const PLUGIN_PARTS = /^(\.\w+-plugin|skills|commands|agents)$/;
const NOT_PLAIN = ['\0', '\ufeff', '\ufffd'];
const FILES_BETWEEN_KEYSTROKES = 50;

/** The file that makes a folder an asset. */
const MARKERS: Partial<Record<AssetKind, string>> = { skill: 'skill.md', mcp: '.mcp.json', okf: 'readme.md' };

export interface Asset extends Pick<Place, 'isClaude' | 'namespace' | 'pluginRoot'> {
  kind: AssetKind;
  name: string;
  description: string;
  path: string;
  /** Present if the asset is a whole folder. */
  folder?: string;
  isProject: boolean;
  fields: Fields;
  /** Present if it was given in code. Its path is then empty. */
  body?: string;
}

export interface Catalog {
  assets: Asset[];
  /** Each names a file that was left out, its line, and why. */
  problems: string[];
}

/** Finds all assets, and keeps only their headers. */
export async function scan(places: Place[], toolContext: ToolContext): Promise<Catalog> {
  const assets = new Map<string, Asset>();
  const problems = new Set<string>();
  const report = (path: string, error: unknown) => problems.add(problemWith(path, error, toolContext));
  let count = 0;
  for (const place of places) {
    for (const { path, base } of filesIn(place, toolContext, report)) {
      if (++count % FILES_BETWEEN_KEYSTROKES === 0) await breathe();
      const asset = await assetAt(path, { ...place, folder: base }, toolContext).catch(
        (error) => void report(path, error),
      );
      if (!asset) continue;
      const displaced = assets.get(keyOf(asset));
      assets.set(keyOf(asset), asset);
      if (displaced?.namespace && displaced.namespace !== asset.namespace) {
        const renamed = { ...displaced, name: `${displaced.namespace}:${displaced.name}`, namespace: undefined };
        assets.set(keyOf(renamed), renamed);
      }
    }
  }
  return { assets: [...assets.values()], problems: [...problems] };
}

/** Skills and commands share the names after `/`. */
const keyOf = ({ kind, name }: Asset): string => `${kind === 'command' ? 'skill' : kind} ${name.toLowerCase()}`;

/** The body as it is now. The path is checked again, since it may have become a symlink (TOCTOU). */
export async function readBody({ path, isProject, body }: Asset, toolContext: ToolContext): Promise<string> {
  if (body !== undefined) return body;
  try {
    return (await read(path, isProject, toolContext)).body.replace(/\r\n?/g, '\n').trim();
  } catch (error) {
    throw new A3sError('TOOL_FAILED', problemWith(path, error, toolContext), 'Mend the file, then use /reload.');
  }
}

const problemWith = (path: string, error: unknown, { root }: ToolContext): string =>
  `${displayPath(root, path)}:${error instanceof FrontmatterError ? error.line : 1}: ${A3sError.from(error).message}`;

/** Where a path of the project's really leads, if it may lead there. */
function confined(path: string, { root, files }: ToolContext): string {
  const real = realpathSync.native(path);
  if (!contains(root, real) && !contains(gitRoot(root) ?? root, real))
    throw new Error('it leads outside the project; name its folder in skill_dirs or agent_dirs to use it');
  if (files.withholds(real)) throw new Error('it leads to a file that the model may not read');
  return real;
}

async function read(
  path: string,
  isProject: boolean,
  toolContext: ToolContext,
): Promise<{ fields: Fields; body: string }> {
  const real = isProject ? confined(path, toolContext) : path;
  const stats = statSync(real);
  let text = stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(real, 'utf8') : undefined;
  // Plain UTF-8 is read in one native call, which counts when there are hundreds of files.
  if (text && NOT_PLAIN.some((mark) => text?.includes(mark))) text = (await decodeText(readFileSync(real)))?.text;
  if (text === undefined) throw new Error('it is not a text file of at most 1 MiB');
  if (/\.json$/i.test(path)) return { fields: {}, body: '' };
  if (/\.ya?ml$/i.test(path)) {
    const fields = await readFields(text, 1);
    return { fields, body: String(fields.prompt ?? fields.description ?? '') };
  }
  const { header = '', body } = splitFrontmatter(text);
  return { fields: await readFields(header, 2), body };
}

async function assetAt(path: string, place: Place, toolContext: ToolContext): Promise<Asset | undefined> {
  const { kind, isProject, isClaude, namespace, pluginRoot } = place;
  const { fields, body } = await read(path, isProject, toolContext);
  if (!body.trim() && Object.keys(fields).length === 0 && kind !== 'mcp') throw new Error('it is empty');
  const folder = basename(path).toLowerCase() === MARKERS[kind] ? dirname(path) : undefined;
  // Notes lie beside agents and skills too.
  if (!folder && kind !== 'command' && !fields.name && !fields.description) return undefined;
  if (kind === 'agent' || !isClaude) checkLimits(fields, kind === 'agent', toolContext.files.tools);
  const stem = (kind === 'command' ? slashed(relative(place.folder, path)) : basename(path)).replace(/\.\w+$/, '');
  const given = (kind !== 'command' && textOf(fields, 'name')) || (folder ? basename(folder) : stem);
  const name = cut(given.replaceAll('/', ':').replace(/[^\p{L}\p{M}\p{N}_:.-]+/gu, '-'), 64);
  const description = textOf(fields, 'description') ?? textOf({ title: /[^\s#].*/.exec(body)?.[0] }, 'title') ?? '';
  return {
    kind,
    name,
    description: cut(description, MAX_DESCRIPTION_LENGTH),
    path,
    folder,
    isProject,
    isClaude,
    namespace,
    pluginRoot,
    fields,
  };
}

/** `base` is the folder of its kind that a file lies in. */
type Found = { path: string; base: string };

function filesIn(place: Place, toolContext: ToolContext, report: (path: string, error: unknown) => void): Found[] {
  const { kind, isProject, isPlugins, skips, pluginRoot } = place;
  if (pluginRoot && !isFolder(place.folder)) return [{ path: place.folder, base: dirname(place.folder) }];
  const marker = MARKERS[kind];
  const seen = new Set<string>();
  const isLoose = (name: string, depth: number) =>
    marker
      ? kind === 'skill' && depth === 0 && /\.md$/i.test(name)
      : (kind === 'agent' ? /\.(md|ya?ml)$/i : /\.md$/i).test(name);

  const walk = (folder: string, depth: number, base?: string): Found[] => {
    try {
      // The usual spelling is found without listing the folder.
      const usual = `${folder}${sep}SKILL.md`;
      if (kind === 'skill' && (depth > 0 || pluginRoot) && base && existsSync(usual)) return [{ path: usual, base }];
      const entries = ifExists(() => readdirSync(folder, { withFileTypes: true })) ?? [];
      if (entries.length === 0) return [];
      const marked = depth > 0 && base && entries.find(({ name }) => name.toLowerCase() === marker);
      if (marked) return [{ path: join(folder, marked.name), base }];
      const real = isProject ? confined(folder, toolContext) : realpathSync.native(folder);
      if (seen.has(real)) return [];
      seen.add(real);
      // Deeper in a plugin, a folder named `commands` or `agents` is its source code.
      const isPlugin = !base && entries.some(({ name }) => PLUGIN_PARTS.test(name));
      return entries.flatMap((entry) => {
        const { name } = entry;
        const path = join(folder, name);
        if (name.startsWith('.') || name === 'node_modules') return [];
        if (base && !entry.isDirectory() && isLoose(name, depth)) return [{ path, base }];
        if (entry.isFile() || depth >= (base ? MAX_DEPTH : MAX_PLUGIN_DEPTH)) return [];
        if (base) return walk(path, depth + 1, base);
        if (name === `${kind}s`) return walk(path, 0, path);
        return (kind !== 'skill' && isPlugin) || (depth === 0 && skips?.includes(name)) ? [] : walk(path, depth + 1);
      });
    } catch (error) {
      report(folder, error);
      return [];
    }
  };
  return walk(place.folder, 0, isPlugins ? undefined : place.folder);
}
