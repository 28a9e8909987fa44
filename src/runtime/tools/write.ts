import * as z from 'zod/mini';
import { defineTool, locate, snapshotOf, type ToolContext } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { type Change, planWrite } from '../workspace/edit/change.ts';
import { isNotebook } from '../workspace/edit/notebook.ts';
import { replaceWhole } from '../workspace/edit/splice.ts';
import type { Located } from '../workspace/workspace.ts';
import { changeAction, changedSinceSeen } from './changing.ts';
import { TOOL_INFO } from './tool-info.ts';

export const write = defineTool({
  ...TOOL_INFO.write,
  description: 'Create or replace a file, and its folders.',
  parameters: z.object({ file_path: z.string(), content: z.string() }),
  prepare({ file_path, content }, toolContext) {
    const target = locate(file_path, toolContext, !toolContext.seen().has(file_path));
    return changeAction([target.path], toolContext, async () => ({
      changes: [await planWhole(target, content, toolContext)],
      whole: true,
    }));
  },
});

export async function planWhole(target: Located, content: string, toolContext: ToolContext): Promise<Change> {
  const { name } = target;
  const before = await snapshotOf(target, toolContext);
  if (changedSinceSeen(before, toolContext)) {
    const code = toolContext.workspace.conflictCode;
    throw new A3sError(code, `${name} has changed since you read it. Nothing was written.`, 'Read it again.');
  }
  if (isNotebook(name) && /^\[Cell \d+: /.test(content))
    throw new A3sError(
      'TOOL_FAILED',
      `${name} must be JSON, not cells as read shows them. Nothing was written.`,
      "Edit a cell's source, or write the whole notebook as JSON.",
    );
  return planWrite(before, replaceWhole(before.decoded?.text ?? '', content));
}
