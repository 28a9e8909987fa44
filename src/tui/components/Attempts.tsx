import { Box, useIsScreenReaderEnabled } from 'ink';
import type { ReactNode } from 'react';
import type { EventPayloads } from '../../runtime/index.ts';
import { sizeOf, spentBy } from '../../text/attempts.ts';
import { truncate } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { Row, Rows } from './Rows.tsx';

type Progress = EventPayloads['attempt_progress'];

const MIN_WIDTH = 20;
const MAX_WIDTH = 40;
const MAX_CARD_ROWS = 2;
const GAP = 2;

const PAINTS = new Map([
  ['verified', style.good],
  ['waived', style.good],
  ['unverified', style.caution],
  ['failed', style.bad],
  ['stopped', style.bad],
]);

/** The running attempts, side by side. Where that would take too many rows, each gets one. */
export function Attempts({ attempts, width }: { attempts: Progress[]; width: number }): ReactNode {
  if (useIsScreenReaderEnabled()) return null;
  const fitting = Math.max(1, Math.floor(width / MIN_WIDTH));
  const rows = Math.ceil(attempts.length / fitting);
  if (rows > MAX_CARD_ROWS) return <Rows rows={['', ...attempts.map((each) => lineOf(each, width))]} />;
  const cardWidth = Math.min(MAX_WIDTH, Math.floor(width / Math.ceil(attempts.length / rows)));
  return (
    <Box flexWrap="wrap" width={width}>
      {attempts.map((attempt) => (
        <Card key={attempt.number} attempt={attempt} width={cardWidth} />
      ))}
    </Box>
  );
}

function Card({ attempt, width }: { attempt: Progress; width: number }): ReactNode {
  const cut = (text: string) => truncate(oneLine(text), width - GAP);
  return (
    <Box flexDirection="column" width={width} marginTop={1}>
      <Row>{style.strong(cut(`${attempt.number} ${attempt.model.replace(/^.*\//, '')}`))}</Row>
      <Row>{PAINTS.get(attempt.status)?.(attempt.status) ?? cut(attempt.status)}</Row>
      <Row>{style.quiet(cut(sizeOf(attempt)))}</Row>
      <Row>{style.quiet(cut(spentBy(attempt)))}</Row>
    </Box>
  );
}

const lineOf = (attempt: Progress, width: number): string =>
  truncate(oneLine(`${attempt.number} ${sizeOf(attempt)} · ${spentBy(attempt)} · ${attempt.status}`), width);
