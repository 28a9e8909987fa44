import { dirname, join } from 'node:path';
import { A3sError, attempt } from '../../base/errors.ts';
import { tryListing } from '../../base/fs/files.ts';
import { contains } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { readDocument } from '../../config/document.ts';
import type { Config } from '../../config/load.ts';
import { commandsIn, projectScripts } from '../../config/scripts.ts';
import { TrustStore } from '../../config/trust.ts';
import type { UntrustedFile } from '../../config/untrusted.ts';
import { gitRoot } from '../../workspace/git/repository.ts';

export interface McpFile {
  path: string;
  text: string;
  /** Why it could not be read. */
  problem?: string;
  untrusted?: UntrustedFile;
  /** What its relative paths start from, if not the folder of `path`. */
  folder?: string;
}

/** The servers that another feature has found, by whether they give way to those of `.mcp.json` files. */
export interface McpExtras {
  weaker: McpFile[];
  stronger: McpFile[];
  /** The names of servers, from any file, that are not to start. */
  disabled: string[];
}

/** Reads into `config` every `.mcp.json` that counts here: the user's assets, the project's, and the project's own. */
export async function discoverMcpFiles(workspace: string, config: Config): Promise<UntrustedFile[]> {
  const { env, home, settings, trustsAll } = config;
  const standard = join(home.a3s, 'mcps');
  const own = expandPath(env.A3S_MCP_DIR || settings.mcpDir || standard, workspace, home);
  const projects = [...new Set([gitRoot(workspace) ?? workspace, workspace])];
  // A folder that the agent can write to is the project's, whoever named it.
  const writable = [
    ...projects,
    ...(settings.sandbox?.writable ?? []).map((path) => expandPath(path, workspace, home)),
  ];
  const isOwn = own === standard || !writable.some((folder) => contains(folder, own));
  const folders = [own, ...projects.map((folder) => join(folder, '.a3s', 'mcps'))].flatMap(foldersIn);

  const files: McpFile[] = [];
  for (const folder of new Set([...folders, ...projects])) {
    const path = join(folder, '.mcp.json');
    try {
      const text = await readDocument(path);
      if (!text?.trim()) continue;
      const scripts = () => projectScripts(commandsIn(attempt(() => JSON.parse(text.trim()))), folder, workspace, home);
      const trust = new TrustStore(home).check(path, text, scripts);
      const isTrusted = trustsAll || (isOwn && dirname(folder) === own) || trust.isTrusted;
      const wishes = isTrusted ? [] : [...trust.wishes, ...(await import('./mcp-json.ts')).requestedCapabilities(text)];
      files.push({ path, text, untrusted: wishes.length > 0 ? { path, text, wishes } : undefined });
    } catch (error) {
      files.push({ path, text: '', problem: A3sError.from(error).message });
    }
  }
  config.mcpFiles = files;
  return files.flatMap(({ untrusted }) => untrusted ?? []);
}

const foldersIn = (parent: string): string[] => (tryListing(parent) ?? []).map(({ name }) => join(parent, name)).sort();
