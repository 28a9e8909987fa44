import { Box } from 'ink';
import type { ReactElement } from 'react';
import { table } from '../../text/measure.ts';
import { style } from '../../text/style.ts';
import { Rows } from './Rows.tsx';

interface Props {
  keys: [keys: string, meaning: string][];
  width: number;
  height: number;
}

/** What a lone `?` shows. */
export function KeyList({ keys, width, height }: Props): ReactElement {
  const rows = table(keys, width - 2, style.accent);
  const more = style.quiet('… /help lists them all');
  return (
    <Box flexDirection="column" paddingLeft={2}>
      <Rows rows={rows.length > height ? [...rows.slice(0, Math.max(0, height - 1)), more] : rows} />
    </Box>
  );
}
