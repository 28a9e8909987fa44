import * as z from 'zod/mini';
import { withOwnNames } from '../../agent/foreign-schema/portable.ts';
import { headOf } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { defineTool, type Execution, type Tool } from '../../agent/tool.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { rulesOut } from '../../permissions/policy/restrictions.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import type { ListedTool } from './catalogue.ts';
import { checkpointed, locateArguments } from './paths.ts';
import type { McpCall } from './policy.ts';
import type { McpServer } from './server.ts';

type Args = Record<string, unknown>;

/** The server checks arguments against its own schema. */
export const anyArgs = z.record(z.string(), z.unknown());

export const specOf = ({ id, description, title, name, inputSchema }: ListedTool) => ({
  name: id,
  description: headOf(description || title || name, 2000).toWellFormed(),
  schema: inputSchema,
});

/** A server's tools, less those that this run could never call. */
export function toolsOf(
  server: McpServer,
  { toolContext, task }: Pick<RunServices, 'toolContext' | 'task'>,
): ListedTool[] {
  const isBarred = (name: string) =>
    toolContext.files.rules('deny', name).length > 0 ||
    task?.restrictions.some((each) => rulesOut(each, name, toolContext.files));
  return (server.catalogue?.tools ?? []).filter(({ id }) => !isBarred(id.toLowerCase()));
}

function riskOf(server: McpServer, { annotations: hints, readsResources }: ListedTool, { uri }: Args): McpCall['risk'] {
  // An address that the model made up can carry anything anywhere.
  if (readsResources)
    return !uri || server.catalogue?.resources.some((each) => each.uri === uri) ? 'closed-read' : 'open-read';
  if (hints?.readOnlyHint !== true || hints.destructiveHint) return 'change';
  return hints.openWorldHint === false ? 'closed-read' : 'open-read';
}

export async function callNested(name: string, args: Args, { context, id, signal }: Execution): Promise<ToolResult> {
  const result = await (await context.prepareNested(name, args, id)).run(signal);
  // The inner call has shown its output already.
  return { ...result, details: { ...result.details, preview: '' } };
}

/** Most servers ignore a name that they do not list, so it is refused unless the schema provides for it. */
const closed = (schema: Args = {}): Args =>
  Object.keys(schema.properties ?? {}).length > 0 ? { additionalProperties: false, ...schema } : schema;

/** The tool is looked up at each call, so that it is checked by what the server says of it now. */
export function serverTool(server: McpServer, spec: Pick<Tool, 'name' | 'description' | 'schema'>): Tool {
  const find = () => server.catalogue?.tools.find(({ id }) => id.toLowerCase() === spec.name.toLowerCase());
  return defineTool<Args>({
    ...spec,
    parameters: anyArgs,
    adapt: (args) => withOwnNames(args, find()?.inputSchema ?? {}),
    foreignSchema: () => closed(find()?.inputSchema),
    prepare(_, toolContext, { args }) {
      const tool = find();
      if (tool && server.isReady) {
        const fullName = `mcp__${server.name}__${tool.name}`;
        const { located, files } = locateArguments(tool, args, toolContext);
        const risk = files.write.length > 0 ? 'change' : riskOf(server, tool, args);
        const url = typeof args.url === 'string' ? args.url : undefined;
        const call: McpCall = {
          server: server.name,
          fullName,
          risk,
          files,
          url,
          needsOwnRule: server.needsOwnRule(spec.name),
        };
        return {
          access: {
            kind: 'custom',
            files,
            changes: risk === 'change',
            check: async (name, context) => (await import('./policy.ts')).checkMcpPermission(name, call, context),
          },
          async run(execution) {
            const { callTool } = await import('./calls.ts');
            return checkpointed(files.write, toolContext, () => callTool(server, tool, located, execution));
          },
        };
      }
      // Its risk is known only once the server is up. The call waits, and is then checked like any other.
      return {
        access: { kind: 'none' },
        async run(execution) {
          await unlessAborted(execution.signal, server.connect());
          if (find()) return callNested(spec.name, args, execution);
          throw new A3sError(
            'INVALID_ARGUMENT',
            `The MCP server ${server.name} has no tool ${spec.name}.`,
            'Use mcp_search.',
          );
        },
      };
    },
  });
}
