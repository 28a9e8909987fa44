import { basename } from 'node:path';
import { Box } from 'ink';
import type { ReactElement } from 'react';
import { padEnd, truncate } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { Row, Rows } from '../components/Rows.tsx';
import type { Size } from '../screen/frame.ts';
import { type Entry, pathOf } from './files/tree.ts';
import type { Project } from './project.ts';
import { HEADER_ROWS, rule } from './view/bar.ts';
import { gitMark, icon, kindOf, MARKS } from './view/icons.ts';

/** The files in view, under the folder's name, with a rule on the right if `isBeside` another pane. */
export function TreePane({
  project,
  columns,
  rows,
  hasFocus,
  isBeside,
}: Size & { project: Project; hasFocus: boolean; isBeside?: boolean }): ReactElement {
  const { tree, git, documents } = project;
  const row = (entry: Entry): string => {
    const path = pathOf(entry);
    const indent = ' '.repeat(1 + Math.min(entry.depth * 2, columns >> 1));
    const expander = entry.isFolder ? style.quiet(entry.children ? MARKS.open : MARKS.closed) : ' ';
    const kind = entry.isLink ? 'link' : entry.isFolder ? 'folder' : kindOf(entry.name);
    const isUnsaved = documents.some((each) => each.path === path && each.isModified);
    const mark = isUnsaved ? style.accent(MARKS.unsaved) : gitMark(git.of(path)) || ' ';
    const available = Math.max(1, columns - indent.length - 7);
    const name = truncate(oneLine(entry.name), available);
    const label =
      hasFocus && entry === tree.selected
        ? style.marked(padEnd(name, available))
        : padEnd(path === documents.at(-1)?.path ? style.strong(name) : name, available);
    return `${indent}${expander} ${icon(kind)} ${label} ${mark} `;
  };
  const drawn = tree.window(rows - HEADER_ROWS).map(row);
  if (drawn.length === 0 && (tree.root.children || tree.isReading))
    drawn.push(style.quiet(tree.root.children ? '   (empty)' : '   Reading…'));
  const edge = isBeside ? style.quiet(MARKS.upright) : '';
  const name = truncate(oneLine(basename(tree.root.name) || tree.root.name), columns - 4);
  return (
    <Box flexDirection="column" flexShrink={0}>
      <Row>{padEnd(` ${icon('folder')} ${style.strong(name)}`, columns) + edge}</Row>
      <Row>{rule(columns) + (isBeside ? style.quiet(MARKS.crossing) : '')}</Row>
      <Rows rows={Array.from({ length: rows - HEADER_ROWS }, (_, y) => padEnd(drawn[y] ?? '', columns) + edge)} />
    </Box>
  );
}
