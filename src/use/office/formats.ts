import { extname } from 'node:path';
import type { Editor } from './core/editor.ts';
import { officeError, unsupported } from './core/errors.ts';
import { createWorkbook } from './excel/model/tabs.ts';
import { Workbook } from './excel/workbook.ts';
import { Package } from './package/package.ts';
import { type Entry, readZip } from './package/zip.ts';
import { createPresentation } from './slides/markup.ts';
import { editPresentation } from './slides/presentation.ts';
import { editDocument } from './word/document.ts';
import { createDocument } from './word/markup.ts';

const plain = (name: string): string => `application/vnd.openxmlformats-officedocument.${name}.main+xml`;
const withMacros = (name: string): string => `application/vnd.ms-${name}.macroEnabled.main+xml`;

interface Kind {
  name: string;
  root: string;
  create(parts: Package, contentType: string): void;
  edit(parts: Package): Editor;
  /** The content type of the main part, by file extension. */
  types: Record<string, string>;
}

const KINDS: Kind[] = [
  {
    name: 'docx',
    root: 'document',
    create: createDocument,
    edit: editDocument,
    types: {
      docx: plain('wordprocessingml.document'),
      dotx: plain('wordprocessingml.template'),
      docm: withMacros('word.document'),
    },
  },
  {
    name: 'xlsx',
    root: 'workbook',
    create: createWorkbook,
    edit: (parts) => new Workbook(parts),
    types: {
      xlsx: plain('spreadsheetml.sheet'),
      xltx: plain('spreadsheetml.template'),
      xlsm: withMacros('excel.sheet'),
    },
  },
  {
    name: 'pptx',
    root: 'presentation',
    create: createPresentation,
    edit: editPresentation,
    types: {
      pptx: plain('presentationml.presentation'),
      potx: plain('presentationml.template'),
      pptm: withMacros('powerpoint.presentation'),
    },
  },
];

export const extensionOf = (path: string): string => extname(path).slice(1).toLowerCase();
export const isNative = (path: string): boolean => KINDS.some(({ types }) => Object.hasOwn(types, extensionOf(path)));
export const isCsv = (path: string): boolean => /^(csv|tsv)$/.test(extensionOf(path));
const otherFormat = () =>
  unsupported(
    'This is not a docx, xlsx or pptx file.',
    'office_create with `from` converts CSV, old and OpenDocument formats.',
  );

export function kindOf(parts: Package): Kind {
  const root = parts.main.endsWith('.bin') ? undefined : parts.xml(parts.main).local;
  const kind = KINDS.find((each) => each.root === root);
  if (!kind) throw otherFormat();
  return kind;
}

const isCompoundFile = (bytes: Buffer): boolean => bytes.toString('hex', 0, 4) === 'd0cf11e0';

export function refuseEncrypted(bytes: Buffer): void {
  const isEncrypted = isCompoundFile(bytes)
    ? bytes.includes('EncryptedPackage', 0, 'utf16le')
    : bytes.toString('hex', 0, 4) === '504b0304' && (bytes[6] ?? 0) & 1;
  if (isEncrypted)
    throw officeError(
      'document_encrypted',
      'The document is protected by a password.',
      'Save a copy without the password.',
    );
}

export function entriesOf(bytes: Buffer, path: string): Entry[] {
  refuseEncrypted(bytes);
  if (isCompoundFile(bytes) || !isNative(path)) throw otherFormat();
  return readZip(bytes);
}

export function blankEntries(path: string): Entry[] {
  const kind = KINDS.find(({ types }) => Object.hasOwn(types, extensionOf(path)));
  if (!kind) throw unsupported(`a3s cannot create ${path}.`, 'End its name in .docx, .xlsx or .pptx.');
  const parts = Package.empty();
  kind.create(parts, kind.types[extensionOf(path)] as string);
  return parts.entries();
}

/** Office refuses a file whose content type and extension disagree, so a copy takes the type of its new name. */
export function entriesFor(path: string, entries: Entry[]): Entry[] {
  const parts = new Package(entries);
  const { name, types } = kindOf(parts);
  if (!Object.hasOwn(types, extensionOf(path)))
    throw unsupported(`${path} cannot hold a ${name} document.`, `End its name in .${name}.`);
  const type = types[extensionOf(path)] as string;
  if (parts.related(parts.main, 'vbaProject').length > 0 && !type.includes('macroEnabled'))
    throw unsupported(`${path} cannot hold this document's macros.`, `End its name in .${name.slice(0, 3)}m.`);
  parts.setContentType(parts.main, type);
  return parts.entries();
}
