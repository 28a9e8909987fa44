import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { locate, type ToolContext } from '../../agent/tool.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { hasSecretName } from '../../permissions/secrets/names.ts';
import { formatOf } from '../../permissions/secrets/settings.ts';
import { readText } from '../../workspace/search/files.ts';
import { kbFolder } from './places.ts';
import { withoutSecrets } from './secret-text.ts';

const MAX_FILES = 300;
/** Most of a folder may be pictures, but one that holds this many is not what was meant. */
const MAX_LOOKED_AT = 3000;

export interface ImportPlan {
  /** `isMasked`: something that looks secret was taken out of `text`. */
  files: { source: string; text: string; isMasked: boolean }[];
  skipped: { source: string; reason: string }[];
}

export async function planImport(given: string, toolContext: ToolContext): Promise<ImportPlan> {
  const { path: start, name } = locate(given, toolContext);
  if (!ifExists(() => statSync(start))) throw new A3sError('INVALID_ARGUMENT', `There is no file or folder ${name}.`);
  const plan: ImportPlan = { files: [], skipped: [] };

  async function visit(path: string, kind: { isFile(): boolean; isDirectory(): boolean }): Promise<void> {
    const source = displayPath(toolContext.root, path);
    try {
      const reason = requestApproval(path, toolContext);
      if (reason) throw new Error(reason);
      if (kind.isDirectory()) {
        for (const entry of await readdir(path, { withFileTypes: true }))
          if (!isClutter(entry.name, entry.isDirectory())) await visit(join(path, entry.name), entry);
      } else if (kind.isFile()) {
        const text = await readText(path);
        if (!text.trim()) throw new Error('it is empty');
        plan.files.push({ source, text, isMasked: false });
      } else throw new Error('it is a link or a special file');
    } catch (error) {
      if (error instanceof A3sError) throw error;
      plan.skipped.push({ source, reason: (error as Error).message });
    }
    if (plan.files.length > MAX_FILES || plan.skipped.length > MAX_LOOKED_AT)
      throw new A3sError('LIMIT_REACHED', `${name} has more than ${MAX_FILES} files.`, 'Import a smaller folder.');
    await nextTurn();
  }

  await visit(start, statSync(start));
  for (const file of plan.files) {
    const text = withoutSecrets(file.text, toolContext.secrets);
    Object.assign(file, { text, isMasked: text !== file.text });
    await nextTurn();
  }
  return plan;
}

const isClutter = (name: string, isFolder: boolean): boolean =>
  isFolder ? name.startsWith('.') || name === 'node_modules' : name === '.git' || name === '.DS_Store';

/** A copy would outlive a grant, so no grant counts here. */
function requestApproval(path: string, { root, files }: ToolContext): string | undefined {
  if (contains(kbFolder(root), path)) return 'it is in the knowledge base already';
  const isRuledOut = (['deny', 'ask'] as const).some((kind) =>
    files.rules(kind, 'read').some((rule) => (rule.coversAll ? kind === 'deny' : files.matches(rule, path))),
  );
  if (isRuledOut) return 'a rule keeps it from the model';
  // Prose is imported with its secrets taken out.
  if (files.masks(path) && formatOf(path) === 'text' && !hasSecretName(path)) return undefined;
  return files.isSensitive(path) || files.withholds(path) ? 'it holds secrets' : undefined;
}
