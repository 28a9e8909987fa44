import type { Integer } from '../base/integer.ts';

export interface FileDiff {
  path: string;
  action: 'create' | 'update' | 'delete';
  added: Integer;
  removed: Integer;
  /** Each line starts with `+`, `-`, a space, or `\` for a remark. */
  hunks: { oldStart: Integer; newStart: Integer; lines: string[] }[];
  /** Lines of a very long diff that `hunks` leaves out. */
  omitted: Integer;
  /** What the lines cannot show, such as a change of mode. */
  remark?: string;
}
