import { type DOMElement, measureElement } from 'ink';
import { widthOf } from '../../text/measure.ts';
import type { Point } from './frame.ts';

const textOf = (node: DOMElement['childNodes'][number]): string =>
  node.nodeName === '#text' ? node.nodeValue : node.childNodes.map(textOf).join('');

/** How far each row of what was last drawn reaches. */
function rowWidths(node: DOMElement, widths: number[] = []): number[] {
  const { x, y, width, height } = measureElement(node);
  const isText = node.nodeName === 'ink-text';
  const lines = isText ? textOf(node).trimEnd().split('\n') : [];
  if (isText || node.style.borderStyle || node.style.backgroundColor)
    for (let n = Math.max(0, -y); n < height; n++) {
      const used = lines.length === height ? Math.min(width, widthOf(lines[n] ?? '')) : width;
      widths[y + n] = Math.max(widths[y + n] ?? 0, x + used);
    }
  else for (const child of node.childNodes) if (child.nodeName !== '#text') rowWidths(child, widths);
  return widths;
}

/** How much further below the top of `frame` the cursor is, once the terminal has wrapped its rows to `columns`. */
export function rowsAddedByReflow(frame: DOMElement, cursor: Point | undefined, columns: number): number {
  const widths = rowWidths(frame);
  const { x, y } = cursor ?? { x: 0, y: widths.length };
  const added = (width = 0) => Math.max(0, Math.ceil(width / columns) - 1);
  // Terminals differ in what else moves the cursor. A row too many would be one of the transcript, so only the known count.
  const { TMUX, TERM_PROGRAM } = process.env;
  // xterm.js works upwards, moves the cursor for every row that it adds, and does not wrap the row that the cursor is then on.
  if (!TMUX && TERM_PROGRAM === 'vscode')
    return widths.reduceRight((sum, width, row) => (row === y + sum ? sum : sum + added(width)), 0);
  return widths.slice(0, y).reduce((sum, width) => sum + added(width), TMUX ? Math.floor(x / columns) : 0);
}
