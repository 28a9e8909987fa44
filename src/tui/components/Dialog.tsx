import { Box } from 'ink';
import type { ReactElement } from 'react';
import { expandTabs, truncate, widthOf, wrap } from '../../text/measure.ts';
import { oneLine, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Choice, Dialog as DialogState } from '../dialogs/dialog.ts';
import { type Draft, fullText } from '../prompt/draft.ts';
import { List } from './List.tsx';
import { Prompt } from './Prompt.tsx';
import { Row, Rows } from './Rows.tsx';

const MAX_LIST_ROWS = 12;
const MIN_LIST_ROWS = 4;

export interface DialogProps {
  dialog: DialogState;
  width: number;
  /** The most rows that it may take. */
  height: number;
}

/** A title over a list of answers, or over the line of text that the chosen one takes. */
export function Dialog({ dialog, width, height }: DialogProps): ReactElement {
  const { title, shown, selected, draft, search, groups, options } = dialog;
  const listRows = Math.max(1, Math.min(shown.length, MIN_LIST_ROWS, height - 1));
  let available = height - listRows;
  /** The list and a row of the title come first; the rest is shown as far as it fits. */
  const claim = (rows: string[]) => {
    const kept = rows.slice(0, Math.max(0, available));
    available -= kept.length;
    return kept;
  };
  const heading = claim(wrap(expandTabs(visible(title)), width).map((row) => style.strong(row)));
  const footer = () =>
    claim(options.footer ? wrap(visible(options.footer), width - 2).map((row) => `  ${style.quiet(row)}`) : []);
  if (draft) {
    const { caption } = dialog;
    const above = claim(caption ? [style.quiet(truncate(`  ${oneLine(caption)}`, width))] : []);
    const below = footer();
    return (
      <Box flexDirection="column">
        <Rows rows={[...heading, ...above]} />
        <Prompt draft={options.secret ? masked(draft) : draft} width={width} maxHeight={available + listRows} />
        <Rows rows={below} />
      </Box>
    );
  }

  const current = shown[selected];
  const showsSearch = search && claim(['']).length > 0;
  const tabs = claim(groups.length > 1 ? [groupTabs(groups, current?.group, width)] : []);
  const below = footer();
  const preview = claim(current && options.preview ? ['', ...options.preview(current, width)] : []);
  const label = ({ label, shortcut }: Choice, n: number) =>
    search ? label : `${n + 1}. ${label}${shortcut ? ` (${shortcut})` : ''}`;
  const whole =
    options.unasked && !shown.some(({ detail }) => detail) ? wrappedList(shown.map(label), selected, width) : undefined;
  const listHeight = available + listRows;
  return (
    <Box flexDirection="column">
      <Rows rows={heading} />
      {showsSearch && <Search search={search} width={width} place={current ? `${selected + 1}/${shown.length}` : ''} />}
      <Rows rows={tabs} />
      {shown.length === 0 && <Row>{style.quiet('  Nothing matches.')}</Row>}
      {whole && whole.length <= listHeight ? (
        <Rows rows={whole} />
      ) : (
        <List
          items={shown}
          selected={selected}
          width={width}
          height={Math.min(MAX_LIST_ROWS, listHeight)}
          labelOf={label}
        />
      )}
      <Rows rows={[...preview, ...below]} />
    </Box>
  );
}

/** The end of an answer may say what it allows, so it is not cut where there is space to wrap it. */
function wrappedList(labels: string[], selected: number, width: number): string[] {
  return labels.flatMap((label, n) => {
    const text = oneLine(label);
    const rows = widthOf(text) <= width - 2 ? [text] : wrap(text, width - 5);
    return rows
      .map((row, y) => (y > 0 ? '     ' : n === selected ? '› ' : '  ') + row)
      .map((row) => (n === selected ? style.accent(row) : row));
  });
}

function Search({ search, width, place }: { search: Draft; width: number; place: string }): ReactElement {
  const available = width - place.length - 1;
  return (
    <Box>
      <Box width={available} flexDirection="column">
        <Prompt draft={search} width={available} mark={style.quiet('/')} placeholder="type to search" />
      </Box>
      <Row>{style.quiet(place)}</Row>
    </Box>
  );
}

function groupTabs(groups: string[], current: string | undefined, width: number): string {
  const from = widthOf(groups.join('  ')) + 7 > width ? groups.indexOf(current ?? '') : 0;
  const names = groups.slice(from).map((name) => (name === current ? style.strong : style.quiet)(oneLine(name)));
  return wrap(`  ${style.quiet('←→')} ${names.join('  ')}`, width, false)[0] ?? '';
}

function masked(draft: Draft): Draft {
  const text = '•'.repeat(fullText(draft).length);
  return { ...draft, text, cursor: text.length - (draft.text.length - draft.cursor) };
}
