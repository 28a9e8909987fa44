import { Box } from 'ink';
import type { ReactElement } from 'react';
import { widthOf, wrap } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { Row, Rows } from '../components/Rows.tsx';
import type { Size } from '../screen/frame.ts';
import type { Document } from './document.ts';
import type { Editor } from './editor.tsx';
import { barsOf, Footer } from './Footer.tsx';
import { FileDocument } from './file-document.ts';
import { gutterWidth, TextPane } from './TextPane.tsx';
import { TreePane } from './TreePane.tsx';
import { fitting, HEADER_ROWS, rule, spread, truncateStart } from './view/bar.ts';
import { gitMark, icon, kindOf, MARKS } from './view/icons.ts';

const SMALLEST: Size = { columns: 20, rows: 6 };
/** The text needs more room while it is edited than while it is previewed. */
const TWO_PANES_FROM = { browsing: 72, editing: 100 };

/** What is beside the tree: a document, or a remark in its place. */
interface Content {
  name?: string;
  path?: string;
  facts: string[];
  document?: Document;
  remark?: string;
}

export function EditorScreen({ editor, ...size }: Size & { editor: Editor }): ReactElement {
  const { project, isInTree, keys } = editor;
  const { columns } = size;
  if (columns < SMALLEST.columns || size.rows < SMALLEST.rows) return <Row>Window too small</Row>;
  const bars = barsOf(editor, size);
  const rows = Math.max(HEADER_ROWS + 1, size.rows - bars.above.length - 2);
  const hasTwoPanes = project !== undefined && columns >= TWO_PANES_FROM[isInTree ? 'browsing' : 'editing'];
  const treeWidth = hasTwoPanes ? Math.min(36, Math.max(26, columns >> 2)) : columns;
  const textWidth = hasTwoPanes ? columns - treeWidth - 1 : columns;
  return (
    <>
      <Box height={rows}>
        {project && (hasTwoPanes || isInTree) && (
          <TreePane project={project} columns={treeWidth} rows={rows} hasFocus={isInTree} isBeside={hasTwoPanes} />
        )}
        {(hasTwoPanes || !isInTree) && (
          <Box flexDirection="column" width={textWidth} flexShrink={0}>
            <ContentPane editor={editor} columns={textWidth} rows={rows} />
          </Box>
        )}
      </Box>
      <Footer {...bars} line={keys.line} width={columns} />
    </>
  );
}

function contentOf({ project, document, isInTree }: Editor): Content {
  if (isInTree && project?.preview) return project.preview;
  if (!document) return { facts: [], remark: 'Choose a file, or make one with :e PATH.' };
  const file = document instanceof FileDocument ? document : undefined;
  return { name: document.name, path: file?.path, facts: file?.facts ?? [], document };
}

function ContentPane({ editor, columns, rows }: Size & { editor: Editor }): ReactElement {
  const shown = contentOf(editor);
  const { document, remark = '' } = shown;
  const heading = title(editor, shown, columns);
  if (!document) {
    const lines = wrap(oneLine(remark), columns - 4).map((row) => `  ${style.quiet(row)}`);
    return <Rows rows={[heading, rule(columns), '', ...lines].slice(0, rows)} />;
  }
  const gutter = gutterWidth(document);
  const { search, line } = editor.keys;
  return (
    <>
      <Row>{heading}</Row>
      <Row>{rule(gutter) + style.quiet(MARKS.branch) + rule(columns - gutter - 1)}</Row>
      <TextPane
        document={document}
        columns={columns}
        rows={rows - HEADER_ROWS}
        search={search}
        hasFocus={!editor.isInTree && !line}
      />
    </>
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
