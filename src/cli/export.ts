import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { writeAtomically } from '../runtime/base/fs/bytes.ts';
import { A3sError, type StoredSession } from '../runtime/index.ts';
import { markdownOf } from './markdown.ts';

export type ExportFormat = 'markdown' | 'json' | 'jsonl';

export const formatOf = (path = ''): ExportFormat =>
  (['json', 'jsonl'] as const).find((format) => extname(path).toLowerCase() === `.${format}`) ?? 'markdown';

export function exportText(session: StoredSession, format: ExportFormat): string {
  if (format === 'markdown') return markdownOf(session);
  const { conversation: _, ...whole } = session;
  return (format === 'json' ? [whole] : session.entries).map(jsonLine).join('');
}

/** JSON leaves these control characters as they are, and a terminal would obey them. */
const jsonLine = (value: unknown): string =>
  `${JSON.stringify(value)}\n`.replace(
    /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Gives false, and writes nothing, if there is a file that may not be replaced. */
export function writeExport(path: string, text: string, replace = false): boolean {
  try {
    const existing = lstatSync(path, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) throw new Error('it is a folder, a link or a device');
    if (existing && !replace) return false;
    mkdirSync(dirname(path), { recursive: true });
    if (existing) writeAtomically(path, text, { mode: 0o600 });
    else writeFileSync(path, text, { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    const message = `${path} cannot be written: ${A3sError.from(error).message}`;
    throw new A3sError('PERSISTENCE_FAILED', message, 'Name another file.');
  }
}
