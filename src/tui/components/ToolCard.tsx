import { Box } from 'ink';
import { memo } from 'react';
import { firstLine } from '../../runtime/base/strings.ts';
import { describeCall } from '../../text/calls.ts';
import { truncate, widthOf } from '../../text/measure.ts';
import { oneLine, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { lastOutput } from '../transcript/cards.ts';
import type { LiveTool } from '../transcript/view.ts';
import { Row, Rows } from './Rows.tsx';

/** A call that is under way, with the end of its output. */
export const ToolCard = memo(({ tool: { name, args, output }, width }: { tool: LiveTool; width: number }) => {
  const { title, subject } = describeCall(name, args);
  const label = truncate(oneLine(title), width >> 1);
  const first = truncate(visible(firstLine(subject)), width - widthOf(label) - 3);
  return (
    <Box flexDirection="column">
      <Row>{`${style.quiet('○')} ${style.strong(label)} ${first}`}</Row>
      {output !== '' && <Rows rows={lastOutput(output, width)} />}
    </Box>
  );
});
