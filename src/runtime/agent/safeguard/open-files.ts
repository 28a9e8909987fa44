import { closeSync, constants, fstatSync, openSync, type Stats, statfsSync } from 'node:fs';
import { logSwallowed } from '../../base/logger.ts';
import { markOf } from '../../workspace/file-state.ts';

/** Every command pays for opening each. */
export const MAX_OPEN_FILES = 500;
/** Linux's flag for a descriptor that cannot read. Closing one releases none of this process's locks on the file. */
const O_PATH = 0o10000000;
/** ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. On NFS and FUSE an open file keeps its folder from being removed. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

/**
 * Holds large files open while a command runs. One that the command deletes or replaces, by whatever means,
 * can then still be copied. Unlike a hard link, this changes nothing that the command could notice.
 */
export class OpenFiles {
  readonly #descriptors = new Map<string, number>();

  open(paths: string[], root: string): void {
    if (process.platform !== 'linux' || paths.length === 0) return;
    if (!LOCAL_FILE_SYSTEMS.includes(statfsSync(root).type >>> 0)) return;
    for (const path of paths) {
      try {
        this.#descriptors.set(path, openSync(path, O_PATH | constants.O_NOFOLLOW));
      } catch (error) {
        // It is gone already, or descriptors have run out.
        logSwallowed('hold a file open', error);
      }
    }
  }

  get paths(): Iterable<string> {
    return this.#descriptors.keys();
  }

  get isEmpty(): boolean {
    return this.#descriptors.size === 0;
  }

  /** The file that was at `path`, if it still has this mark, and a name by which it can be read. */
  find(path: string, mark?: string): { source: string; stats: Stats } | undefined {
    const descriptor = this.#descriptors.get(path);
    const stats = descriptor === undefined ? undefined : fstatSync(descriptor);
    if (!stats?.isFile() || (mark && markOf(stats) !== mark)) return undefined;
    return { source: `/proc/self/fd/${descriptor}`, stats };
  }

  close(): void {
    for (const descriptor of this.#descriptors.values()) closeSync(descriptor);
    this.#descriptors.clear();
  }
}
