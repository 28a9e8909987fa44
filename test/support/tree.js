import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Everything under a folder, byte for byte and with modes, but for git's and a3s's own folders. */
export function treeOf(root, folder = '', tree = {}) {
  for (const name of readdirSync(join(root, folder)).filter((each) => folder || !/^\.(git|a3s)$/.test(each))) {
    const [path, full] = [join(folder, name), join(root, folder, name)];
    const stats = lstatSync(full);
    const content = stats.isSymbolicLink() ? readlinkSync(full) : stats.isFile() ? readFileSync(full, 'latin1') : '';
    tree[path] = `${stats.mode.toString(8)} ${content}`;
    if (stats.isDirectory()) treeOf(root, path, tree);
  }
  return tree;
}
