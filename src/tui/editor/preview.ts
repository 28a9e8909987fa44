import { statSync } from 'node:fs';
import { A3sError } from '../../runtime/index.ts';
import { Document, type EditorContext } from './document.ts';
import { nameOf } from './file-document.ts';
import { readText, sizeOf, stampOf } from './files/disk.ts';

const MAX_LINES = 400;
/** Moving through the tree must not wait for a large file. */
const MAX_BYTES = 2 << 20;

/** The start of the file that is selected in the tree, or why it is not shown. */
export interface Preview {
  path: string;
  stamp: string;
  name: string;
  facts: string[];
  document?: Document;
  remark?: string;
}

export async function previewOf(context: EditorContext, path: string): Promise<Preview> {
  const preview = { path, stamp: stampOf(path), name: nameOf(context, path), facts: ['preview'] };
  try {
    const size = preview.stamp ? statSync(path).size : 0;
    preview.facts.push(sizeOf(size));
    if (size > MAX_BYTES) return { ...preview, remark: 'This file is too large to preview.' };
    const text = (await readText(path, preview.name)).decoded?.text ?? '';
    const start = text.split('\n', MAX_LINES).join('\n');
    const isCut = start.length + 1 < text.length;
    if (isCut) preview.facts[0] = `first ${MAX_LINES} lines`;
    return { ...preview, document: new Document(context, preview.name, isCut ? `${start}\n` : text) };
  } catch (error) {
    return { ...preview, remark: A3sError.from(error).message };
  }
}
