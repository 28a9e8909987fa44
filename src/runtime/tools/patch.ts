import * as z from 'zod/mini';
import { defineTool, locate, snapshotOf } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { planWrite, textOf } from '../workspace/edit/change.ts';
import { changeAction } from './changing.ts';
import { TOOL_INFO } from './tool-info.ts';

export const patch = defineTool({
  ...TOOL_INFO.patch,
  description: 'Apply the hunks of a unified diff to one file. Their lines must match exactly.',
  parameters: z.object({ file_path: z.string(), diff: z.string() }),
  offeredTo: () => false,
  prepare({ file_path, diff }, toolContext) {
    const target = locate(file_path, toolContext);
    const refuse = (problem: string, next: string) =>
      new A3sError('TOOL_FAILED', `${problem} Nothing was changed.`, next);
    return changeAction([target.path], toolContext, async () => {
      const [{ applyPatch, parsePatch }, before] = await Promise.all([import('diff'), snapshotOf(target, toolContext)]);
      const [first, second] = parsePatch(diff);
      if (!first?.hunks.length || second)
        throw refuse('The diff must hold hunks for one file.', 'Start each with a line such as @@ -1,3 +1,4 @@.');
      const text = applyPatch(textOf(before), first);
      if (text === false)
        throw refuse(`A hunk does not match ${target.name}.`, 'Read the file, and make the diff again.');
      return { changes: [planWrite(before, text)] };
    });
  },
});
