import { swallow } from '../runtime/base/logger.ts';
import type { ChangedFile } from '../runtime/index.ts';
import type { Chat } from './chat.ts';

/** `git status` reads a whole work tree, so a burst of calls gets one look. */
const SETTLE_MS = 300;

export type FileWithState = ChangedFile & {
  /** git's two letters. Absent for a file that is as committed, or ignored, and outside a repository. */
  git?: string;
};

/** What the session has changed, for the panel above the prompt. */
export class ChangedFiles {
  files: FileWithState[] = [];
  branch: string | undefined;
  /** How many paths git lists that the session has not changed. */
  others = 0;
  isOpen = false;
  readonly #chat: Chat;
  #state: 'idle' | 'due' | 'looking' | 'stale' = 'idle';

  constructor(chat: Chat) {
    this.#chat = chat;
  }

  async toggle(): Promise<void> {
    if (!this.isOpen) await this.#look(true);
    this.isOpen = !this.isOpen;
  }

  refresh(): void {
    if (!this.#chat.isBusy) this.branch = this.#chat.session.branch;
    if (this.#state === 'looking') this.#state = 'stale';
    if (this.#state !== 'idle' || (!this.#chat.session.isSaved && this.files.length === 0)) return;
    this.#state = 'due';
    setTimeout(async () => {
      this.#state = 'looking';
      // The panel is a convenience. /diff reports what keeps the journal from being read.
      await this.#look(this.isOpen).catch(swallow('list the changed files'));
      const isStale = this.#state !== 'looking';
      this.#state = 'idle';
      if (isStale) this.refresh();
    }, SETTLE_MS).unref();
  }

  async #look(evenIfNone: boolean): Promise<void> {
    const { session } = this.#chat;
    const changed = await session.changedFiles();
    const states = changed.length > 0 || evenIfNone ? await session.gitStatus() : new Map<string, string>();
    const ours = new Set<string>();
    const stateOf = (path: string) => {
      const folders = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
      const listed = [path, ...folders].find((each) => states.has(each));
      return listed && ours.add(listed) && states.get(listed);
    };
    this.files = changed
      .map((file) => ({ ...file, git: stateOf(file.path) }))
      .sort((a, b) => Number(!a.git) - Number(!b.git) || (a.path < b.path ? -1 : 1));
    this.others = states.size - ours.size;
    this.branch = session.branch;
    this.#chat.redraw();
  }
}
