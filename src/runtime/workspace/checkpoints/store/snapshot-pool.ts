import { dirname, join } from 'node:path';
import { digestOf } from '../../../base/fs/bytes.ts';
import { namesIn } from '../../../base/fs/files.ts';
import { type Owner, Snapshot } from './snapshot.ts';

/** The snapshots of one workspace. Each running instance has one of its own, and leaves it for the next. */
export class SnapshotPool {
  readonly #prefix: string;

  constructor(checkpoints: string, root: string) {
    this.#prefix = join(checkpoints, 'workspaces', `${digestOf(root).slice(0, 24)}-`);
  }

  /** Those in which a command has begun and not ended. Its instance may be dead. */
  unfinished(): { folder: string; owner: Owner }[] {
    const parent = dirname(this.#prefix);
    return namesIn(parent).flatMap((name) => {
      const folder = join(parent, name);
      const owner = folder.startsWith(this.#prefix) && Snapshot.ownerIn(folder);
      return owner ? [{ folder, owner }] : [];
    });
  }

  /** Takes a free snapshot, after `recover` has dealt with any that a crash left in mid-command. */
  async open(recover: (snapshot: Snapshot, owner: Owner) => Promise<void>): Promise<Snapshot> {
    for (const { folder, owner } of this.unfinished()) {
      const abandoned = await Snapshot.open(folder);
      if (abandoned) await recover(abandoned, owner).finally(() => abandoned.close());
    }
    for (let n = 0; ; n++) {
      const snapshot = Snapshot.ownerIn(this.#prefix + n) ? undefined : await Snapshot.open(this.#prefix + n);
      if (snapshot) return snapshot;
    }
  }
}
