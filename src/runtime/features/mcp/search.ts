import * as z from 'zod/mini';
import { headOf } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { defineTool, type Tool, textResult } from '../../agent/tool.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import type { ListedTool } from './catalogue.ts';
import type { McpServer } from './server.ts';
import { TOOL_INFO } from './tool-info.ts';
import { anyArgs, callNested, specOf, toolsOf } from './tools.ts';

const MAX_FOUND = 5;

/** With these two, a catalogue of any size is used without a change to the list of tools. */
export function onDemandTools(serversOf: (context: Pick<RunServices, 'toolContext' | 'task'>) => McpServer[]): Tool[] {
  const search = defineTool({
    ...TOOL_INFO.mcp_search,
    description: "Find MCP servers' tools, with their schemas, by keywords or name.",
    parameters: z.object({ query: z.string() }),
    prepare: ({ query }) => ({
      access: { kind: 'none' },
      run: async ({ context, signal }) => textResult(await searchIn(serversOf(context), query, context, signal)),
    }),
  });
  const call = defineTool({
    ...TOOL_INFO.mcp_call,
    description: 'Call a tool that mcp_search found.',
    parameters: z.object({ tool: z.string().check(z.startsWith('mcp__')), arguments: z.optional(anyArgs) }),
    schema: {
      type: 'object',
      properties: { tool: { type: 'string' }, arguments: { type: 'object', additionalProperties: true } },
      required: ['tool'],
    },
    prepare: ({ tool, arguments: args = {} }) => ({
      access: { kind: 'none' },
      run: (execution) => callNested(tool, args, execution),
    }),
  });
  return [search, call];
}

async function searchIn(
  servers: McpServer[],
  query: string,
  context: Pick<RunServices, 'toolContext' | 'task'>,
  signal: AbortSignal,
): Promise<string> {
  // Chinese has no spaces, so it is matched by pairs of characters.
  const words =
    query
      .toLowerCase()
      .slice(0, 500)
      .match(/\p{sc=Han}{1,2}|(?:(?!\p{sc=Han})[\p{L}\p{N}_-])+/gu) ?? [];
  const score = ({ id, name, description = '' }: ListedTool) => {
    const names = [id.toLowerCase(), name.toLowerCase()];
    const about = description.toLowerCase();
    const worth = (word: string) =>
      names.includes(word) ? 20 : names.some((each) => each.includes(word)) ? 3 : Number(about.includes(word));
    return words.reduce((sum, word) => sum + worth(word), words.length === 0 ? 1 : 0);
  };
  const matches = () =>
    servers
      .flatMap((server) => toolsOf(server, context).map((tool) => ({ server, tool, score: score(tool) })))
      .filter((each) => each.score > 0)
      .sort((a, b) => b.score - a.score);
  // One slow server holds up only a search that names it, or that finds nothing without it.
  const awaited =
    matches().length === 0 ? servers : servers.filter(({ name }) => query.toLowerCase().includes(name.toLowerCase()));
  await unlessAborted(signal, Promise.all(awaited.map((server) => server.settle())));

  const found = matches();
  const best = found.slice(0, MAX_FOUND);
  const others = found.slice(MAX_FOUND);
  const notes = [...new Set(best.map(({ server }) => server))].flatMap(({ name, catalogue }) =>
    catalogue?.instructions ? `The server ${name} says: ${headOf(catalogue.instructions, 1500)}` : [],
  );
  return [
    ...best.map(({ tool }) => JSON.stringify({ ...specOf(tool), outputSchema: tool.outputSchema })),
    found.length === 0 ? 'No tool matches. An empty query lists them.' : [],
    others.length > 0
      ? `${others.length} more: ${others
          .slice(0, 100)
          .map(({ tool }) => tool.id)
          .join(', ')}`
      : [],
    ...notes,
    ...servers.filter(({ isReady }) => !isReady).map(({ name, status }) => `${name}: ${status.summary}`),
  ]
    .flat()
    .join('\n');
}
