import { CallToolResultSchema, GetPromptResultSchema, ReadResourceResultSchema } from '@modelcontextprotocol/core';
import { type Execution, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import type { Catalogue, ListedTool } from './catalogue.ts';
import { toToolResult } from './results.ts';
import type { McpServer } from './server.ts';

type Args = Record<string, unknown>;

/** Never sends a call twice: one that got no answer may have been carried out. */
export async function callTool(
  server: McpServer,
  tool: ListedTool,
  args: Args,
  { context, signal, progress }: Execution,
): Promise<ToolResult> {
  const origin = { server: server.name, tool: tool.name, outputSchema: tool.outputSchema };
  try {
    const raw = tool.readsResources
      ? await readResource(server, args.uri, signal)
      : await server.request(
          { method: 'tools/call', params: { name: tool.name, arguments: args } },
          { signal, progress, inputSchema: tool.inputSchema },
        );
    const { data } = CallToolResultSchema.safeParse(raw);
    return data
      ? toToolResult(data, origin, context.toolContext)
      : textResult(`MCP server ${server.name}: Its result is not valid MCP.`, undefined, 'failed');
  } catch (error) {
    const doubt = 'The call may have taken effect; check before you repeat it.';
    if (signal.aborted) return textResult(`Interrupted by the user. ${doubt}`, undefined, 'interrupted');
    if (error instanceof A3sError) return textResult(error.explanation, undefined, 'failed');
    if ((error as Error).name !== 'TimeoutError') throw error;
    return textResult(
      `MCP server ${server.name}: ${(error as Error).message} ${doubt} The limit is tool_timeout_secs.`,
      undefined,
      'timeout',
    );
  }
}

async function readResource(server: McpServer, uri: unknown, signal: AbortSignal): Promise<Args> {
  if (!uri) {
    const lines = server.catalogue?.resources.map((each) => `${each.uri}: ${each.description ?? each.name}`);
    return { content: [{ type: 'text', text: lines?.join('\n') || 'It lists no resources.' }] };
  }
  const raw = await server.request({ method: 'resources/read', params: { uri: String(uri) } }, { signal });
  const contents = ReadResourceResultSchema.safeParse(raw).data?.contents;
  return { _meta: raw._meta, content: contents?.map((resource) => ({ type: 'resource', resource })) ?? null };
}

/** Words fill the arguments in order, or by `name=value`. The last one takes what is left. */
export async function promptText(
  server: McpServer,
  prompt: Catalogue['prompts'][number],
  typed: string,
): Promise<string> {
  const wanted = prompt.arguments ?? [];
  const given = new Map<string, string>();
  const loose: string[] = [];
  for (const word of typed.match(/(?:"[^"]*"|\S)+/g) ?? []) {
    const name = wanted.find((each) => word.startsWith(`${each.name}=`))?.name;
    const value = word.slice(name ? name.length + 1 : 0).replace(/^"(.*)"$/s, '$1');
    if (name) given.set(name, value);
    else loose.push(value);
  }
  const open = wanted.filter(({ name }) => !given.has(name));
  for (const [n, { name }] of open.slice(0, loose.length).entries())
    given.set(name, loose.slice(n, n === open.length - 1 ? undefined : n + 1).join(' '));
  const missing = wanted.filter(({ name, required }) => required && !given.has(name)).map(({ name }) => name);
  if (missing.length > 0)
    throw new A3sError('INVALID_ARGUMENT', `/${prompt.id} needs ${missing.join(', ')}.`, 'Type the values after it.');

  const raw = await server.request({
    method: 'prompts/get',
    params: { name: prompt.name, arguments: Object.fromEntries(given) },
  });
  const texts = GetPromptResultSchema.safeParse(raw).data?.messages.map(({ role, content }) => {
    const part = content.type === 'resource' ? content.resource : content;
    const text =
      'text' in part ? part.text : `[${'uri' in part ? `resource ${part.uri}` : `${content.type} left out`}]`;
    return role === 'user' ? text : `Assistant: ${text}`;
  });
  if (!texts?.length) throw new A3sError('MCP_FAILED', `MCP server ${server.name}: It gave no prompt.`);
  return texts.join('\n\n');
}
