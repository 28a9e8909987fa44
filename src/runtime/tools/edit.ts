import * as z from 'zod/mini';
import { defineTool, locate } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { planWrite } from '../workspace/edit/change.ts';
import { replaceText } from '../workspace/edit/replace.ts';
import { changeAction, editFile, prefersPatches } from './changing.ts';
import { TOOL_INFO } from './tool-info.ts';

export const edit = defineTool({
  ...TOOL_INFO.edit,
  description: 'Replace old_string, copied without line numbers. It must be unique unless replace_all is set.',
  parameters: z.object({
    file_path: z.string(),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.optional(z.boolean()),
  }),
  offeredTo: (model) => !prefersPatches(model),
  prepare({ file_path, old_string, new_string, replace_all = false }, toolContext) {
    if (!old_string) throw new A3sError('TOOL_FAILED', 'old_string is empty.', 'Use write to create a file.');
    if (old_string === new_string) throw new A3sError('TOOL_FAILED', 'old_string and new_string are the same.');
    return changeAction([locate(file_path, toolContext).path], toolContext, async () => {
      let remark: string | undefined;
      const { before, text } = await editFile(file_path, toolContext, (old) => {
        const { text, count, loose } = replaceText(old, old_string, new_string, replace_all);
        const remarks = [
          count > 1 && `Replaced ${count} places.`,
          loose && 'It matched apart from whitespace or quotes.',
        ];
        remark = remarks.filter(Boolean).join(' ') || undefined;
        return text;
      });
      return { changes: [planWrite(before, text)], remark };
    });
  },
});
