import { readdir } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { isFolder } from '../../../runtime/base/fs/files.ts';
import { clamp } from '../../screen/ranges.ts';
import { causeOf, refusal, stampOf } from './disk.ts';

export interface Entry {
  name: string;
  parent?: Entry;
  depth: number;
  isFolder: boolean;
  isLink?: boolean;
  /** Only an open folder has these. */
  children?: Entry[];
  stamp?: string;
  listing?: string;
}

export const pathOf = ({ parent, name }: Entry): string => (parent ? join(pathOf(parent), name) : name);

/** Folders first, then by name, with 2 before 10. `Intl.Collator` takes seconds over a huge folder. */
const sortKey = ({ name, isFolder }: Entry): string =>
  (isFolder ? 'a' : 'b') +
  name.toLowerCase().replace(/\d+/g, (digits) => String.fromCharCode(47 + digits.length) + digits);

/** The file tree. A folder is read when it is opened. */
export class Tree {
  readonly root: Entry;
  /** All that open folders show, from top to bottom. */
  entries: Entry[] = [];
  index = 0;
  isReading = false;
  #top = 0;
  #height = 1;
  #openFolders: Entry[] = [];

  constructor(folder: string) {
    this.root = { name: folder, depth: -1, isFolder: true };
  }

  get selected(): Entry | undefined {
    return this.entries[this.index];
  }

  /** The entries to draw, scrolled to show the selected one. */
  window(height: number): Entry[] {
    const lowest = Math.min(this.index, Math.max(0, this.entries.length - height));
    this.#top = Math.min(lowest, Math.max(this.#top, this.index - height + 1));
    this.#height = height;
    return this.entries.slice(this.#top, this.#top + height);
  }

  move(rows: number): void {
    this.index = clamp(this.index + rows, this.entries.length - 1);
  }

  page(direction: number): void {
    this.move(direction * this.#height);
  }

  async open(folder: Entry): Promise<void> {
    const path = pathOf(folder);
    folder.stamp = stampOf(path);
    this.isReading = true;
    const found = await readdir(path, { withFileTypes: true })
      .catch((error) => {
        throw refusal(`${folder.name} cannot be listed: ${causeOf(error)}.`, 'Check its permissions.');
      })
      .finally(() => (this.isReading = false));
    // Every save touches its folder, and a huge one must not be sorted again for that.
    const listing = found.map((each) => (each.isDirectory() ? `${each.name}/` : each.name)).join('\0');
    if (folder.children && listing === folder.listing) return;
    folder.listing = listing;
    const known = new Map(folder.children?.map((entry) => [entry.name, entry]));
    folder.children = found
      .filter(({ name }) => name !== '.git')
      .map((each) => {
        const [name, isLink] = [each.name, each.isSymbolicLink()];
        const holdsFiles = isLink ? isFolder(join(path, name)) : each.isDirectory();
        const fresh = { name, parent: folder, depth: folder.depth + 1, isFolder: holdsFiles, isLink };
        const old = known.get(name);
        return { entry: old?.isFolder === holdsFiles ? old : fresh, key: sortKey(fresh) };
      })
      .sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0))
      .map(({ entry }) => entry);
    this.#list();
  }

  close(folder: Entry): void {
    folder.children = undefined;
    this.#list();
  }

  toParent(): void {
    const parent = this.selected?.parent;
    if (parent && parent !== this.root) this.index = this.entries.indexOf(parent);
  }

  /** Opens the folders on the way to `path`, and selects as much of it as exists. */
  async reveal(path: string): Promise<void> {
    let entry = this.root;
    if (!entry.children) await this.open(entry);
    for (const name of relative(entry.name, path).split(sep)) {
      const child = entry.children?.find((each) => each.name === name);
      if (!child) break;
      entry = child;
      if (entry.isFolder && !entry.children) await this.open(entry);
    }
    if (entry !== this.root) this.index = Math.max(0, this.entries.indexOf(entry));
  }

  /** Reads the open folders that have changed, and gives whether there were any. */
  async follow(): Promise<boolean> {
    const changed = this.#openFolders.filter((folder) => stampOf(pathOf(folder)) !== folder.stamp);
    for (const folder of changed) await this.open(folder).catch(() => this.close(folder));
    return changed.length > 0;
  }

  #list(): void {
    const { selected } = this;
    this.entries = [];
    this.#openFolders = [];
    const add = (folder: Entry) => {
      if (folder.children) this.#openFolders.push(folder);
      for (const child of folder.children ?? []) {
        this.entries.push(child);
        if (child.children) add(child);
      }
    };
    add(this.root);
    const index = selected ? this.entries.indexOf(selected) : -1;
    this.move(index < 0 ? 0 : index - this.index);
  }
}
