import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../base/fs/bytes.ts';
import { holds } from '../../workspace/edit/change.ts';
import { maskFor } from './mask.ts';

/** What commands find in place of a secret file. */
export interface MaskedCopy {
  path: string;
  content: Buffer;
  /** Those in it that the user could lift. */
  masks: string[];
}

export const FILE_MASK = maskFor('file');
const NOTICE = `# This secret file is hidden by a3s (${FILE_MASK}). The read tool asks the user for it.\n`;

/** For a file that is withheld whole. It has the file's size, since git takes another size for a change. */
export const blankContent = (size: number): Buffer => Buffer.from(NOTICE.padEnd(Math.min(size, 1 << 20), '\n'));

/** Not once the user has let commands use all of the file. */
export const hidesAnything = ({ path, content }: MaskedCopy): boolean => !holds(path, content);

export const maskedCopyPath = (path: string, session: string): string =>
  join(session, 'stand-ins', digestOf(path).slice(0, 24));

/** Each is written in place, so that the sandboxes that have it bind-mounted follow the user's edits and grants. */
export function writeMaskedCopies(maskedCopies: MaskedCopy[], session: string): void {
  for (const { path, content } of maskedCopies) {
    if (holds(maskedCopyPath(path, session), content)) continue;
    mkdirSync(join(session, 'stand-ins'), { recursive: true });
    writeFileSync(maskedCopyPath(path, session), content, { mode: 0o600 });
  }
}
