import { lstatSync } from 'node:fs';
import * as z from 'zod/mini';
import { defineTool, locate, snapshotOf, type ToolContext } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { expandPath } from '../base/home.ts';
import { type Change, planDelete, planWrite, textOf } from '../workspace/edit/change.ts';
import { applyHunks, type FilePatch, parsePatch } from '../workspace/edit/patch.ts';
import { changeAction, changedSinceSeen, editFile, prefersPatches } from './changing.ts';
import { TOOL_INFO } from './tool-info.ts';
import { planWhole } from './write.ts';

export const applyPatch = defineTool({
  ...TOOL_INFO.apply_patch,
  description: `Change files with one patch; all of it applies or none.
*** Begin Patch
*** Update File: path
*** Move to: optional/new/path
@@ optional enclosing line
 context (3 lines)
-old
+new
*** Add File: path
+line
*** Delete File: path
*** End Patch`,
  parameters: z.object({ patch: z.string() }),
  offeredTo: prefersPatches,
  prepare({ patch }, toolContext) {
    const files = parsePatch(patch);
    const paths = files
      .flatMap((file) => [file.path, ('moveTo' in file && file.moveTo) || []].flat())
      .map((path) => locate(path, toolContext).path);
    if (new Set(paths).size < paths.length) {
      throw new A3sError('TOOL_FAILED', 'The patch names a file twice.', 'Put all its hunks under one header.');
    }
    return changeAction(paths, toolContext, async () => ({
      changes: (await Promise.all(files.map((file) => planFile(file, toolContext)))).flat(),
    }));
  },
});

async function planFile(file: FilePatch, toolContext: ToolContext): Promise<Change[]> {
  const source = locate(file.path, toolContext);
  if (file.action === 'add') return [await planWhole(source, file.content, toolContext)];
  if (file.action === 'update' && !file.moveTo) {
    const { before, text } = await editFile(file.path, toolContext, (old) => applyHunks(old, file.hunks));
    return [planWrite(before, text)];
  }
  const before = await snapshotOf(source, toolContext);
  const refuse = (problem: string) => new A3sError('TOOL_FAILED', `${problem} Nothing was changed.`);

  if (
    lstatSync(expandPath(file.path, toolContext.root, toolContext.home), { throwIfNoEntry: false })?.isSymbolicLink()
  ) {
    throw refuse(`${file.path} is a link; delete or move it with a shell command.`);
  }
  if (file.action === 'delete') {
    if (changedSinceSeen(before, toolContext)) throw refuse(`${source.name} has changed since you read it.`);
    return [planDelete(before)];
  }
  const target = await snapshotOf(locate(file.moveTo ?? '', toolContext), toolContext);
  if (target.bytes) throw refuse(`${target.name} already exists.`);
  return [planWrite(target, applyHunks(textOf(before), file.hunks), before), planDelete(before)];
}
