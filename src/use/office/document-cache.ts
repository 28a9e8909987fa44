import { realLocation } from '../../runtime/base/fs/paths.ts';
import { applyBatch, type Edited, literally, mergeTemplate } from './batch.ts';
import type { Item, Operation, Value } from './core/editor.ts';
import { invalid, notFound, officeError, unsupported } from './core/errors.ts';
import { workbookFromCsv } from './csv/read.ts';
import { csvOf } from './csv/write.ts';
import { recalculated } from './excel/recalculation.ts';
import { conflict, readDocument, revisionOf, writeDocument } from './files.ts';
import {
  blankEntries,
  entriesFor,
  entriesOf,
  extensionOf,
  isCsv,
  isNative,
  kindOf,
  refuseEncrypted,
} from './formats.ts';
import { PAGE_CHARACTERS, pageOf, problemsIn } from './inspect.ts';
import { Package } from './package/package.ts';
import { type Entry, readZip, unpack, writeZip } from './package/zip.ts';
import type { RecoveryCopies } from './recovery.ts';

export type Convert = (bytes: Buffer, from: string, to: string) => Promise<Buffer>;

interface Edit {
  recalculate?: boolean;
  operations?: Operation[];
  images?: string[];
}

interface Creation extends Edit {
  path: string;
  from?: string;
  sheet?: string;
}

interface Batch extends Edit {
  path: string;
  save?: boolean;
  revision?: string;
}

interface CachedDocument {
  /** Of the file, when it was last read or saved. */
  revision: string;
  unsaved?: Entry[];
}

/** The documents in use. Of a saved one only the revision is kept, so idle documents cost no memory. */
export class DocumentCache {
  readonly #cached = new Map<string, CachedDocument>();
  readonly #copies: RecoveryCopies;

  constructor(copies: RecoveryCopies) {
    this.#copies = copies;
  }

  list() {
    return {
      documents: [...this.#cached].map(([path, { revision, unsaved }]) => ({ path, revision, unsaved: !!unsaved })),
    };
  }

  open(path: string) {
    const { parts, revision } = this.#read(path);
    const kind = kindOf(parts);
    const macros = parts.related(parts.main, 'vbaProject').length > 0;
    return { revision, outline: { format: kind.name, ...kind.edit(parts).outline(), ...(macros && { macros }) } };
  }

  get(path: string, node = '/', offset = 0, text?: string) {
    const { parts, revision } = this.#read(path);
    const pattern = literally(text ?? '', 'i');
    const matches = ({ node: _, ...shown }: Item): boolean => holds(shown, pattern);
    const recoveryCopy = this.#copies.left(path).at(-1);
    return { revision, recoveryCopy, ...pageOf(kindOf(parts).edit(parts).read(node), offset, matches) };
  }

  rawXml(path: string, part?: string, offset = 0) {
    const { parts } = this.#read(path);
    if (!part) return { parts: parts.names };
    const name = part.replace(/^\//, '');
    if (!parts.has(name)) throw notFound(part, 'Leave out `part` to list the parts.');
    if (!/\.(xml|rels|vml)$/i.test(name)) throw invalid(`${part} is not XML.`);
    const text = parts.text(name);
    const end = offset + PAGE_CHARACTERS;
    return { xml: text.slice(offset, end).toWellFormed(), ...(end < text.length && { next: end }) };
  }

  validate(path: string) {
    const problems = problemsIn(this.#read(path).parts);
    return { valid: problems.length === 0, problems };
  }

  async create({ path, from, sheet, operations = [], images = [], recalculate }: Creation, convert: Convert) {
    const target = isCsv(path) ? `${path}.xlsx` : path;
    let source: Edited = { entries: blankEntries(target), notes: [] };
    if (from && (isCsv(from) || extensionOf(from) === 'txt'))
      source = await workbookFromCsv(readDocument(from), source.entries);
    else if (from && isNative(from)) source.entries = this.#current(from).entries;
    else if (from)
      source.entries = entriesOf(await convert(this.#bytes(from), extensionOf(from), extensionOf(target)), target);
    const original = isCsv(path) ? source.entries : entriesFor(path, source.entries);
    const batch = applyBatch(original, operations, images.map(readDocument));
    const { entries, notes } = recalculate ? await recalculatedBy(convert, batch.entries) : batch;
    return this.#export(path, entries, sheet, [...source.notes, ...notes]);
  }

  merge(template: string, path: string, values: Record<string, Value>) {
    const { entries, unused, notes } = mergeTemplate(entriesFor(path, this.#current(template).entries), values);
    return { ...this.#writeNew(path, entries), unused, ...withNotes(notes) };
  }

  async apply({ path, operations = [], images = [], save = true, recalculate, ...asked }: Batch, convert: Convert) {
    const expected = asked.revision ?? this.#cachedAt(path)?.revision;
    const waiting = this.#cachedAt(path)?.unsaved;
    const { revision, entries: original } = this.#current(path);
    if (expected && expected !== revision) throw conflict(path, expected, revision);
    const { replaced, ...batch } = applyBatch(original, operations, images.map(readDocument));
    const { entries, notes } = recalculate ? await recalculatedBy(convert, batch.entries) : batch;
    // Another call may have come while LibreOffice ran.
    if (this.#cachedAt(path)?.unsaved !== waiting) throw conflict(path, revision, this.#current(path).revision);
    const outcome = { replaced, ...withNotes(notes) };
    if (save) return { ...this.#write(path, entries, revision), saved: true, ...outcome };
    const recoveryCopy = this.#copies.keep(path, writeZip(entries));
    this.#cached.set(realLocation(path), { revision, unsaved: entries });
    return { path, revision, saved: false, recoveryCopy, ...outcome };
  }

  save(path: string, as?: string, sheet?: string) {
    const { entries, revision } = this.#current(path);
    if (sheet || (as && isCsv(as))) return this.#export(as ?? path, entries, sheet, []);
    if (!as || realLocation(as) === realLocation(path))
      return this.#cachedAt(path)?.unsaved ? this.#write(path, entries, revision) : { path, revision };
    const saved = this.#writeNew(as, entriesFor(as, entries));
    this.close(path, true);
    return saved;
  }

  close(path: string, discard = false) {
    if (!discard) this.#requireSaved(path);
    this.#copies.drop(path);
    return { closed: this.#cached.delete(realLocation(path)) };
  }

  async exportPdf(path: string, pdf: string, convert: Convert) {
    if (extensionOf(pdf) !== 'pdf') throw unsupported(`${pdf} is not the name of a PDF.`, 'End it in .pdf.');
    writeDocument(pdf, await convert(this.#bytes(path), extensionOf(path), 'pdf'), undefined);
    return { pdf };
  }

  #cachedAt(path: string): CachedDocument | undefined {
    return this.#cached.get(realLocation(path));
  }

  #requireSaved(path: string): void {
    if (this.#cachedAt(path)?.unsaved)
      throw officeError(
        'unsaved_changes',
        `${path} has unsaved edits.`,
        'Call office_save, or office_close with `discard`.',
      );
  }

  #current(path: string): { revision: string; entries: Entry[] } {
    const cached = this.#cachedAt(path);
    if (cached?.unsaved) return { revision: cached.revision, entries: cached.unsaved };
    const bytes = readDocument(path);
    return { revision: revisionOf(bytes), entries: entriesOf(bytes, path) };
  }

  /** Notes the revision, since the next edit will rely on what is read now. */
  #read(path: string): { revision: string; parts: Package } {
    const { revision, entries } = this.#current(path);
    const parts = new Package(entries);
    this.#cached.set(realLocation(path), { ...this.#cachedAt(path), revision });
    return { revision, parts };
  }

  #bytes(path: string): Buffer {
    const unsaved = this.#cachedAt(path)?.unsaved;
    return checked(unsaved ? writeZip(unsaved) : readDocument(path), path);
  }

  /** Writes a new document, or one sheet as a CSV file. */
  #export(path: string, entries: Entry[], sheet: string | undefined, notes: string[]) {
    if (!isCsv(path) && sheet)
      throw invalid('`sheet` chooses what a CSV file holds.', 'Leave it out, or name a new .csv file.');
    if (!isCsv(path)) return { ...this.#writeNew(path, entries), ...withNotes(notes) };
    const csv = csvOf(entries, extensionOf(path) === 'csv' ? ',' : '\t', sheet);
    return { path, revision: writeDocument(path, csv.bytes, undefined), ...withNotes([...notes, ...csv.notes]) };
  }

  #writeNew(path: string, entries: Entry[]) {
    this.#requireSaved(path);
    return this.#write(path, entries, undefined);
  }

  #write(path: string, entries: Entry[], before: string | undefined): { path: string; revision: string } {
    const revision = writeDocument(path, writeZip(entries), before);
    this.#copies.drop(path);
    this.#cached.set(realLocation(path), { revision });
    return { path, revision };
  }
}

const withNotes = (notes: string[]): { notes?: string[] } => (notes.length > 0 ? { notes } : {});

const recalculatedBy = (convert: Convert, entries: Entry[]): Promise<Edited> =>
  recalculated(entries, (bytes) => convert(checked(bytes, 'a.xlsx'), 'xlsx', 'xlsx'));

/** Whether a text or number anywhere in `shown` matches. */
const holds = (shown: unknown, pattern: RegExp): boolean =>
  shown && typeof shown === 'object'
    ? Object.values(shown).some((each) => holds(each, pattern))
    : pattern.test(String(shown ?? ''));

/** LibreOffice is given no zip that has not proved to be whole and within the limits. */
function checked(bytes: Buffer, path: string): Buffer {
  refuseEncrypted(bytes);
  if (isNative(path) || bytes.toString('latin1', 0, 2) === 'PK') for (const entry of readZip(bytes)) unpack(entry);
  return bytes;
}
