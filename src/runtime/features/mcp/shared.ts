import { A3sError } from '../../base/errors.ts';
import type { Config } from '../../config/load.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { McpServerSettings } from './config.ts';
import type { McpServer, McpStatus } from './server.ts';
import type { McpServers } from './servers.ts';

/** The servers that all of an agent's sessions use: one process or connection each, which outlives any session. */
export class SharedMcp {
  readonly listeners = new Set<(server: McpServer) => void>();
  readonly #config: Config;
  readonly #secrets: Secrets;
  #loading: Promise<McpServers> | undefined;
  #servers: McpServers | undefined;
  #isClosed = false;

  constructor(config: Config, secrets: Secrets, mcpServers: Record<string, McpServerSettings> = {}) {
    this.#config = { ...config, mcpFiles: [], mcpExtras: undefined, settings: { ...config.settings, mcpServers } };
    this.#secrets = secrets;
  }

  get isInUse(): boolean {
    return Boolean(this.#loading) || Object.keys(this.#config.settings.mcpServers ?? {}).length > 0;
  }

  get all(): McpServer[] {
    return this.#servers?.all ?? [];
  }

  /** Takes the place of any server of that name. Resolves once it is up or has failed. */
  async add(name: string, settings: McpServerSettings): Promise<McpStatus> {
    return (await this.servers()).replace({ name, settings });
  }

  async servers(): Promise<McpServers> {
    if (this.#isClosed) throw new A3sError('SESSION_CLOSED', 'The agent is closed.', 'Create another.');
    this.#loading ??= import('./servers.ts').then(({ McpServers }) => {
      const root = process.cwd();
      const onChange = (server: McpServer) => {
        for (const listener of this.listeners) listener(server);
      };
      this.#servers = new McpServers(this.#config, [root], { root, secrets: this.#secrets, onChange });
      return this.#servers;
    });
    return this.#loading;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#loading)?.close();
  }
}
