import { chmodSync, copyFileSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ifExists } from '../../runtime/base/errors.ts';
import { contains, realLocation } from '../../runtime/base/fs/paths.ts';
import { A3sError } from '../../runtime/index.ts';
import type { Fetched } from './source.ts';

const MAX_FILES = 50_000;
const MAX_BYTES = 512 * 1024 * 1024;

/** Symlinks are replaced by what they lead to, so that what the user approves cannot change afterwards. */
export function copyPlugin({ root, top }: Fetched, target: string): void {
  let files = 0;
  let bytes = 0;
  const copy = (from: string, to: string, parents: string[]): void => {
    const real = realLocation(from);
    if (!contains(top, real) || parents.includes(real))
      throw new A3sError(
        'CONFIG_INVALID',
        `The symlink ${relative(root, from)} leads out of the plugin, or in a circle.`,
        'Replace it with a copy, or tell the author.',
      );
    const stats = ifExists(() => statSync(real));
    files++;
    bytes += stats?.size ?? 0;
    if (files > MAX_FILES || bytes > MAX_BYTES)
      throw new A3sError(
        'INVALID_ARGUMENT',
        'The plugin has over 50,000 files or 512 MiB.',
        "Name the plugin's own folder.",
      );
    if (stats?.isDirectory()) {
      mkdirSync(to);
      for (const name of readdirSync(real))
        if (name !== '.git' && join(real, name) !== target) copy(join(from, name), join(to, name), [...parents, real]);
    } else if (stats?.isFile()) {
      copyFileSync(real, to);
      chmodSync(to, stats.mode & 0o100 ? 0o755 : 0o644);
    }
  };
  copy(root, target, []);
}
