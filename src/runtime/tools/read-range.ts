import * as z from 'zod/mini';
import { A3sError } from '../base/errors.ts';

const DEFAULT_LINES = 2000;

const from = (least: number) => z.optional(z.int().check(z.gte(least)));

export const readParameters = z.object({
  file_path: z.string(),
  offset: from(0),
  limit: from(1),
  column: from(0),
  start_line: from(0),
  end_line: from(-1),
  view_range: z.optional(z.array(z.int().check(z.gte(-1))).check(z.length(2))),
  pages: z.optional(
    z.string().check(z.regex(/^ *\d+ *(- *\d*)?( *, *\d+ *(- *\d*)?)*$/, 'Expected pages such as 1,3-5')),
  ),
});

export interface Range {
  /** 0-based. */
  offset: number;
  limit: number;
  column: number;
  /** The caller's offset for a file's first line: models count from 1, as grep does, and programs from 0. */
  first: 0 | 1;
}

export function rangeOf(args: z.infer<typeof readParameters>, byModel = false): Range {
  const { offset, limit, column = 0, start_line, end_line, view_range: [rangeStart, rangeEnd] = [] } = args;
  const first = byModel ? 1 : 0;
  const start = Math.max(1, agreed([offset === undefined ? offset : offset + 1 - first, start_line, rangeStart]) ?? 1);
  // An end of -1 is the file's.
  const end = agreed([limit && start + limit - 1, end_line, rangeEnd]) ?? -1;
  if (end !== -1 && end < start) throw new A3sError('INVALID_ARGUMENT', 'The last line comes before the first.');
  return { offset: start - 1, limit: end === -1 ? DEFAULT_LINES : end - start + 1, column, first };
}

function agreed(lines: (number | undefined)[]): number | undefined {
  const [line, ...others] = lines.filter((each) => each !== undefined);
  if (others.every((other) => other === line)) return line;
  throw new A3sError('INVALID_ARGUMENT', 'The arguments name different lines.', 'Give only offset and limit.');
}
