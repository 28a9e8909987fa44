import * as z from 'zod/mini';

const node = z.string();
const text = z.string();
const filled = text.check(z.minLength(1));
const flag = z.optional(z.boolean());
export const VALUE = z.union([text, z.number(), z.boolean(), z.null()]);
const rows = z.array(z.array(VALUE).check(z.minLength(1))).check(z.minLength(1));
const LIST = z.enum(['bullet', 'number', 'none']);
const level = z.optional(z.int().check(z.minimum(1), z.maximum(9)));
const changes = { node: z.optional(node), id: z.optional(z.int()), author: z.optional(text) };
const operation = <Name extends string, Shape extends z.core.$ZodLooseShape>(name: Name, shape: Shape) =>
  z.strictObject({ op: z.literal(name), ...shape });

export const OPERATION = z.discriminatedUnion('op', [
  operation('set', { node, value: VALUE }),
  operation('set_cells', { node, rows }),
  operation('set_formula', { node, formula: text }),
  operation('set_date', { node, date: z.iso.date() }),
  operation('replace', { node: z.optional(node), find: filled, with: text }),
  operation('format', { node, bold: flag, italic: flag, numberFormat: z.optional(filled) }),
  operation('add_paragraph', { after: z.optional(node), text, style: z.optional(text), list: z.optional(LIST), level }),
  operation('set_list', { node, list: LIST, level }),
  operation('add_table', { after: z.optional(node), rows }),
  operation('add_rows', { node, rows }),
  operation('insert_rows', { node, rows }),
  operation('insert_columns', { node, columns: z.optional(rows), rows: z.optional(rows) }),
  operation('delete_rows', { node }),
  operation('delete_columns', { node }),
  operation('format_as_table', { node, name: z.optional(filled) }),
  operation('add_picture', {
    node,
    image: z.optional(z.int().check(z.minimum(1))),
    width: z.optional(z.number().check(z.minimum(0.1), z.maximum(500))),
    alt: z.optional(text),
  }),
  operation('add_chart', {
    node,
    type: z.enum(['column', 'bar', 'line', 'area', 'pie', 'scatter']),
    title: z.optional(text),
    data: z.optional(node),
    rows: z.optional(rows),
  }),
  operation('add_comment', { node, text: filled, find: z.optional(filled) }),
  operation('track_changes', { on: z.boolean() }),
  operation('accept_changes', changes),
  operation('reject_changes', changes),
  operation('add_sheet', { name: text }),
  operation('rename_sheet', { node, name: text }),
  operation('add_slide', { title: text, body: z.optional(text) }),
  operation('move_slide', { node, to: z.int().check(z.minimum(1)) }),
  operation('remove', { node }),
]);

export type Operation = z.infer<typeof OPERATION>;
export type Value = z.infer<typeof VALUE>;
export type OperationOf<Name extends Operation['op']> = Extract<Operation, { op: Name }>;
export type ListKind = z.infer<typeof LIST>;
export type Format = OperationOf<'format'>;

export interface Item {
  node: string;
  value: Value;
  [detail: string]: unknown;
}

/** What to put in place of each match of `pattern`; `undefined` leaves it. */
export interface Substitution {
  pattern: RegExp;
  /** All of a match is replaced, even the words that it shares with its value. */
  isPlaceholder?: boolean;
  valueFor(match: RegExpMatchArray): Value | undefined;
}

/** One kind of document, over a working copy of its package. */
export interface Editor {
  outline(): Record<string, unknown>;
  /** The paragraphs or cells at or under a node. */
  read(node: string): Iterable<Item>;
  substitute(node: string, substitution: Substitution): void;
  /** `images` holds the files that the call listed, for `add_picture`. */
  operations: { [Name in Operation['op']]?: (operation: OperationOf<Name>, images: Buffer[]) => void };
  /** Runs once after a batch. */
  finish?(): void;
  /** What the caller should know of a finished batch. */
  notes?(): string[];
}
