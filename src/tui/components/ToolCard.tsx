import { Box } from 'ink';
import { memo } from 'react';
import { firstLine, plural } from '../../runtime/base/strings.ts';
import { describeCall } from '../../text/calls.ts';
import { truncate, widthOf } from '../../text/measure.ts';
import { duration } from '../../text/numbers.ts';
import { oneLine, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { lastOutput } from '../transcript/cards.ts';
import { type LiveTool, linesOf } from '../transcript/view.ts';
import { Row, Rows } from './Rows.tsx';

interface Props {
  tool: LiveTool;
  width: number;
  /** For how many whole seconds it has run. */
  seconds: number;
}

/** A call that is under way, with the end of its output. */
export const ToolCard = memo(({ tool, width, seconds }: Props) => {
  const { name, args, output, lines, startedAt } = tool;
  const progress =
    !startedAt && lines > 0 ? ` · ${plural(lines, 'line')}` : seconds > 0 ? ` · ${duration(1000 * seconds)}` : '';
  const { title, subject } = describeCall(name, args);
  const label = truncate(oneLine(title), width >> 1);
  const first = truncate(visible(firstLine(subject)), width - widthOf(label) - progress.length - 3);
  return (
    <Box flexDirection="column">
      <Row>{`${style.quiet('○')} ${style.strong(label)} ${first}${style.quiet(progress)}`}</Row>
      {output !== '' && <Rows rows={lastOutput(output, width, linesOf(tool))} />}
    </Box>
  );
});
