import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { slashed } from '../../base/platform.ts';
import { objectOf } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import type { McpExtras, McpFile } from '../mcp/files.ts';
import { type Json, readObject, stringsOf } from './json.ts';
import { managedFolder, projectFolders, statePath } from './locations.ts';
import { type Plugin, pluginData } from './plugins.ts';
import type { SettingsFile } from './settings.ts';
import type { Finding } from './types.ts';

/** The state file can be megabytes, and most hold no server. */
const MENTIONS_SERVERS = /[mM]cp(json)?Servers":\s*[[{]\s*"/;

/** The MCP servers of Claude Code's other scopes, round the project's `.mcp.json` in its order of strength. */
export async function claudeServers(
  workspace: string,
  config: Config,
  { settings, plugins }: { settings: SettingsFile[]; plugins: Plugin[] },
  report: (finding: Finding) => void,
): Promise<McpExtras> {
  const path = statePath(config);
  const managedPath = join(managedFolder(config.env), 'managed-mcp.json');
  const unreadable = (file: string) => (error: Error) => {
    report({ status: 'ignored', path: file, message: `its MCP servers cannot be read: ${error.message}` });
    return {} as Json;
  };
  const state = await readState(path).catch(unreadable(path));
  const managed = existsSync(managedPath) ? await readObject(managedPath).catch(unreadable(managedPath)) : {};
  const projects = projectFolders(workspace).map((folder) => objectOf(objectOf(state.projects)[slashed(folder)]));
  const disabled = [
    ...[...settings.map(({ json }) => json), ...projects].flatMap((each) => [
      ...stringsOf(each.disabledMcpjsonServers),
      ...stringsOf(each.disabledMcpServers),
      ...[each.deniedMcpServers].flat().flatMap((entry) => stringsOf(objectOf(entry).serverName)),
    ]),
  ].map((name) => name.replace(/^plugin:(.*):/, 'plugin_$1_'));

  const fileOf = (file: string, servers: unknown, folder?: string): McpFile[] => {
    const names = Object.keys(objectOf(servers));
    if (names.length === 0 || !config.adoptsSetups) return [];
    report({ status: 'active', path: file, message: `MCP servers: ${names.join(', ')}` });
    return [{ path: file, text: JSON.stringify({ mcpServers: servers }), folder }];
  };
  const ofPlugin = ({ name, root, servers }: Plugin) => {
    const data = JSON.stringify(pluginData(config.home, name)).slice(1, -1);
    const filled = JSON.parse(JSON.stringify(servers).replace(/\$\{CLAUDE_PLUGIN_DATA\}/g, () => data));
    const named = Object.entries(filled).map(([server, entry]) => [`plugin_${name}_${server}`, entry]);
    return fileOf(root, Object.fromEntries(named), root);
  };
  return {
    weaker: [...plugins.flatMap(ofPlugin), ...fileOf(path, state.mcpServers, workspace)],
    stronger: [
      ...projects.flatMap(({ mcpServers }) => fileOf(path, mcpServers, workspace)),
      ...fileOf(managedPath, managed.mcpServers, workspace),
    ],
    disabled,
  };
}

async function readState(path: string): Promise<Json> {
  const text = ifExists(() => readFileSync(path, 'utf8')) ?? '';
  try {
    return MENTIONS_SERVERS.test(text) ? objectOf(JSON.parse(text.replace(/^\uFEFF/, ''))) : {};
  } catch {
    // The parser's message would quote the file, which holds keys.
    throw new Error('it is not valid JSON');
  }
}
