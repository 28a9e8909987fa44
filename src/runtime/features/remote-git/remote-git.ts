import type { Extension } from '../../agent/extension.ts';
import type { Tool } from '../../agent/tool.ts';
import type { Config } from '../../config/load.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { RemoteGitOptions } from './options.ts';
import { remoteGitTool } from './tool.ts';

/** Gives a workspace that has no shell a `git` tool, which a server answers. */
export function remoteGit(session: { config: Config; secrets: Secrets }, options?: RemoteGitOptions): Extension {
  if (!options) return {};
  const { config, secrets } = session;
  secrets.learn([options.bearerToken]);
  let connecting: ReturnType<typeof connect> | undefined;
  const connect = async () => new (await import('./repository.ts')).RemoteRepository(options, config);
  const tools: Tool[] = [remoteGitTool(() => (connecting ??= connect()))];
  return { tools: () => tools };
}
