import { setTimeout as sleep } from 'node:timers/promises';
import { portableSchema } from '../../agent/foreign-schema/portable.ts';
import { headOf } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Tool } from '../../agent/tool.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { rulesOut } from '../../permissions/policy/restrictions.ts';
import { onDemandTools } from './search.ts';
import type { McpServer } from './server.ts';
import type { McpServers } from './servers.ts';
import { serverTool, specOf, toolsOf } from './tools.ts';

const FIRST_REQUEST_WAIT_MS = 1500;
const LISTED_BYTES = 4000;
/** For a subagent that cannot search. */
const LISTED_BYTES_WITHOUT_SEARCH = 100_000;
const INDEX_BYTES = 1800;

export type OfferServices = Pick<RunServices, 'run' | 'task' | 'log' | 'toolContext'>;

/** What each conversation is told of the servers. Its list of tools is chosen once; all later news is appended. */
export class Offer {
  readonly #servers: McpServers;
  readonly #onDemand = onDemandTools((context) => this.#visible(context));
  /** By the conversation's log. */
  readonly #listed = new WeakMap<object, Map<McpServer, Tool[]>>();

  constructor(servers: McpServers) {
    this.#servers = servers;
  }

  tools(context: OfferServices): Tool[] {
    const visible = this.#visible(context);
    const listed = this.#listed.get(context.log);
    return visible.length === 0 ? [] : [...this.#onDemand, ...visible.flatMap((server) => listed?.get(server) ?? [])];
  }

  toolNamed(name: string, context: OfferServices): Tool | undefined {
    const server = this.#visible(context).find(({ prefix }) => name.toLowerCase().startsWith(prefix.toLowerCase()));
    return server && serverTool(server, { name, description: '' });
  }

  async prepare(context: OfferServices): Promise<void> {
    const { log } = context;
    const servers = this.#visible(context);
    const chosen = this.#listed.get(log);
    // A subagent has no other way to learn of a server that was added for it.
    if (!chosen || (!canSearch(context) && servers.some((server) => server.agent && !chosen.has(server))))
      this.#listed.set(log, await choose(servers, context));
    if (!canSearch(context) || (servers.length === 0 && !log.history.topic('mcp'))) return;
    const share = Math.max(60, Math.floor(INDEX_BYTES / servers.length));
    const lines = servers.map((server) => {
      const listed = this.#listed.get(log)?.get(server) ?? [];
      const names = toolsOf(server, context)
        .filter(({ id }) => !listed.some(({ name }) => name === id))
        .map(({ id }) => id.slice(server.prefix.length));
      const about = !server.catalogue
        ? 'not connected yet'
        : names.length > 0
          ? `${names.length} to search: ${names.join(' ')}`
          : (server.catalogue.instructions ?? 'in your tools');
      const line = `${server.prefix}* ${about.replace(/\s+/g, ' ')}`;
      return Buffer.byteLength(line) > share ? `${headOf(line, share - 4)}…` : line;
    });
    const index = headOf(lines.join('\n'), INDEX_BYTES + 100).toWellFormed();
    await log.announce('mcp', `MCP servers (mcp_search finds their tools):\n${index || 'none'}`);
  }

  /** A subagent that has servers of its own sees no others. */
  #visible({ task }: Pick<RunServices, 'task'>): McpServer[] {
    const { all } = this.#servers;
    const own = all.filter(({ agent }) => agent && agent.toLowerCase() === task?.agent.toLowerCase());
    return (own.length > 0 ? own : all.filter(({ agent }) => !agent)).filter(({ isUsable }) => isUsable);
  }
}

const canSearch = ({ task, toolContext }: Pick<RunServices, 'task' | 'toolContext'>): boolean =>
  !task?.restrictions.some((each) => rulesOut(each, 'mcp_search', toolContext.files));

/** Whole servers are listed, the smallest first, while they fit. */
async function choose(servers: McpServer[], context: OfferServices): Promise<Map<McpServer, Tool[]>> {
  const started = (some: McpServer[]) => Promise.all(some.map((server) => server.settle()));
  const only = context.task?.restrictions.flatMap((each) => each.only ?? []) ?? [];
  const needsAll = !canSearch(context) && only.some((rule) => /^mcp__/i.test(rule));
  const grace = sleep(context.task ? 0 : FIRST_REQUEST_WAIT_MS, undefined, { ref: false });
  await unlessAborted<unknown>(
    context.run.signal,
    needsAll ? started(servers) : Promise.race([started(servers), grace]),
  );

  let bytesLeft = canSearch(context) ? LISTED_BYTES : LISTED_BYTES_WITHOUT_SEARCH;
  const sizeOf = (specs: object[]) => Buffer.byteLength(JSON.stringify(specs)) + 40 * specs.length;
  const candidates = servers.map((server) => ({
    server,
    specs: toolsOf(server, context)
      .map(specOf)
      .map((spec) => ({ ...spec, schema: portableSchema(spec.schema) })),
  }));
  const chosen = new Map<McpServer, Tool[]>();
  for (const { server, specs } of candidates.sort((a, b) => sizeOf(a.specs) - sizeOf(b.specs))) {
    if (canSearch(context) && sizeOf(specs) > bytesLeft) break;
    const fitting = specs.filter((spec) => {
      bytesLeft -= sizeOf([spec]);
      return bytesLeft >= 0;
    });
    chosen.set(
      server,
      fitting.map((spec) => serverTool(server, spec)),
    );
  }
  return chosen;
}
