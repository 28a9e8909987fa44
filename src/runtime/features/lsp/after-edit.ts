import type { ToolContext } from '../../agent/tool.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import { displayPath, isDirect } from '../../base/fs/paths.ts';
import type { Change } from '../../workspace/edit/change.ts';
import { describeDiagnostic } from './servers.ts';

const MAX_NEIGHBOURS = 4;

/** A change can break the files that use it, so those that the model has lately seen are looked at too. */
export async function introducedErrors(
  { before, text }: Change,
  toolContext: ToolContext,
  signal: AbortSignal,
): Promise<string[]> {
  const { languages, root } = toolContext;
  const kind = languages.kindFor(before.path);
  if (text === undefined || !kind || toolContext.workspace.unsupported.shell) return [];
  const neighbours = new Map<string, string>();
  for (const path of [...toolContext.seen().keys()]
    .filter((each) => each !== before.path && languages.kindFor(each) === kind)
    .slice(-MAX_NEIGHBOURS)) {
    const content = isDirect(path) && !toolContext.files.withholds(path) ? readSmallFile(path) : undefined;
    if (content !== undefined) neighbours.set(path, content);
  }
  const errors = await languages.introducedErrors(before.path, before.decoded?.text, text, neighbours, signal);
  return errors.map(([path, error]) => describeDiagnostic(displayPath(root, path), error));
}
