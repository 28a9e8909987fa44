import { useIsScreenReaderEnabled } from 'ink';
import type { ReactNode } from 'react';
import { expandTabs, truncate, wrap } from '../../text/measure.ts';
import { oneLine, plain } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { progressOf } from '../transcript/view.ts';
import { Row, Rows } from './Rows.tsx';
import { ToolCard } from './ToolCard.tsx';

const MAX_TAIL_ROWS = 12;
const MAX_CARDS = 4;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const SPINNER_MS = 200;

/** What is under way: the unfinished end of the reply, running calls, the latest thought and the spinner. */
export function Activity({ chat, width }: { chat: Chat; width: number }): ReactNode {
  const {
    view,
    scrollback,
    turns: { busySince },
    dialog,
  } = chat;
  const isWorking = busySince !== undefined && !dialog;
  const retry = view.retry && oneLine(view.retry);
  const now = Date.now();
  // A screen reader would read each change aloud, so it gets finished lines, and nothing that ticks.
  if (useIsScreenReaderEnabled()) return isWorking && <Row>{`${retry ?? 'Working'}. Esc stops.`}</Row>;
  const tail = scrollback.tail(MAX_TAIL_ROWS).flatMap((row) => wrap(expandTabs(row), width, false));
  return (
    <>
      <Rows rows={tail.slice(-MAX_TAIL_ROWS)} />
      {isWorking && (
        <>
          <Row />
          {view.tools.slice(0, MAX_CARDS).map((tool) => (
            <ToolCard
              key={tool.id}
              tool={tool}
              width={width}
              seconds={Math.floor((now - (tool.startedAt ?? now)) / 1000)}
            />
          ))}
          {view.tools.length > MAX_CARDS && <Row>{style.quiet(`  … ${view.tools.length - MAX_CARDS} more`)}</Row>}
          {retry && (
            <Rows
              rows={wrap(retry, width)
                .slice(0, 3)
                .map((row) => style.caution(row))}
            />
          )}
          {view.reasoning !== '' && <Thought text={view.reasoning} width={width} />}
          <Spinner label={progressOf(view, Date.now() - busySince)} elapsed={Date.now() - busySince} width={width} />
        </>
      )}
    </>
  );
}

function Thought({ text, width }: { text: string; width: number }): ReactNode {
  const last = plain(text)
    .trim()
    .split('\n')
    .at(-1)
    ?.slice(-2 * width);
  const rows = last ? wrap(expandTabs(last), width).slice(-2) : [];
  return <Rows rows={rows.map((row) => style.quiet(style.emphasis(row)))} />;
}

function Spinner({ label, elapsed, width }: { label: string; elapsed: number; width: number }): ReactNode {
  const mark = SPINNER[Math.floor(elapsed / SPINNER_MS) % SPINNER.length];
  return <Row>{style.quiet(truncate(`${mark} ${label} · Esc stops`, width))}</Row>;
}
