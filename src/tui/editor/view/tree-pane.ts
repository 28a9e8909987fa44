import { basename } from 'node:path';
import { padEnd, truncate } from '../../../text/measure.ts';
import { oneLine } from '../../../text/sanitize.ts';
import { style } from '../../../text/style.ts';
import type { Size } from '../../screen/frame.ts';
import { type Entry, pathOf } from '../files/tree.ts';
import type { Project } from '../project.ts';
import { gitMark, icon, kindOf, MARKS } from './icons.ts';

export function treeTitle({ tree }: Project, width: number): string {
  const name = truncate(oneLine(basename(tree.root.name) || tree.root.name), width - 4);
  return padEnd(` ${icon('folder')} ${style.strong(name)}`, width);
}

/** Each row is exactly as wide as the pane. */
export function treePane({ tree, git, documents }: Project, { columns, rows }: Size, hasFocus: boolean): string[] {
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
  const drawn = tree.window(rows).map(row);
  if (drawn.length === 0 && (tree.root.children || tree.isReading))
    drawn.push(style.quiet(tree.root.children ? '   (empty)' : '   Reading…'));
  return Array.from({ length: rows }, (_, y) => padEnd(drawn[y] ?? '', columns));
}
