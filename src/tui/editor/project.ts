import { realLocation } from '../../runtime/base/fs/paths.ts';
import type { EditorContext } from './document.ts';
import { FileDocument, type NewFileOptions } from './file-document.ts';
import { stampOf } from './files/disk.ts';
import { GitStates } from './files/git-states.ts';
import { pathOf, Tree } from './files/tree.ts';
import { type Preview, previewOf } from './preview.ts';

/** The tree, the open files and their git states, kept in step with the disk. */
export class Project {
  readonly tree: Tree;
  readonly git = new GitStates();
  /** The last is the current one. The others are kept for their unsaved work. */
  documents: FileDocument[] = [];
  preview: Preview | undefined;
  readonly #context: EditorContext;

  constructor(context: EditorContext, folder: string) {
    this.#context = context;
    this.tree = new Tree(folder);
  }

  async open(path: string, newFile?: NewFileOptions): Promise<FileDocument> {
    const isIt = (each: FileDocument) => each.path === path || (stampOf(path) && each.realPath === realLocation(path));
    const document = this.documents.find(isIt) ?? (await FileDocument.open(this.#context, path, newFile));
    this.documents = [...this.documents.filter((each) => each !== document && each.isModified), document];
    this.preview = undefined;
    return document;
  }

  /** The selected file, unless it is the current document. */
  get #pathToPreview(): string | undefined {
    const { selected } = this.tree;
    const path = selected && !selected.isFolder ? pathOf(selected) : undefined;
    return path === this.documents.at(-1)?.path ? undefined : path;
  }

  async updatePreview(): Promise<void> {
    const path = this.#pathToPreview;
    if (path === this.preview?.path && (!path || stampOf(path) === this.preview?.stamp)) return;
    // The key that moved here is drawn first, and keys that came with it are not made to wait.
    await new Promise((resolve) => setTimeout(resolve));
    if (path !== this.#pathToPreview) return;
    const preview = path ? await previewOf(this.#context, path) : undefined;
    if (path !== this.#pathToPreview) return;
    this.preview = preview;
    this.#context.chat.redraw();
  }

  async updateGit(): Promise<void> {
    await this.git.refresh(this.#context.chat.session);
    this.#context.chat.redraw();
  }

  /** Brings `parts` up to date with the disk. */
  async follow(parts: (Tree | FileDocument)[]): Promise<void> {
    const changes = await Promise.all(parts.map((each) => each.follow()));
    if (!changes.includes(true)) return;
    this.#context.chat.redraw();
    this.updateGit();
  }
}
