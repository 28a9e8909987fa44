import { escapeRegExp } from '../../runtime/base/strings.ts';
import { UseError } from '../errors.ts';
import type { Editor, Operation, Value } from './core/editor.ts';
import { invalid, officeError } from './core/errors.ts';
import { kindOf } from './formats.ts';
import { Package } from './package/package.ts';
import type { Entry } from './package/zip.ts';

export const literally = (text: string, flags: string): RegExp => new RegExp(escapeRegExp(text), flags);

export interface Edited {
  entries: Entry[];
  notes: string[];
}

/** Edits a working copy. If `edit` throws, the copy is dropped, and `entries` are as they were. */
function transact(entries: Entry[], edit: (editor: Editor, format: string) => void): Edited {
  const parts = new Package(entries);
  const kind = kindOf(parts);
  const editor = kind.edit(parts);
  edit(editor, kind.name);
  editor.finish?.();
  return { entries: parts.entries(), notes: editor.notes?.() ?? [] };
}

export function applyBatch(
  original: Entry[],
  operations: Operation[],
  images: Buffer[] = [],
): Edited & { replaced: number } {
  let replaced = 0;
  function apply(editor: Editor, format: string, operation: Operation): void {
    if (operation.op !== 'replace') {
      const run = editor.operations[operation.op] as ((operation: Operation, images: Buffer[]) => void) | undefined;
      if (!run) throw invalid(`A ${format} file takes only replace, ${Object.keys(editor.operations).join(', ')}.`);
      return run(operation, images);
    }
    const { node = '/', find } = operation;
    const before = replaced;
    const valueFor = (): string => {
      replaced++;
      return operation.with;
    };
    editor.substitute(node, { pattern: literally(find, 'g'), valueFor });
    if (replaced === before)
      throw officeError(
        'node_not_found',
        `${JSON.stringify(find)} is not in ${node}.`,
        'office_query finds text in any letter case.',
      );
  }
  const edited = transact(original, (editor, format) => {
    for (const [index, operation] of operations.entries())
      try {
        apply(editor, format, operation);
      } catch (error) {
        if (!(error instanceof UseError)) throw error;
        const message = `Operation ${index + 1} (${operation.op}) failed, so none was applied. ${error.message}`;
        throw new UseError(error.code as `use.${string}`, message, error.suggestion, { operation: index + 1 });
      }
  });
  return { ...edited, replaced };
}

/** Fills each `{{name}}` in one pass, so a value that looks like a placeholder stays as it is. */
export function mergeTemplate(template: Entry[], values: Record<string, Value>): Edited & { unused: string[] } {
  const unused = new Set(Object.keys(values));
  const missing = new Set<string>();
  const edited = transact(template, (editor) =>
    editor.substitute('/', {
      pattern: /\{\{([^{}]+)\}\}/g,
      isPlaceholder: true,
      valueFor(match) {
        const name = String(match[1]).trim();
        unused.delete(name);
        if (Object.hasOwn(values, name)) return values[name];
        missing.add(name);
        return undefined;
      },
    }),
  );
  if (missing.size > 0)
    throw invalid(`The template needs values for: ${[...missing].join(', ')}.`, 'Give null to leave one empty.');
  return { ...edited, unused: [...unused] };
}
