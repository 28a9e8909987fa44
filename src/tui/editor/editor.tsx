import type { ReactElement } from 'react';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { isFolder } from '../../runtime/base/fs/files.ts';
import { A3sError } from '../../runtime/index.ts';
import type { Page, Size } from '../screen/frame.ts';
import type { Keystroke } from '../screen/keys.ts';
import type { Document, EditorContext } from './document.ts';
import { EditorScreen } from './EditorScreen.tsx';
import { FileDocument, type NewFileOptions, type SaveHooks } from './file-document.ts';
import { refusal } from './files/disk.ts';
import type { Place } from './files/paths.ts';
import { Keys } from './keys.ts';
import type { Project } from './project.ts';

/** Looking, unlike watching, also works through links, renames and network file systems. */
const FOLLOW_MS = 500;

export type Subject =
  { project: Project; hooks: SaveHooks; note?: undefined } | { note: Document; project?: undefined };

/** The editor's page, over a workspace's files or over one text in memory. It knows nothing of keys. */
export class Editor implements Page {
  readonly context: EditorContext;
  readonly keys = new Keys(this);
  isInTree = false;
  showsHits = false;
  /** Shown until the next key. */
  message: { text: string; isError: boolean } | undefined;
  readonly #subject: Subject;
  readonly #closed = deferred<boolean>();
  #stopFollowing: (() => void) | undefined;

  constructor(context: EditorContext, subject: Subject) {
    this.context = context;
    this.#subject = subject;
  }

  get project(): Project | undefined {
    return this.#subject.project;
  }

  get document(): Document | undefined {
    return this.#subject.note ?? this.project?.documents.at(-1);
  }

  get #unsaved(): Document[] {
    const documents: Document[] = this.#subject.project ? this.#subject.project.documents : [this.#subject.note];
    return documents.filter(({ isModified }) => isModified);
  }

  /** Gives, once the page closes, whether a text in memory was accepted. */
  show(): Promise<boolean> {
    const { project, context } = this;
    context.chat.show(this);
    if (project) {
      const follow = () => {
        project.follow([project.tree]);
        this.keys.between(() => project.follow(project.documents));
        if (this.isInTree) project.updatePreview();
      };
      const timer = setInterval(follow, FOLLOW_MS).unref();
      const firstLook = setTimeout(() => project.updateGit());
      const unsubscribe = context.chat.session.subscribe(
        ({ type }) => void (type === 'tool_end' && project.updateGit()),
      );
      this.#stopFollowing = () => {
        clearInterval(timer);
        clearTimeout(firstLook);
        unsubscribe();
      };
    }
    return this.#closed.promise;
  }

  render(size: Size): ReactElement {
    if (this.isInTree) this.project?.updatePreview();
    return <EditorScreen editor={this} {...size} />;
  }

  press(key: Keystroke): void {
    this.keys.press(key);
  }

  abandon(): string | undefined {
    this.#stopFollowing?.();
    const notes = this.#unsaved.map((document) => document.rescue());
    return notes.length > 0 ? notes.join('\n') : undefined;
  }

  say(text: string): void {
    this.message = { text, isError: false };
  }

  complain(error: unknown): void {
    this.message = { text: A3sError.from(error).explanation.replaceAll('\n', ' '), isError: true };
  }

  async visit({ path, line, column }: Place, newFile?: NewFileOptions): Promise<void> {
    const { project } = this;
    if (!project) throw refusal('No other file can be opened here.');
    if (isFolder(path)) {
      // With no file open, there is nothing else to show meanwhile.
      this.isInTree ||= !this.document;
      await project.tree.reveal(path);
      this.isInTree = true;
      return;
    }
    const document = await project.open(path, newFile);
    if (line) document.goTo(line, column);
    this.isInTree = false;
    // The file does not wait for its folder, which may be huge or closed to listing.
    const redraw = () => this.context.chat.redraw();
    project.tree.reveal(path).then(redraw, redraw);
  }

  async save(isForced: boolean, thenQuit = false): Promise<void> {
    const [subject, { document }] = [this.#subject, this];
    if (!subject.project) return this.close(true);
    if (!(document instanceof FileDocument)) return thenQuit ? this.quit(false) : this.say('No file is open.');
    const isUntouched = !document.isModified && document.isOnDisk && !isForced;
    if (isUntouched && thenQuit) return this.quit(false);
    const notes = await document.save(subject.hooks, isForced);
    const text = [`Saved ${document.name}.`, ...notes].join(' ');
    this.say(text);
    subject.project.updateGit();
    if (!thenQuit) return;
    if (notes.length > 0) this.context.chat.note(text);
    this.quit(false);
  }

  /** `dropsCurrent` gives up the changes on the screen, and no others. */
  quit(dropsCurrent: boolean): void {
    const { project, document } = this;
    const kept = this.#unsaved.filter((each) => !dropsCurrent || each !== document);
    const next = kept.at(-1);
    if (!next) return this.close();
    if (project) project.documents = project.documents.filter((each) => kept.includes(each));
    this.isInTree = false;
    throw refusal(`${next.name} has unsaved changes.`, ':wq saves them; :q! drops them.');
  }

  close(isAccepted = false): void {
    this.#stopFollowing?.();
    this.context.chat.show(undefined);
    this.#closed.resolve(isAccepted);
  }
}
