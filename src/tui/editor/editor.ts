import { deferred } from '../../runtime/base/async/deferred.ts';
import { isFolder } from '../../runtime/base/fs/files.ts';
import { A3sError } from '../../runtime/index.ts';
import type { Frame, Page, Size } from '../screen/frame.ts';
import type { Keystroke } from '../screen/keys.ts';
import type { Desk, Document } from './document.ts';
import { type Beginning, FileDocument, type SaveHooks } from './file-document.ts';
import { refusal } from './files/disk.ts';
import type { Place } from './files/paths.ts';
import { Keys } from './keys.ts';
import { editorFrame } from './view/editor-frame.ts';
import type { Workbench } from './workbench.ts';

/** Looking, unlike watching, also works through links, renames and network file systems. */
const FOLLOW_MS = 500;

export type Subject = { bench: Workbench; hooks: SaveHooks; note?: undefined } | { note: Document; bench?: undefined };

/** The editor's page, over a workspace's files or over one text in memory. It knows nothing of keys. */
export class Editor implements Page {
  readonly desk: Desk;
  readonly keys = new Keys(this);
  isInTree = false;
  showsHits = false;
  /** Shown until the next key. */
  message: { text: string; isError: boolean } | undefined;
  readonly #subject: Subject;
  readonly #closed = deferred<boolean>();
  #stopFollowing: (() => void) | undefined;

  constructor(desk: Desk, subject: Subject) {
    this.desk = desk;
    this.#subject = subject;
  }

  get bench(): Workbench | undefined {
    return this.#subject.bench;
  }

  get document(): Document | undefined {
    return this.#subject.note ?? this.bench?.documents.at(-1);
  }

  get #unsaved(): Document[] {
    const documents: Document[] = this.#subject.bench ? this.#subject.bench.documents : [this.#subject.note];
    return documents.filter(({ isModified }) => isModified);
  }

  /** Gives, once the page closes, whether a text in memory was accepted. */
  show(): Promise<boolean> {
    const { bench, desk } = this;
    desk.chat.show(this);
    if (bench) {
      const follow = () => {
        bench.follow([bench.tree]);
        this.keys.between(() => bench.follow(bench.documents));
        if (this.isInTree) bench.updatePreview();
      };
      const timer = setInterval(follow, FOLLOW_MS).unref();
      const firstLook = setTimeout(() => bench.updateGit());
      const unsubscribe = desk.chat.session.subscribe(({ type }) => void (type === 'tool_end' && bench.updateGit()));
      this.#stopFollowing = () => {
        clearInterval(timer);
        clearTimeout(firstLook);
        unsubscribe();
      };
    }
    return this.#closed.promise;
  }

  draw(size: Size): Frame {
    if (this.isInTree) this.bench?.updatePreview();
    return editorFrame(this, size);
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

  hideHits(): void {
    this.showsHits = false;
  }

  async visit({ path, line, column }: Place, beginning?: Beginning): Promise<void> {
    const { bench } = this;
    if (!bench) throw refusal('No other file can be opened here.');
    if (isFolder(path)) {
      // With no file open, there is nothing else to show meanwhile.
      this.isInTree ||= !this.document;
      await bench.tree.reveal(path);
      this.isInTree = true;
      return;
    }
    const document = await bench.open(path, beginning);
    if (line) document.goTo(line, column);
    this.isInTree = false;
    // The file does not wait for its folder, which may be huge or closed to listing.
    const redraw = () => this.desk.chat.redraw();
    bench.tree.reveal(path).then(redraw, redraw);
  }

  async save(isForced: boolean, thenQuit = false): Promise<void> {
    const [subject, { document }] = [this.#subject, this];
    if (!subject.bench) return this.close(true);
    if (!(document instanceof FileDocument)) return thenQuit ? this.quit(false) : this.say('No file is open.');
    const isUntouched = !document.isModified && document.isOnDisk && !isForced;
    if (isUntouched && thenQuit) return this.quit(false);
    const notes = await document.save(subject.hooks, isForced);
    const text = [`Saved ${document.name}.`, ...notes].join(' ');
    this.say(text);
    subject.bench.updateGit();
    if (!thenQuit) return;
    if (notes.length > 0) this.desk.chat.note(text);
    this.quit(false);
  }

  /** `dropsCurrent` gives up the changes on the screen, and no others. */
  quit(dropsCurrent: boolean): void {
    const { bench, document } = this;
    const kept = this.#unsaved.filter((each) => !dropsCurrent || each !== document);
    const next = kept.at(-1);
    if (!next) return this.close();
    if (bench) bench.documents = bench.documents.filter((each) => kept.includes(each));
    this.isInTree = false;
    throw refusal(`${next.name} has unsaved changes.`, ':wq saves them; :q! drops them.');
  }

  close(isAccepted = false): void {
    this.#stopFollowing?.();
    this.desk.chat.show(undefined);
    this.#closed.resolve(isAccepted);
  }
}
