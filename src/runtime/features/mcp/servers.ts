import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { A3sError } from '../../base/errors.ts';
import { trustedPath } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import { Secrets } from '../../config/secrets.ts';
import type { Declaration } from './declaration.ts';
import type { McpFile } from './files.ts';
import { parseMcpJson } from './mcp-json.ts';
import { prefixOf } from './names.ts';
import { McpServer, type McpStatus, type ServerHost } from './server.ts';

/** The servers of one session or command. */
export class McpServers {
  readonly #servers = new Map<string, McpServer>();
  readonly #host: ServerHost;
  readonly #shared: () => McpServer[];
  #declared: Map<string, Declaration>;

  constructor(
    config: Config,
    writable: string[],
    host: Omit<ServerHost, 'env' | 'home'>,
    shared = (): McpServer[] => [],
  ) {
    this.#shared = shared;
    const env = host.secrets.childEnvironment(false);
    this.#host = { ...host, home: config.home, env: { ...env, PATH: trustedPath(env, writable) } };
    this.#declared = declarationsOf(config);
    for (const declared of this.#declared.values()) this.add(declared);
  }

  /** Follows a change of the config. A server that is declared as before keeps running. */
  async update(config: Config): Promise<void> {
    const old = this.#declared;
    const next = declarationsOf(config);
    this.#declared = next;
    const changed = [...new Set([...old.keys(), ...next.keys()])].filter(
      (name) => !isDeepStrictEqual(old.get(name), next.get(name)),
    );
    await Promise.all(changed.map((name) => this.remove(name)));
    for (const declared of next.values()) if (changed.includes(declared.name)) this.add(declared);
  }

  /** Its own, and those of its agent whose names these leave free. */
  get all(): McpServer[] {
    const own = [...this.#servers.values()];
    const isFree = ({ prefix }: McpServer) => !own.some((each) => each.prefix.toLowerCase() === prefix.toLowerCase());
    return [...own, ...this.#shared().filter(isFree)];
  }

  named(name: string): McpServer {
    const server = this.all.find((each) => each.name === name);
    if (server) return server;
    const names = this.all.map((each) => each.name).join(', ');
    throw new A3sError(
      'INVALID_ARGUMENT',
      `There is no MCP server ${JSON.stringify(name)}.`,
      names ? `The servers are ${names}.` : 'Add one to .mcp.json.',
    );
  }

  add(declared: Declaration): McpServer {
    const prefix = prefixOf(declared.name).toLowerCase();
    const clash = [...this.#servers.values()].find((each) => each.isUsable && each.prefix.toLowerCase() === prefix);
    const problem = clash ? `Its tools would have the names of those of ${clash.name}. Rename it.` : declared.problem;
    const server = new McpServer({ ...declared, problem }, this.#host);
    this.#servers.set(server.name, server);
    return server;
  }

  /** Resolves once it is up or has failed. */
  async replace(declared: Declaration): Promise<McpStatus> {
    const removed = this.remove(declared.name);
    const server = this.add(declared);
    await removed;
    await server.settle();
    return server.status;
  }

  async remove(name: string): Promise<void> {
    const server = this.#servers.get(name);
    this.#servers.delete(name);
    await server?.close();
  }

  async settle(): Promise<void> {
    await Promise.all(this.all.map((server) => server.settle()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#servers.values()].map((server) => server.close()));
  }
}

export async function openMcpServers(config: Config, root: string): Promise<McpServers> {
  return new McpServers(config, [root], { root, secrets: new Secrets(config) });
}

function declarationsOf(config: Config): Map<string, Declaration> {
  const { weaker = [], stronger = [], disabled = [] } = config.mcpExtras ?? {};
  const fromFiles = [...weaker, ...(config.mcpFiles ?? []), ...stronger].flatMap((file) => declaredIn(file, config));
  for (const { name, settings } of fromFiles) if (disabled.includes(name)) settings.enabled = false;
  const configured = Object.entries(config.settings.mcpServers ?? {}).map(([name, settings]) => ({ name, settings }));
  // What is not trusted takes no name from what is.
  fromFiles.sort((a, b) => Number(!a.isUntrusted) - Number(!b.isUntrusted));
  return new Map([...fromFiles, ...configured].map((each) => [each.name, each]));
}

/** A file that cannot be read is listed as a server that failed, and the rest load. */
function declaredIn(
  { path, text, problem, untrusted, folder = dirname(path) }: McpFile,
  { env }: Config,
): Declaration[] {
  try {
    if (problem) throw new Error(problem);
    return parseMcpJson(text, { ...env, CLAUDE_PLUGIN_ROOT: folder }).map((each) => ({
      ...each,
      folder,
      isUntrusted: Boolean(untrusted),
    }));
  } catch (error) {
    return [{ name: path, settings: {}, problem: `${(error as Error).message}. Repair the file.` }];
  }
}
