import * as z from 'zod/mini';
import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { SessionServices } from '../../agent/services.ts';
import type { Action, Tool } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import type { UntrustedFile } from '../../config/untrusted.ts';
import type { ToolSpec } from '../../protocol/messages.ts';
import type { McpServerSettings } from './config.ts';
import { discoverMcpFiles } from './files.ts';
import type { Offer, OfferServices } from './offer.ts';
import type { McpServer, McpStatus, ServerHost } from './server.ts';
import type { McpServers } from './servers.ts';
import type { SharedMcp } from './shared.ts';

export interface McpPrompt {
  /** `mcp__server__prompt`. */
  name: string;
  description: string;
  arguments: { name: string; required?: boolean }[];
  /** Gets its text, given the arguments as a user types them. */
  get(typed: string): Promise<string>;
}

/** A session's MCP servers. With none, no more of MCP than this is loaded. */
export class Mcp implements Extension {
  readonly #host: SessionServices;
  readonly #shared: SharedMcp;
  readonly #needsOwnRule: RegExp | undefined;
  readonly #listeners = new Set<() => void>();
  readonly #warned = new Set<string>();
  #loading: Promise<McpServers> | undefined;
  #servers: McpServers | undefined;
  #offer: Offer | undefined;

  constructor(host: SessionServices, shared: SharedMcp, needsOwnRule?: RegExp) {
    this.#shared = shared;
    this.#needsOwnRule = needsOwnRule;
    this.#host = host;
  }

  /** Starts the servers that have not been started, and waits for none of them. */
  async start(): Promise<void> {
    if (this.#isInUse) void (await this.servers()).settle();
  }

  /** For status, reconnecting and logins. */
  servers(): Promise<McpServers> {
    this.#loading ??= this.#load();
    return this.#loading;
  }

  /** Takes the place of any server of that name. With `agent`, only that subagent sees it. Resolves once it is up or has failed. */
  async add(name: string, settings: McpServerSettings, { agent }: { agent?: string } = {}): Promise<McpStatus> {
    return (await this.servers()).replace({ name, settings, agent });
  }

  async remove(name: string): Promise<void> {
    const servers = await this.servers();
    if (servers.all.some((server) => server.name === name && this.#shared.all.includes(server)))
      throw new A3sError('INVALID_ARGUMENT', `The MCP server ${name} is the agent's.`, 'Use agent.removeMcpServer.');
    await servers.remove(name);
    for (const listener of this.#listeners) listener();
  }

  /** Reads the `.mcp.json` files again, and gives those that wait for trust. */
  async reload(): Promise<UntrustedFile[]> {
    const { config, root } = this.#host;
    const untrusted = await discoverMcpFiles(root, config);
    await (await this.#loading)?.update(config);
    await this.start();
    for (const listener of this.#listeners) listener();
    return untrusted;
  }

  /** Subscribes to changes of a server's state or lists. Gives the function that unsubscribes. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get prompts(): McpPrompt[] {
    return (this.#servers?.all ?? []).flatMap((server) =>
      (server.agent ? [] : (server.catalogue?.prompts ?? [])).map((prompt) => ({
        name: prompt.id,
        description: prompt.description ?? prompt.title ?? prompt.name,
        arguments: prompt.arguments ?? [],
        get: async (typed: string) => (await import('./calls.ts')).promptText(server, prompt, typed),
      })),
    );
  }

  tools(context: OfferServices): Tool[] {
    return this.#offer?.tools(context) ?? [];
  }

  /** Every server's tools, once the servers are up or have failed. */
  async discoverTools(context: OfferServices): Promise<ToolSpec[]> {
    if (!this.#isInUse) return [];
    const [servers, { specOf, toolsOf }] = await Promise.all([this.servers(), import('./tools.ts')]);
    await servers.settle();
    return servers.all
      .filter(({ agent, isUsable }) => !agent && isUsable)
      .flatMap((server) => toolsOf(server, context).map(specOf))
      .map(({ schema, ...spec }) => ({ ...spec, parameters: structuredClone(schema) }));
  }

  toolNamed(name: string, context: OfferServices): Tool | undefined {
    if (this.#offer || !this.#isInUse || !name.startsWith('mcp__')) return this.#offer?.toolNamed(name, context);
    // A host calls it before any prompt has loaded the servers.
    const prepare = (args: Record<string, unknown>): Action => ({
      access: { kind: 'none' },
      run: async (execution) => {
        await this.servers();
        return (await import('./tools.ts')).callNested(name, args, execution);
      },
    });
    return { name, description: '', parameters: z.looseObject({}), prepare };
  }

  hook(context: OfferServices): LoopHook {
    // A subagent that could call no server is no reason to start or contact one.
    if (context.task?.restrictions.some(({ only }) => only?.every((rule) => !/mcp|\*/i.test(rule)))) return {};
    const prepare = async () => {
      await this.start();
      await this.#offer?.prepare(context);
    };
    return { beforePrompt: prepare, beforeRecovery: prepare, beforeRequest: prepare };
  }

  async close(): Promise<void> {
    this.#listeners.clear();
    await (await this.#loading)?.close();
    this.#shared.listeners.delete(this.#report);
  }

  get #isInUse(): boolean {
    const { settings, mcpFiles = [] } = this.#host.config;
    const count = mcpFiles.length + Object.keys(settings.mcpServers ?? {}).length;
    return Boolean(this.#loading) || count > 0 || this.#shared.isInUse;
  }

  async #load(): Promise<McpServers> {
    const { config, root, secrets, interactions } = this.#host;
    const [{ McpServers }, { Offer }] = await Promise.all([import('./servers.ts'), import('./offer.ts')]);
    const shared = this.#shared;
    if (shared.isInUse) await shared.servers();
    shared.listeners.add(this.#report);
    const host: Omit<ServerHost, 'env' | 'home'> = {
      root,
      secrets,
      ask: (...question) => interactions.ask(...question),
      needsOwnRule: this.#needsOwnRule,
      onChange: this.#report,
    };
    this.#servers = new McpServers(config, this.#host.toolContext.boundary.writable, host, () => shared.all);
    this.#offer = new Offer(this.#servers);
    for (const server of this.#servers.all) this.#report(server);
    return this.#servers;
  }

  readonly #report = ({ status: { name, state, summary } }: McpServer): void => {
    const message = `MCP server ${name}: ${summary}`;
    const isNews = state === 'failed' || state === 'needs-login';
    if (isNews && !this.#warned.has(message)) this.#host.emit('notice', { level: 'warning', message });
    if (isNews) this.#warned.add(message);
    for (const listener of this.#listeners) listener();
  };
}
