import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isFolder, tryListing } from '../../base/fs/files.ts';
import { contains } from '../../base/fs/paths.ts';
import type { Home } from '../../base/home.ts';
import { objectOf } from '../../base/validate.ts';
import { describeHook, readHooks } from './hook-settings.ts';
import { type Json, readObject, stringsOf } from './json.ts';
import { ownPlugins, pluginRegistry } from './locations.ts';
import type { SettingsFile } from './settings.ts';
import type { ClaudeHook, Finding } from './types.ts';

const ASSET_KINDS = ['command', 'skill', 'agent'] as const;
const HOOKS_FILE = 'hooks/hooks.json';
const SERVERS_FILE = '.mcp.json';

export interface Plugin {
  name: string;
  root: string;
  /** The folders and files that hold its commands, skills and agents. */
  assets: { kind: (typeof ASSET_KINDS)[number]; path: string }[];
  hooks: ClaudeHook[];
  /** As in `.mcp.json`. */
  servers: Json;
  /** The files that declare its hooks and servers. The usual ones need not exist. */
  files: string[];
  /** Its parts that a3s has no use for. */
  unused: string[];
}

/** Reads a folder in Claude Code's layout. `data` is where the plugin may keep files. Throws if it cannot be read. */
export async function readPlugin(root: string, name = basename(root), data = '', entry: Json = {}): Promise<Plugin> {
  const manifestPath = join(root, '.claude-plugin', 'plugin.json');
  const manifest = { ...entry, ...(await readObject(manifestPath)) };
  const pathsIn = (field: unknown, usual: string) =>
    [...new Set([usual, ...stringsOf(field)].map((path) => resolve(root, path)))].filter(
      (path) => contains(root, path) && existsSync(path),
    );
  /** A field holds paths, or the content itself. Either may lack the wrapper that a settings file has. */
  const contentsOf = async (key: string, usual: string) => {
    const read = pathsIn(manifest[key], usual).map(async (path) => ({ path, json: await readObject(path) }));
    const inline = [manifest[key]].flat().filter((each) => typeof each === 'object');
    const all = [...(await Promise.all(read)), ...inline.map((each) => ({ path: manifestPath, json: objectOf(each) }))];
    return all.map(({ path, json: { description, $schema, ...json } }) => ({ path, value: json[key] ?? json }));
  };
  const variables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data };
  const hooks = await contentsOf('hooks', HOOKS_FILE);
  const servers = await contentsOf('mcpServers', SERVERS_FILE);
  return {
    name,
    root,
    assets: ASSET_KINDS.flatMap((kind) => pathsIn(manifest[`${kind}s`], `${kind}s`).map((path) => ({ kind, path }))),
    hooks: hooks.flatMap(({ path, value }) => readHooks(value, path, variables)),
    servers: Object.assign({}, ...servers.map(({ value }) => objectOf(value))),
    files: [
      manifestPath,
      join(root, HOOKS_FILE),
      join(root, SERVERS_FILE),
      ...[...hooks, ...servers].map(({ path }) => path),
    ],
    unused: [
      ...['lspServers', 'outputStyles', 'userConfig'].filter((key) => key in manifest),
      ...['.lsp.json', 'output-styles', 'monitors', 'bin'].filter((part) => existsSync(join(root, part))),
    ],
  };
}

/** What the plugin in `root` would run, a line each. */
export async function describePlugin(root: string): Promise<string[]> {
  const { hooks, servers } = await readPlugin(root);
  const { requestedCapabilities } = await import('../mcp/mcp-json.ts');
  return [
    ...hooks.filter(({ problem }) => !problem).map((hook) => `hook: ${describeHook(hook)}`),
    ...requestedCapabilities(JSON.stringify({ mcpServers: servers })),
  ];
}

export const pluginData = (home: Home, name: string): string =>
  join(home.data, 'plugins', name.replace(/[^\w-]/g, '-'));

/** Those that Claude Code has installed and enabled here, and those of `a3s plugin install`, which win by name. */
export async function activePlugins(
  workspace: string,
  home: Home,
  settings: SettingsFile[],
  report: (finding: Finding) => void = () => {},
): Promise<Plugin[]> {
  const unreadable = (path: string) => (error: Error) =>
    void report({ status: 'guard', path, message: `it cannot be read, so its hooks do not run: ${error.message}` });
  const enabled: Json = Object.assign(
    {},
    ...settings.map(({ json, isTrusted }) => (isTrusted ? objectOf(json.enabledPlugins) : {})),
  );
  const registry = pluginRegistry(home);
  const installed = objectOf((await readObject(registry).catch(unreadable(registry)))?.plugins);
  const roots = new Map<string, { root: string; marketplace?: string }>();
  for (const id of Object.keys(enabled).filter((each) => enabled[each])) {
    const [name = id, marketplace] = id.split('@');
    const root = [installed[id]]
      .flat()
      .map(objectOf)
      .filter(({ projectPath }) => typeof projectPath !== 'string' || contains(projectPath, workspace))
      .flatMap(({ installPath }) => stringsOf(installPath))
      .findLast(isFolder);
    if (root) roots.set(name, { root, marketplace });
    else report({ status: 'ignored', path: registry, message: `the plugin ${id} is enabled, but not installed here` });
  }
  for (const { name } of tryListing(ownPlugins(home)) ?? []) {
    const root = join(ownPlugins(home), name);
    if (!name.startsWith('.') && isFolder(root)) roots.set(name, { root });
  }
  const plugins = [...roots].map(async ([name, { root, marketplace }]) => {
    const entry = marketplace ? await marketplaceEntry(home, marketplace, name).catch(() => ({})) : {};
    return (await readPlugin(root, name, pluginData(home, name), entry).catch(unreadable(root))) ?? [];
  });
  return (await Promise.all(plugins)).flat();
}

/** A marketplace may declare a plugin's parts in place of its manifest. */
async function marketplaceEntry(home: Home, marketplace: string, name: string): Promise<Json> {
  const known = await readObject(join(home.claude, 'plugins', 'known_marketplaces.json'));
  const [folder] = stringsOf(objectOf(known[marketplace]).installLocation);
  if (!folder) return {};
  const { plugins } = await readObject(join(folder, '.claude-plugin', 'marketplace.json'));
  return objectOf([plugins].flat().find((each) => objectOf(each).name === name));
}
