import type { Secrets } from '../../config/secrets.ts';
import type { McpServerSettings } from './config.ts';

export interface Declaration {
  name: string;
  settings: McpServerSettings;
  /** What a relative `cwd` starts from, if not the workspace. */
  folder?: string;
  /** Only the subagent of this name sees the server. */
  agent?: string;
  /** Why it can never start. */
  problem?: string;
  isUntrusted?: boolean;
}

export const isLocal = ({ transport, command }: McpServerSettings): boolean =>
  transport ? transport === 'stdio' : command !== undefined;

/** It is sent a key of the user's choosing, and so has no login. */
export const hasOwnKey = ({ headers = {} }: McpServerSettings): boolean =>
  Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');

/** Why a server with these settings can never start. */
export function findSettingsProblem(settings: McpServerSettings, secrets: Secrets): string | undefined {
  const { command, url = '' } = settings;
  if (isLocal(settings) ? !command : !(/^https?:\/\//i.test(url) && URL.canParse(url)))
    return 'Give it a command, or a url that starts with http:// or https://.';
  const text = JSON.stringify(settings);
  return secrets.redact(text) === text
    ? undefined
    : 'Its settings hold a model key, which a3s never passes on. Give it a key of its own.';
}
