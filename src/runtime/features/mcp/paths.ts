import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { locate, type ToolContext } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import { swallow } from '../../base/logger.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { holds, snapshot } from '../../workspace/edit/change.ts';
import type { ListedTool } from './catalogue.ts';
import { PATHS_KEY } from './meta.ts';

/** The server is sent the real paths that were checked, so that no symlink leads it elsewhere. */
export function locateArguments({ _meta }: ListedTool, args: Record<string, unknown>, toolContext: ToolContext) {
  const located = { ...args };
  const files: Record<'read' | 'write' | 'upload', string[]> = { read: [], write: [], upload: [] };
  for (const [name, use] of Object.entries(_meta?.[PATHS_KEY] ?? {})) {
    const real = (given: unknown) => {
      if (typeof given !== 'string' || !given) throw new A3sError('INVALID_ARGUMENT', `${name} must be a path.`);
      const { localPaths } = toolContext.workspace.unsupported;
      if (localPaths) throw new A3sError('TOOL_FAILED', `${name} is a local path, and ${localPaths.message}.`);
      const { path } = locate(given, toolContext);
      files[use === 'read' || use === 'upload' ? 'read' : 'write'].push(path);
      if (use === 'upload') files.upload.push(path);
      return path;
    };
    const value = args[name];
    if (value === undefined || value === '') delete located[name];
    else located[name] = Array.isArray(value) ? value.map(real) : real(value);
  }
  return { located, files };
}

/** The scan of the workspace around a call misses large and ignored files, and those outside it. This does not. */
export async function checkpointed(
  paths: string[],
  { root, checkpoints }: ToolContext,
  call: () => Promise<ToolResult>,
): Promise<ToolResult> {
  const takeSnapshot = (path: string) => snapshot(path, displayPath(root, path));
  // A new folder is left to that scan, which records it in order with its files.
  const files = [...new Set(paths)].filter((path) => existsSync(dirname(path)) && !statOrNothing(path)?.isDirectory());
  const earlier = await Promise.all(files.map(takeSnapshot));
  try {
    return await call();
  } finally {
    for (const before of earlier.filter(({ path, bytes }) => !holds(path, bytes))) {
      // The call has happened, so its result matters more than a failure to record it.
      await takeSnapshot(before.path)
        .then(({ bytes, stats }) => checkpoints.edit([{ before, after: bytes, mode: stats?.mode }], () => {}))
        .catch(swallow('checkpoint a file that an MCP tool wrote'));
    }
  }
}
