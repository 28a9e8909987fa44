import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Locator } from 'playwright-core';
import { statDirectly } from '../../runtime/base/fs/paths.ts';
import { browserError } from './errors.ts';

/** Playwright's limit for files that it is given as bytes. */
const MAX_BYTES = 50_000_000;
const CHOOSER_WITHIN_MS = 5000;

/**
 * Reads the files now, as they were checked. Given a path, Chromium would read it only when the form is sent, and by
 * then it could be a symlink to a secret. A folder could hold one.
 */
export function readUploads(paths: string[]) {
  let bytesLeft = MAX_BYTES;
  return paths.map((path) => {
    const stats = statDirectly(path);
    if (!stats?.isFile())
      throw browserError('action_failed', `${path} is not a regular file.`, 'Name each file by its real path.');
    bytesLeft -= stats.size;
    if (bytesLeft < 0) throw browserError('action_failed', `The files are more than ${MAX_BYTES / 1e6} MB in all.`);
    // Playwright finds the type from the name.
    return { name: basename(path), mimeType: '', buffer: readFileSync(path) };
  });
}

/** Gives files to a file input, or to the chooser that a click on the element opens. */
export async function upload(element: Locator, paths: string[], options: { signal: AbortSignal }): Promise<void> {
  const files = readUploads(paths);
  const isInput = await element.evaluate((node) => (node as { type?: string }).type === 'file', undefined, options);
  if (isInput) return element.setInputFiles(files, options);
  const opened = element.page().waitForEvent('filechooser', { ...options, timeout: CHOOSER_WITHIN_MS });
  const [chooser] = await Promise.all([opened.catch(() => undefined), element.click(options)]);
  if (chooser) return chooser.setFiles(files);
  throw browserError('action_failed', 'A click on it opened no file chooser.', 'Name the file input, or use drop.');
}
