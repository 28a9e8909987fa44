import { readFileSync, rmSync } from 'node:fs';
import { decodeText } from '../../runtime/workspace/edit/encoding.ts';
import type { FileSnapshot } from '../../runtime/workspace/index.ts';
import { Document, type EditorContext } from './document.ts';
import { newestUnsaved, saveBackup } from './files/backups.ts';
import { causeOf, isReadOnly, readAny, readText, refusal, sizeOf, stampOf, write } from './files/disk.ts';
import { shortName } from './files/paths.ts';

export interface Problem {
  /** Both count from 1. */
  line?: number;
  column?: number;
  message: string;
}

export interface SaveHooks {
  /** Runs before each save. A problem refuses the save, and is pointed at. */
  check?(path: string, text: string): Problem | undefined;
  /** Gives a message to show. `before` is absent if the file is new. */
  onSaved?(path: string, before: string | undefined, after: string): Promise<string | undefined>;
}

/** For a file that does not exist yet. */
export interface NewFileOptions {
  initialText?: string;
  newFileMode?: number;
}

export const nameOf = ({ chat }: EditorContext, path: string): string =>
  shortName(path, chat.session.workspace, chat.config.home);

const isSame = (a: FileSnapshot, b: FileSnapshot): boolean =>
  a.bytes && b.bytes ? a.bytes.equals(b.bytes) : a.bytes === b.bytes;
const WAYS_FORWARD = ':w! saves yours and keeps a copy of theirs; :e! loads theirs, and u brings yours back.';

/** A document that is a file. Neither the user's text nor the disk's is ever dropped without a copy. */
export class FileDocument extends Document {
  /** As it was named, before links are followed. */
  readonly path: string;
  readonly #newFileMode: number | undefined;
  /** The version on disk that the text was made from. */
  #base: FileSnapshot;
  #lineEnds = '';
  #stamp = '';
  #drift: 'changed' | 'deleted' | undefined;
  /** A copy of work that an earlier editor did not get to save, and the text's revision once it is brought back. */
  #unsaved: { path: string; revision?: number } | undefined;

  static async open(context: EditorContext, path: string, newFile: NewFileOptions = {}): Promise<FileDocument> {
    const stamp = stampOf(path);
    const document = new FileDocument(context, path, await readText(path, nameOf(context, path)), newFile);
    document.#stamp = stamp;
    return document;
  }

  private constructor(
    context: EditorContext,
    path: string,
    file: FileSnapshot,
    { initialText = '', newFileMode }: NewFileOptions,
  ) {
    super(context, file.name, file.decoded?.text ?? initialText);
    this.path = path;
    this.#newFileMode = newFileMode;
    this.#base = file;
    this.#rebase(file);
    this.#lookForUnsaved();
  }

  get realPath(): string {
    return this.#base.path;
  }

  get isOnDisk(): boolean {
    return this.#base.bytes !== undefined && this.#drift !== 'deleted';
  }

  /** The most telling come first, since a narrow title drops the last. */
  get facts(): string[] {
    const { bytes, decoded } = this.#base;
    const mark = bytes && /^(efbbbf|fffe|feff)/.test(bytes.toString('hex', 0, 3)) ? ' BOM' : '';
    const state = isReadOnly(this.#base) ? ['read-only'] : bytes ? [] : ['new'];
    return [...state, (decoded?.encoding ?? 'UTF-8') + mark, this.#lineEnds, ...(bytes ? [sizeOf(bytes.length)] : [])];
  }

  /** What needs the user's attention until they deal with it. */
  get warning(): string | undefined {
    if (this.#drift === 'changed') return `${this.name} has changed on disk. ${WAYS_FORWARD}`;
    if (this.#drift === 'deleted') return `${this.name} was deleted on disk. :w writes it again.`;
    if (!this.#unsaved || this.#unsaved.revision !== undefined) return undefined;
    return 'Unsaved changes to this file were kept. :recover brings them back; :discard deletes them.';
  }

  /** Takes over a change on disk unless there is unsaved work. Gives whether anything happened. */
  async follow(): Promise<boolean> {
    const stamp = stampOf(this.path);
    if (stamp === this.#stamp) return false;
    this.#stamp = stamp;
    const now = await readText(this.path, this.name).catch(() => undefined);
    if (now && isSame(now, this.#base)) [this.#base, this.#drift] = [{ ...this.#base, stats: now.stats }, undefined];
    else if (now && !now.bytes) this.#drift = 'deleted';
    else if (!now || this.isModified) this.#drift = 'changed';
    else this.#load(now);
    return true;
  }

  async reload(): Promise<void> {
    this.#load(await readText(this.path, this.name));
  }

  /** Gives what the user should be told beyond that it was saved. */
  async save({ check, onSaved }: SaveHooks, isForced: boolean): Promise<string[]> {
    const { text, revision } = this.buffer;
    this.problemLine = undefined;
    const problem = check?.(this.path, text);
    if (problem) throw this.#pointAt(problem);
    const bytes = this.#encode(text);
    const now = await readAny(this.path, this.name);
    const isWritten = now.bytes?.equals(bytes);
    const overwrites = now.bytes && !isWritten && !isSame(now, this.#base);
    if (overwrites && !isForced) {
      this.#drift = 'changed';
      throw refusal(`${this.name} has changed on disk, so it was not saved.`, WAYS_FORWARD);
    }
    // Recovered text may be older than the file that it replaces.
    const recovered = this.#unsaved?.revision !== undefined && revision >= this.#unsaved.revision;
    const notes = now.bytes && !isWritten && (overwrites || recovered) ? [this.#keepReplaced(now.bytes)] : [];
    if (!isWritten) write(now, bytes, this.#newFileMode ?? this.#base.stats?.mode);

    const decoded = this.#base.decoded ?? (await decodeText(bytes));
    this.#rebase({ ...now, bytes, decoded: decoded && { ...decoded, text } });
    if (recovered) this.discardUnsaved();
    const message = await onSaved?.(this.path, now.decoded?.text, text);
    return message ? [...notes, message] : notes;
  }

  async saveCopy(path: string): Promise<void> {
    const target = await readAny(path, nameOf(this.context, path));
    if (target.bytes) throw refusal(`${target.name} already exists.`, 'Choose another name.');
    const mode = this.#base.stats ? this.#base.stats.mode | 0o200 : this.#newFileMode;
    write(target, this.#encode(this.buffer.text), mode);
  }

  async recover(): Promise<void> {
    const { path } = this.#requireUnsaved();
    const bytes = readFileSync(path);
    this.#show((await decodeText(bytes))?.text ?? bytes.toString());
    this.#unsaved = { path, revision: this.buffer.revision };
  }

  discardUnsaved(): void {
    rmSync(this.#requireUnsaved().path, { force: true });
    this.#lookForUnsaved();
  }

  override rescue(): string {
    const { text } = this.buffer;
    // UTF-8 holds every character, but only the file's own encoder knows its invalid bytes.
    return super.rescue(this.realPath, (!text.isWellFormed() && this.#base.decoded?.encode(text)) || text);
  }

  #requireUnsaved(): { path: string } {
    if (!this.#unsaved) throw refusal(`No unsaved changes to ${this.name} were kept.`);
    return this.#unsaved;
  }

  #lookForUnsaved(): void {
    const path = newestUnsaved(this.context.chat.config.home, this.realPath);
    this.#unsaved = path ? { path } : undefined;
  }

  #keepReplaced(bytes: Buffer): string {
    try {
      const copy = saveBackup(this.context.chat.config.home, 'replaced', this.realPath, bytes);
      return `The version that it replaced is in ${nameOf(this.context, copy)}`;
    } catch (error) {
      const message = `${this.name} was not saved, since the version on disk could not be kept: ${causeOf(error)}.`;
      throw refusal(message, ':w PATH writes your text elsewhere.');
    }
  }

  #encode(text: string): Buffer {
    const { decoded } = this.#base;
    if (!decoded) return Buffer.from(text);
    const bytes = decoded.encode(text);
    if (bytes) return bytes;
    const { character, reason } = decoded.explain(text);
    const line = this.buffer.lines.findIndex((each) => each.text.includes(character));
    throw this.#pointAt({
      line: line + 1,
      column: this.buffer.textAt(line).indexOf(character) + 1,
      message: `This file ${reason}. Remove or escape it.`,
    });
  }

  #pointAt({ line, column, message }: Problem): Error {
    if (line !== undefined) {
      this.goTo(line, column);
      this.problemLine = this.buffer.cursor.line;
    }
    return refusal(`Not saved. ${line === undefined ? '' : `Line ${line}: `}${message}`);
  }

  #load(file: FileSnapshot): void {
    this.#show(file.decoded?.text ?? '');
    this.#rebase(file);
    if (this.#unsaved) this.#lookForUnsaved();
  }

  #show(text: string): void {
    this.buffer.reset(text);
    this.problemLine = undefined;
    this.vim.moveTo(this.buffer.cursor);
  }

  #rebase(file: FileSnapshot): void {
    const uses = (end: string) => this.buffer.lines.some((line) => line.end === end);
    this.#lineEnds = uses('\r\n') ? (uses('\n') ? 'LF+CRLF' : 'CRLF') : 'LF';
    this.#base = file;
    this.#drift = undefined;
    this.buffer.endStep();
    this.savedRevision = this.buffer.revision;
  }
}
