import { Box } from 'ink';
import type { ReactElement } from 'react';
import { Dialog, type DialogProps } from './Dialog.tsx';

/** The question about a call. The call and its diff are printed above it, whole, however long they are. */
export function Approval(props: DialogProps): ReactElement {
  return (
    <Box flexDirection="column" aria-role="listbox">
      <Dialog {...props} />
    </Box>
  );
}
