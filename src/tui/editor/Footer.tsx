import type { ReactElement } from 'react';
import { truncate, widthOf, wrap } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { Cursor } from '../components/Cursor.tsx';
import { Row, Rows } from '../components/Rows.tsx';
import { layOut } from '../prompt/layout.ts';
import type { Size } from '../screen/frame.ts';
import type { Editor } from './editor.tsx';
import { FileDocument } from './file-document.ts';
import { columnAt } from './text/cells.ts';
import { fitting, spread } from './view/bar.ts';

/** Keys and what they do, the most needed first. A narrow window drops the last. */
const HINTS = {
  files: 'Enter open|q close|j k move|← parent|Tab text|:e PATH new file|^D ^U scroll preview',
  normal:
    'i insert|:w save|:q close|Tab files|/ search|u undo|dd cut|yy copy|p paste|V select|^R redo|. repeat|:N line',
  insert: 'Esc normal|^S save|^Z undo|^W erase word|^A ^E line start, end|^U ^K erase to there',
  visual: 'd cut|y copy|c change|Esc cancel|j k extend|> < indent|J join',
  ':': 'w save|q close|wq both|q! drop changes|e PATH open|e! reload|N line',
  search: 'Enter find|Esc cancel|n N then go to the next, previous',
  noteNormal: '^S done|:q! cancel|i insert|/ search|u undo|dd cut|yy copy|p paste|V select',
  noteInsert: '^S done|Esc :q! cancel|^Z undo|^W erase word|^A ^E line start, end',
};

interface Bars {
  /** A message that is too long for the status row. */
  above: string[];
  status: string;
  hints: string;
}

/** What the footer says. The panes need its height first. */
export function barsOf(editor: Editor, { columns, rows }: Size): Bars {
  const { document, isInTree, message, keys } = editor;
  const mode = isInTree || !document ? 'files' : document.vim.mode;
  const warning = !isInTree && document instanceof FileDocument ? document.warning : undefined;
  const text = oneLine(message?.text ?? warning ?? '');
  const tone = message ? (message.isError ? style.bad : String) : style.caution;

  const badge = `${style.marked(mode === 'insert' ? style.accent(' INSERT ') : ` ${mode.toUpperCase()} `)} `;
  const place = `${placeOf(editor)} `;
  const available = columns - widthOf(badge) - widthOf(place) - 1;
  const waiting = editor.context.chat.dialog && waitingNote(columns - widthOf(badge));
  const isInline = !waiting && !keys.line && widthOf(text) <= available;
  const status = spread(badge + (waiting || (isInline ? tone(text) : '')), style.quiet(place), columns);
  const above = isInline || !text ? [] : wrap(text, columns - 2).slice(0, Math.max(1, rows >> 1));
  return { above: above.map((row) => ` ${tone(row)}`), status, hints: hints(editor, mode, columns) };
}

type Line = NonNullable<Editor['keys']['line']>;

/** A message if there is one, the status row or the command line, and the keys of the mode. */
export function Footer({ above, status, hints, line, width }: Bars & { line?: Line; width: number }): ReactElement {
  return (
    <>
      <Rows rows={above} />
      {line ? <CommandLine {...line} width={width} /> : <Row>{status}</Row>}
      <Row>{hints}</Row>
    </>
  );
}

function waitingNote(width: number): string {
  const full = 'a3s is waiting for your approval. ^G shows it.';
  return style.caution(full.length <= width ? full : truncate('Approval waits: ^G', width));
}

function placeOf({ document, isInTree, project }: Editor): string {
  if (isInTree || !document)
    return project?.tree.selected ? `${project.tree.index + 1}/${project.tree.entries.length}` : '';
  const { buffer, vim } = document;
  const { line, offset } = buffer.cursor;
  const place = `${line + 1}:${columnAt(buffer.textAt(), offset) + 1} of ${buffer.lines.length}`;
  return vim.pending ? `${vim.pending}  ${place}` : place;
}

function CommandLine({ prefix, draft, width }: Line & { width: number }): ReactElement {
  const { rows, x } = layOut(draft, width - 2, 1);
  return (
    <Cursor x={x + 2} y={0}>
      <Row>{` ${style.accent(prefix)}${rows[0]}`}</Row>
    </Cursor>
  );
}

function hints({ keys, project }: Editor, mode: 'files' | 'normal' | 'insert' | 'visual', width: number): string {
  const forText = project || mode === 'visual' ? mode : mode === 'insert' ? 'noteInsert' : 'noteNormal';
  const items = HINTS[keys.line ? (keys.line.prefix === ':' ? ':' : 'search') : forText].split('|').map((item) => {
    const [, names, meaning = ''] = /^(.*?) ([a-z]{2,}.*)$/.exec(item) ?? [];
    return `${names} ${style.quiet(meaning)}`;
  });
  return ` ${fitting(items, width - 1, '  ')}`;
}
