export interface FileDiff {
  path: string;
  action: 'create' | 'update' | 'delete';
  added: number;
  removed: number;
  /** Each line starts with `+`, `-`, a space, or `\` for a remark. */
  hunks: { oldStart: number; newStart: number; lines: string[] }[];
  /** Lines of a very long diff that `hunks` leaves out. */
  omitted: number;
  /** What the lines cannot show, such as a change of mode. */
  remark?: string;
}
