// A server on the official SDK that speaks only revision 2026-07-28. Run as a program, it serves on stdio.
import { acceptedContent, fromJsonSchema, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const say = (text) => ({ content: [{ type: 'text', text }] });
const object = (properties) => ({ type: 'object', properties });
let hasGrown = false;

export function statelessServer(onGrowth) {
  const server = new McpServer({ name: 'stateless', version: '1' });
  const inputSchema = fromJsonSchema(object({ region: { type: 'string', 'x-mcp-header': 'Region' } }));
  const addGrown = () => server.registerTool('grown', {}, () => say('grown'));
  server.registerTool('rows', { inputSchema }, ({ region }) => ({ content: [], structuredContent: [region, 2] }));
  server.registerTool('greet', {}, ({ mcpReq }) => {
    const answer = acceptedContent(mcpReq.inputResponses, 'who');
    const who = inputRequired.elicit({
      message: 'Who?',
      requestedSchema: object({ name: { enum: ['Ada'], type: 'string' } }),
    });
    return answer ? say(`Hello, ${answer.name}`) : inputRequired({ inputRequests: { who } });
  });
  server.registerTool('grow', {}, () => {
    hasGrown = true;
    addGrown();
    onGrowth?.();
    return say('grew');
  });
  if (hasGrown) addGrown();
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(() => statelessServer(), { legacy: 'reject' });
