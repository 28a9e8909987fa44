import { readSmallFile } from '../../base/fs/files.ts';
import { valuesToMask } from './mask.ts';
import { entriesOf, formatOf } from './settings.ts';

/** The grant by which commands get a file's real values, or that of one entry. `file` is as `displayPath` gives it. */
export const secretsGrant = (file: string, entry?: string): string => `secrets(${file}${entry ? `:${entry}` : ''})`;

/** A settings file's entries, with their real values. `hasMask` marks those of which a masked form hides any part. */
export function readSettings(path: string): { name: string; value: string; hasMask: boolean }[] {
  const text = readSmallFile(path) ?? '';
  const masked = valuesToMask(path, text);
  return entriesOf(text, formatOf(path))
    .filter(({ start }) => !/^\s*[#;]/.test(text.slice(text.lastIndexOf('\n', start) + 1, start)))
    .map(({ name, value, start }) => ({
      name,
      value,
      hasMask: masked.some((each) => each.start < start + value.length && each.end > start),
    }));
}
