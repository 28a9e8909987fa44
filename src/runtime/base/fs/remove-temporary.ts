import { rmSync } from 'node:fs';
import { logSwallowed } from '../logger.ts';

/** Windows refuses to remove what a program still has open. That fails no work, as the system clears its temporary folder. */
export function removeTemporary(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch (error) {
    logSwallowed('remove a temporary file', error);
  }
}
