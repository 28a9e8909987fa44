import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { defineTool, type Execution, textResult, unbounded } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { plural } from '../base/strings.ts';
import { textIn } from '../protocol/content.ts';
import type { ToolResult } from '../protocol/messages.ts';
import { pageOf, paging } from './page.ts';
import { TOOL_INFO } from './tool-info.ts';

const RANKED_BY_DEFAULT = 10;

export const searchParameters = z.object({
  mode: z.enum(['grep', 'glob', 'bm25']),
  query: z.string(),
  path: z.optional(z.string()),
  include: z.optional(z.string()),
  context: z.optional(z.int().check(z.gte(0))),
  case_sensitive: z.optional(z.boolean()),
  output_mode: z.optional(z.enum(['content', 'files_with_matches', 'count', 'summary'])),
  sort: z.optional(z.enum(['path', 'mtime'])),
  ...paging,
});

type Args = z.infer<typeof searchParameters>;

export const search = defineTool({
  ...TOOL_INFO.search,
  description: 'Search by mode: grep for a regex, glob for paths, bm25 for the files that best match some words.',
  parameters: searchParameters,
  offeredTo: () => false,
  // It is checked as the tool that it delegates to, so that each keeps its own rules.
  prepare: (args) => ({ access: { kind: 'none' }, isRepeatable: true, run: (execution) => runSearch(args, execution) }),
});

/** The lines of a `grep` or `glob` result, without its remarks, and whether it stopped short. */
export function rowsIn({ content }: ToolResult): { rows: string[]; isCut: boolean } {
  const lines = textIn({ content: content.slice(0, 1) }).split('\n');
  const isCut = lines.at(-1)?.startsWith('[Stopped after ') ?? false;
  const isEmpty = lines.length === 1 && /^No (matches|files match)\.$/.test(lines[0] ?? '');
  return { rows: isEmpty ? [] : isCut ? lines.slice(0, -1) : lines, isCut };
}

async function runSearch(args: Args, { id, context, signal }: Execution): Promise<ToolResult> {
  const { mode, query, path, include, output_mode = 'content', case_sensitive = true, sort, cursor } = args;
  const { toolContext } = context;
  if (mode === 'glob' && (include || args.context || !case_sensitive))
    throw new A3sError('INVALID_ARGUMENT', 'The glob mode takes no include, context or case_sensitive.');
  const ranking = mode === 'bm25' ? await import('./bm25.ts') : undefined;
  const asked = ranking
    ? { pattern: ranking.candidatePattern(query), ignore_case: true, files_only: true }
    : {
        pattern: query,
        ignore_case: !case_sensitive,
        files_only: output_mode === 'files_with_matches',
        context: output_mode === 'content' ? args.context : 0,
      };
  const call = {
    type: 'tool_call',
    id,
    name: mode === 'glob' ? mode : 'grep',
    args: mode === 'glob' ? { pattern: query, path } : { ...asked, path, include },
  } as const;
  const result = await (await unbounded(context).prepareToolCall(call)).run(signal);
  if (result.error) return result;

  let { rows, isCut } = rowsIn(result);
  if (ranking) ({ rows, isCut } = await ranking.rank(rows, query, output_mode !== 'content', toolContext, signal));
  if (ranking && !toolContext.showsSecrets) rows = rows.map((row) => toolContext.files.secrets.redact(row));
  const areFiles = mode === 'glob' || (ranking ? output_mode !== 'content' : output_mode === 'files_with_matches');
  const fileOf = (row: string) => (areFiles ? row : (/^(.*?):\d+[:-]/.exec(row)?.[1] ?? row));
  if (sort === 'mtime') {
    const files = [...new Set(rows.map(fileOf))];
    const timeOf = (path: string) => toolContext.workspace.stat(path)?.mtimeMs ?? 0;
    const times = new Map(files.map((file) => [file, timeOf(resolve(toolContext.root, file))]));
    rows.sort((a, b) => (times.get(fileOf(b)) ?? 0) - (times.get(fileOf(a)) ?? 0));
  }
  const counts = new Map<string, number>();
  for (const file of rows.map(fileOf)) counts.set(file, (counts.get(file) ?? 0) + 1);
  const summary = `${areFiles ? '' : `${plural(rows.length, 'line')} in `}${plural(counts.size, 'file')}`;
  const shown = output_mode === 'count' ? [...counts].map(([file, count]) => `${file}:${count}`) : rows;
  const limit = args.limit ?? (ranking ? RANKED_BY_DEFAULT : 1000);
  const text = output_mode === 'summary' ? summary : shown.length > 0 ? pageOf(shown, limit, cursor) : 'No matches.';
  const found = textResult(isCut ? `${text}\n[Not all was searched. Narrow the query or path.]` : text, { summary });
  return { ...found, content: [...found.content, ...result.content.slice(1)] };
}
