import type { Mode } from '../../runtime/index.ts';
import type { Flags } from '../flags.ts';

/** What the command keeps in the record of a background session, for `a3s attach`. */
export interface HostRecord {
  /** Where it was started, which is where its config is. */
  cwd: string;
  model: string;
  mode: Mode;
  flags: Partial<Flags>;
  /** As `exec --json` gives it. */
  data?: object;
}

export const PROGRESS_FILE = 'progress.log';

/** The flags that a session keeps as it moves between processes. A saved one knows its own model, effort and mode. */
export function lastingFlags(flags: Flags): Partial<Flags> {
  const { sandbox, verifier, offline, trust, debug, appendSystemPrompt, allowHost, addDir, allow, deny } = flags;
  const config = flags.config ?? (process.env.A3S_CONFIG_FILE || undefined);
  return { config, sandbox, verifier, offline, trust, debug, appendSystemPrompt, allowHost, addDir, allow, deny };
}
