import { resolve } from 'node:path';
import { type CallToolResult, Server, type Tool } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { A3sError } from '../../runtime/base/errors.ts';
import { logSwallowed, swallow } from '../../runtime/base/logger.ts';
import { ERROR_KEY, PATHS_KEY, WHOLE_TEXT_KEY } from '../../runtime/features/use/protocol.ts';
import type { Domain, UseTool, Work } from '../domain.ts';
import { UseError } from '../errors.ts';

z.config(en());

/** Serves a domain's tools on standard input and output, until the input ends or `signal` aborts. */
export async function serve(domain: Domain, signal: AbortSignal): Promise<void> {
  const served = serveStdio(() => serverOf(domain));
  await new Promise((ended) => {
    process.stdin.once('end', ended);
    signal.addEventListener('abort', ended);
  });
  await served.close();
}

function serverOf(domain: Domain): Server {
  const server = new Server({ name: `use_${domain.route}`, version: domain.version }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools: domain.tools.map(listed) }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const progressToken = params._meta?.progressToken;
    let step = 0;
    const progress = (message: string) => {
      if (progressToken === undefined) return;
      const notice = { progressToken, progress: ++step, message };
      mcpReq.notify({ method: 'notifications/progress', params: notice }).catch(swallow('send progress'));
    };
    try {
      const tool = domain.tools.find(({ name }) => name === params.name);
      if (!tool) throw new UseError('use.tool_unknown', `use_${domain.route} has no tool ${params.name}.`);
      return await call(tool, params.arguments ?? {}, { signal: mcpReq.signal, progress });
    } catch (error) {
      if (!(error instanceof UseError)) logSwallowed(`run ${params.name}`, error);
      return failure(error, domain.route);
    }
  });
  return server;
}

function listed({ name, description, input, output, risk, paths }: UseTool) {
  const schemaOf = (type: z.ZodMiniType, io: 'input' | 'output') => {
    const { $schema, ...schema } = z.toJSONSchema(type, { io, target: 'draft-7', unrepresentable: 'any' });
    return { ...schema, type: 'object' } as Tool['inputSchema'];
  };
  return {
    name,
    description,
    inputSchema: schemaOf(input, 'input'),
    outputSchema: schemaOf(output, 'output'),
    annotations: { readOnlyHint: risk.readOnly, openWorldHint: risk.openWorld, destructiveHint: !!risk.destructive },
    _meta: paths && { [PATHS_KEY]: paths },
  };
}

async function call(tool: UseTool, args: object, work: Work): Promise<CallToolResult> {
  const parsed = tool.input.safeParse(args);
  if (!parsed.success) throw new UseError('use.input_invalid', z.prettifyError(parsed.error));
  const input = parsed.data as Record<string, unknown>;
  for (const name of Object.keys(tool.paths ?? {})) {
    const value = input[name];
    if (value) input[name] = Array.isArray(value) ? value.map((each) => resolve(each)) : resolve(value as string);
  }
  const images: CallToolResult['content'] = [];
  const image = (bytes: Uint8Array, mimeType: string) =>
    void images.push({ type: 'image', data: Buffer.from(bytes).toString('base64'), mimeType });
  const output = await tool.run(input as never, { ...work, image });
  const text = tool.text?.(output) ?? JSON.stringify(output);
  const structuredContent = output as Record<string, unknown>;
  return { content: [{ type: 'text', text }, ...images], structuredContent, _meta: { [WHOLE_TEXT_KEY]: true } };
}

/** A client checks `structuredContent` against the output schema, so the error goes in `_meta`. */
function failure(thrown: unknown, route: string): CallToolResult {
  const { code: cause, message, suggestion, explanation } = A3sError.from(thrown);
  const code = cause.startsWith('use.') ? cause : `use.${route}.failed`;
  const details = thrown instanceof UseError ? thrown.details : {};
  const evidence = Object.keys(details).length > 0 ? `\n${JSON.stringify(details)}` : '';
  return {
    isError: true,
    content: [{ type: 'text', text: `${code}: ${explanation}${evidence}` }],
    _meta: { [ERROR_KEY]: { code, message, suggestion, details } },
  };
}
