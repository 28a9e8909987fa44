import * as z from 'zod/mini';
import { defineTool, locate, type ToolContext, textResult } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { pageOf, paging } from './page.ts';
import { TOOL_INFO } from './tool-info.ts';

export const ls = defineTool({
  ...TOOL_INFO.ls,
  description: 'List a folder, its folders first.',
  parameters: z.object({ path: z.optional(z.string()), ...paging }),
  offeredTo: (_, { toolContext }) => toolContext.workspace.unsupported.shell !== undefined,
  prepare({ path: given = '.', limit = 200, cursor }, toolContext) {
    const { path, name } = locate(given, toolContext);
    return {
      access: { kind: 'read', paths: [path] },
      async run({ signal }) {
        const rows = await listFolder(path, toolContext, signal);
        if (!rows) throw new A3sError('TOOL_FAILED', `${name} is not a folder.`);
        return textResult(pageOf(rows, limit, cursor));
      },
    };
  },
});

/** The names in a folder, its folders first, or `undefined` if it is none. */
export async function listFolder(
  path: string,
  toolContext: ToolContext,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  return (await toolContext.workspace.list(path, signal))
    ?.sort((a, b) => Number(b.isFolder) - Number(a.isFolder) || (a.name < b.name ? -1 : 1))
    .map((entry) => entry.name + (entry.isFolder ? '/' : ''));
}
