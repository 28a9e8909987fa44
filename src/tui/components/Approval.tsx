import chalk from 'chalk';
import { Box, useIsScreenReaderEnabled } from 'ink';
import type { ReactElement } from 'react';
import { Dialog, type DialogProps } from './Dialog.tsx';
import { Rows } from './Rows.tsx';

/** What the border and its padding take. */
export const FRAME = { columns: 4, rows: 2 };
const MIN_FRAMED_HEIGHT = 10;

/** The question about a call, under the call itself, unless that was so long that it was printed above. */
export function Approval({ dialog, width, height, call }: DialogProps & { call: string[] }): ReactElement {
  if (useIsScreenReaderEnabled() || height < MIN_FRAMED_HEIGHT)
    return (
      <Box flexDirection="column" aria-role="listbox">
        <Dialog dialog={dialog} width={width} height={height} />
      </Box>
    );
  const above = call.length > 0 ? [...call, ''] : [];
  return (
    <Box flexDirection="column" borderStyle="round" borderColor={chalk.level > 0 ? 'yellow' : undefined} paddingX={1}>
      <Rows rows={above} />
      <Dialog dialog={dialog} width={width - FRAME.columns} height={height - FRAME.rows - above.length} />
    </Box>
  );
}
