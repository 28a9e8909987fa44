import { truncate, widthOf, wrap } from '../../../text/measure.ts';
import { oneLine } from '../../../text/sanitize.ts';
import { style } from '../../../text/style.ts';
import { type Frame, type Size, stack } from '../../screen/frame.ts';
import type { Document } from '../document.ts';
import type { Editor } from '../editor.ts';
import { FileDocument } from '../file-document.ts';
import { fitting, spread, truncateStart } from './bar.ts';
import { footer } from './footer.ts';
import { gitMark, icon, kindOf, MARKS } from './icons.ts';
import { gutterWidth, textPane } from './text-pane.ts';
import { treePane, treeTitle } from './tree-pane.ts';

const SMALLEST: Size = { columns: 20, rows: 6 };
/** The text needs more room while it is edited than while it is previewed. */
const TWO_PANES_FROM = { browsing: 72, editing: 100 };
/** A title and a rule. */
const HEADER_ROWS = 2;

/** What is beside the tree: a document, or a remark in its place. */
interface Content {
  name?: string;
  path?: string;
  facts: string[];
  document?: Document;
  remark?: string;
}

const rule = (width: number): string => style.quiet(MARKS.level.repeat(Math.max(0, width)));

export function editorFrame(editor: Editor, size: Size): Frame {
  const { project, isInTree } = editor;
  const { columns } = size;
  if (columns < SMALLEST.columns || size.rows < SMALLEST.rows) return { rows: [truncate('Window too small', columns)] };
  const below = footer(editor, size);
  const rows = Math.max(HEADER_ROWS + 1, size.rows - below.rows.length);
  const tree = (width: number): string[] =>
    project
      ? [
          treeTitle(project, width),
          rule(width),
          ...treePane(project, { columns: width, rows: rows - HEADER_ROWS }, isInTree),
        ]
      : [];
  const whole = (top: Frame | string[]): Frame => stack(top, { ...below, rows: below.rows.slice(0, size.rows - rows) });
  const hasOnePane = !project || columns < TWO_PANES_FROM[isInTree ? 'browsing' : 'editing'];
  if (hasOnePane) return whole(isInTree ? tree(columns) : content(editor, { columns, rows }));

  const width = Math.min(36, Math.max(26, columns >> 2));
  const right = content(editor, { columns: columns - width - 1, rows });
  return whole({
    rows: tree(width).map(
      (row, y) => row + style.quiet(y === 1 ? MARKS.crossing : MARKS.upright) + (right.rows[y] ?? ''),
    ),
    cursor: right.cursor && { x: right.cursor.x + width + 1, y: right.cursor.y },
  });
}

function contentOf({ project, document, isInTree }: Editor): Content {
  if (isInTree && project?.preview) return project.preview;
  if (!document) return { facts: [], remark: 'Choose a file, or make one with :e PATH.' };
  const file = document instanceof FileDocument ? document : undefined;
  return { name: document.name, path: file?.path, facts: file?.facts ?? [], document };
}

function content(editor: Editor, { columns, rows }: Size): Frame {
  const shown = contentOf(editor);
  const { document, remark = '' } = shown;
  const heading = title(editor, shown, columns);
  if (!document) {
    const lines = wrap(oneLine(remark), columns - 4).map((row) => `  ${style.quiet(row)}`);
    return { rows: [heading, rule(columns), '', ...lines] };
  }
  const gutter = gutterWidth(document);
  const pane = textPane(document, { columns, rows: rows - HEADER_ROWS }, editor.keys.search);
  return stack(
    [heading, rule(gutter) + style.quiet(MARKS.branch) + rule(columns - gutter - 1)],
    editor.isInTree ? pane.rows : pane,
  );
}

function title({ project }: Editor, { name, path, facts, document }: Content, width: number): string {
  if (!name) return '';
  const marks = [document?.isModified && style.accent(MARKS.unsaved), path && gitMark(project?.git.of(path))]
    .flatMap((mark) => (mark ? ` ${mark}` : []))
    .join('');
  const label = truncateStart(name, width - 4 - widthOf(marks));
  const left = ` ${icon(path ? kindOf(path) : 'prose')} ${style.strong(label)}${marks}`;
  const all = document?.isModified ? ['modified', ...facts] : facts;
  return spread(left, `${style.quiet(fitting(all, width - widthOf(left) - 3))} `, width);
}
