import type { ReactElement } from 'react';
import { Dialog } from '../components/Dialog.tsx';
import type { Dialog as DialogState } from '../dialogs/dialog.ts';
import type { Size } from '../screen/frame.ts';

export const dialogScreen = (dialog: DialogState, { columns, rows }: Size): ReactElement => (
  <Dialog dialog={dialog} width={columns} height={rows - 1} />
);
