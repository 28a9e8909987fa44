import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { defineTool, locate, textResult } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { plural } from '../base/strings.ts';
import { textPart } from '../protocol/content.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_LINES = 300;

const count = z.optional(z.int().check(z.gte(0)));
const flag = z.optional(z.boolean());

/** What other agents' search tools take. */
const unlisted = {
  before: count,
  after: count,
  limit: count,
  offset: count,
  type: z.optional(z.string()),
  output_mode: z.optional(z.enum(['content', 'files_with_matches', 'count'])),
  case_sensitive: flag,
  literal: flag,
  multiline: flag,
  '-n': flag,
};

const parameters = z.object({
  pattern: z.string(),
  path: z.optional(z.string()),
  include: z.optional(z.string()),
  ignore_case: flag,
  context: count,
  files_only: flag,
  ...unlisted,
});

export const grep = defineTool({
  ...TOOL_INFO.grep,
  description: 'Search files with a ripgrep regex, skipping ignored ones. include is a glob.',
  parameters,
  unlisted: Object.keys(unlisted),
  prepare(given, toolContext) {
    const { path = '.', include, limit, offset = 0 } = given;
    const target = locate(path, toolContext);
    const { fileTypes } = toolContext.workspace.unsupported;
    if (given.type && fileTypes) throw new A3sError('INVALID_ARGUMENT', fileTypes.message, fileTypes.suggestion);
    const mode = given.files_only ? 'files_with_matches' : (given.output_mode ?? 'content');
    return {
      access: { kind: 'read', paths: [target.path], masked: true },
      async run({ signal }) {
        const { rows: most = MAX_LINES } = toolContext.outputLimit();
        const max = Math.min(limit || most, most);
        const search = { args: ripgrepArguments(given, mode), given: path, target, include, max: offset + max };
        const { rows, more, note } = await toolContext.workspace.search(search, signal);
        const lines = rows.slice(offset).map(([file, rest]) => (rest ? `${file}:${rest}` : file));
        const summary = `${more ? 'over ' : ''}${plural(lines.length, mode === 'content' ? 'line' : 'file')}`;
        if (more) lines.push(`[Stopped after ${max} lines. Narrow the pattern or path, or set files_only.]`);
        const found = lines.join('\n');
        const paths = rows.map(([file]) => resolve(toolContext.root, file));
        const result = textResult(
          (toolContext.showsSecrets ? found : toolContext.files.secrets.redact(found, paths)) || 'No matches.',
          {
            summary,
          },
        );
        return note ? { ...result, content: [...result.content, textPart(note)] } : result;
      },
    };
  },
});

function ripgrepArguments(
  given: z.infer<typeof parameters>,
  mode: 'content' | 'files_with_matches' | 'count',
): string[] {
  const { pattern, context = 0, before = context, after = context, case_sensitive = true, type } = given;
  const output = {
    content: ['--null', '--with-filename', '--no-context-separator', given['-n'] !== false && '--line-number'],
    files_with_matches: ['--files-with-matches'],
    count: ['--null', '--with-filename', '--count'],
  };
  return [
    ...output[mode],
    ...['--crlf', '--max-columns=400', '--max-columns-preview', `--regexp=${pattern}`],
    ...[`--before-context=${before}`, `--after-context=${after}`],
    (given.ignore_case || !case_sensitive) && '--ignore-case',
    given.literal && '--fixed-strings',
    given.multiline && ['--multiline', '--multiline-dotall'],
    type && `--type=${type}`,
    // Pages fit together only if files are searched in one order.
    Boolean(given.limit || given.offset) && '--sort=path',
  ].flatMap((each) => each || []);
}
