import { byName, type ToolInfo } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  mcp_search: { title: 'MCP search', kind: 'search', subject: ['query'] },
  mcp_call: { title: 'MCP', subject: ['tool'], isRelay: true },
});

/** The arguments are all that an approval of a server's tool has to go by. */
export const serverToolInfo = (name: string): ToolInfo | undefined =>
  /^mcp__/i.test(name)
    ? { name, title: name.slice(5).replace('__', ': '), subject: (args) => [JSON.stringify(args)] }
    : undefined;
