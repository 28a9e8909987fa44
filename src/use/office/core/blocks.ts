import type { OperationOf, Value } from './editor.ts';
import { invalid } from './errors.ts';

export const widest = (rows: unknown[][]): number => rows.reduce((width, row) => Math.max(width, row.length), 0);

export const transposed = (rows: Value[][]): Value[][] =>
  Array.from({ length: widest(rows) }, (_, column) => rows.map((row) => row[column] ?? null));

/** New columns may be given column by column, or row by row. */
export function columnsIn({ columns, rows }: OperationOf<'insert_columns'>): Value[][] {
  if (!columns === !rows) throw invalid('Give the values either as `columns` or as `rows`.');
  return columns ?? transposed(rows ?? []);
}
