import { basename, join } from 'node:path';
import * as z from 'zod/mini';
import { defineTool, locate, textResult } from '../agent/tool.ts';
import { plural } from '../base/strings.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_FILES = 500;

export const glob = defineTool({
  ...TOOL_INFO.glob,
  description: 'List files that match a glob, skipping ignored ones.',
  parameters: z.object({
    pattern: z.string(),
    path: z.optional(z.string()),
    limit: z.optional(z.int().check(z.gte(1))),
  }),
  unlisted: ['limit'],
  prepare({ pattern, path = '.', limit = Infinity }, toolContext, { byModel }) {
    const target = locate(path, toolContext);
    return {
      access: { kind: 'read', paths: [target.path] },
      async run({ signal }) {
        const max = Math.min(limit, toolContext.outputLimit().rows ?? MAX_FILES);
        const { rows, more } = await toolContext.workspace.search(
          { args: ['--files'], given: path, target, include: pattern, max },
          signal,
        );
        const lines = rows.map(([file]) => file);
        if (more) lines.push(`[Stopped after ${max} files. Narrow the pattern or path.]`);
        // A pattern without wildcards names one file, which may be misspelt, ignored or a symlink.
        const isNearMiss = byModel && rows.length === 0 && !/[*?[{]/.test(basename(pattern));
        const literal = join(path, pattern.replace(/^\*\*\//, ''));
        const suggestion = isNearMiss && (await toolContext.workspace.suggest(literal));
        return textResult(lines.join('\n') || `No files match.${suggestion ? ` ${suggestion}` : ''}`, {
          summary: `${more ? 'over ' : ''}${plural(rows.length, 'file')}`,
        });
      },
    };
  },
});
