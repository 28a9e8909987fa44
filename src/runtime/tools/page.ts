import * as z from 'zod/mini';

export const paging = {
  limit: z.optional(z.int().check(z.gte(1), z.lte(1000))),
  cursor: z.optional(z.union([z.int().check(z.gte(0)), z.string().check(z.regex(/^\d+$/))])),
};

/** One page of `rows`, and how to get the next. */
export function pageOf(rows: string[], limit: number, cursor: number | string = 0): string {
  const end = Number(cursor) + limit;
  const more = end < rows.length ? [`[More follow. Go on with cursor=${end}.]`] : [];
  return [...rows.slice(Number(cursor), end), ...more].join('\n') || '[Nothing.]';
}
