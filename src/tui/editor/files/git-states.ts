import { dirname, resolve } from 'node:path';
import { logSwallowed } from '../../../runtime/base/logger.ts';
import type { Session } from '../../../runtime/index.ts';
import { MARKS } from '../view/icons.ts';

/** git's state of each path, and of each folder that holds a change. */
export class GitStates {
  #states = new Map<string, string>();
  #isReading = false;
  #isStale = false;

  of(path: string): string | undefined {
    // git lists an untracked folder, and nothing inside it.
    for (let folder = path; folder !== dirname(folder); folder = dirname(folder)) {
      if (this.#states.get(folder) === '??') return '??';
    }
    return this.#states.get(path);
  }

  /** Calls that overlap cost one more run of git, not one each. */
  async refresh(session: Session): Promise<void> {
    this.#isStale = true;
    if (this.#isReading) return;
    this.#isReading = true;
    while (this.#isStale) {
      this.#isStale = false;
      // Without git there are no marks, which is no reason to disturb the user.
      const status = await session.gitStatus().catch((error) => logSwallowed("read git's status", error) ?? []);
      this.#states = new Map();
      for (const [name, state] of status) {
        let path = resolve(session.workspace, name);
        this.#states.set(path, state);
        for (path = dirname(path); !this.#states.has(path); path = dirname(path)) {
          this.#states.set(path, MARKS.holdsChanges);
        }
      }
    }
    this.#isReading = false;
  }
}
