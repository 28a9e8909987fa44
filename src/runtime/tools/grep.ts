import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { defineTool, locate, textResult } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { plural } from '../base/strings.ts';
import { textPart } from '../protocol/content.ts';
import type { Found, Search } from '../workspace/workspace.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_LINES = 300;
const CONTEXT_LINE = /^\d+-/;
const FILE_GLOB = /^\*[\w*/-]*\.[\w*.,{}-]+$/;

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
  prepare(given, toolContext, { byModel }) {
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
        const run = (change?: Partial<Search>) => toolContext.workspace.search({ ...search, ...change }, signal);
        const { rows, more, note } = await run().catch((error) =>
          byModel ? reinterpret(error, given.pattern, search, run) : Promise.reject(error),
        );
        const lines = rows.slice(offset).map(([file, rest], n, shown) => {
          // A path is often longer than the line, so a model gets it only with matches and at the start of a file.
          if (byModel && CONTEXT_LINE.test(rest) && given['-n'] !== false && shown[n - 1]?.[0] === file) return rest;
          return rest ? `${file}:${rest}` : file;
        });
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

/** Runs what a pattern that is no regex most likely meant, and says so. An error would cost the model a round. */
async function reinterpret(
  error: unknown,
  pattern: string,
  { args, include }: Search,
  run: (change: Partial<Search>) => Promise<Found>,
): Promise<Found> {
  const { message } = A3sError.from(error);
  if (!message.includes('regex parse error')) throw error;
  if (message.includes('--pcre2')) return run({ args: [...args, '--pcre2'] });
  const problem = `The pattern is not a regex (${/^error: (.*)/m.exec(message)?.[1] ?? 'parse error'})`;
  const isGlob = FILE_GLOB.test(pattern);
  const meanings = new Map<string, Partial<Search>>();
  if (isGlob && !include) meanings.set('a glob of file names', { args: ['--files'], include: pattern });
  // `*self.next` looks like a glob too.
  meanings.set('plain text', { args: [...args, '--fixed-strings'] });
  for (const [meaning, change] of meanings) {
    const found = await run(change);
    if (found.rows.length > 0) return { ...found, note: `[${problem}, so it was taken as ${meaning}.]` };
  }
  throw new A3sError(
    'TOOL_FAILED',
    `${problem}, and as ${[...meanings.keys()].join(' or ')} it matches nothing.`,
    isGlob ? 'Put the text to find in pattern, and the glob in include.' : 'Escape ( [ { * + ? with a backslash.',
  );
}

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
