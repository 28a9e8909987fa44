import { A3sError } from '../base/errors.ts';
import { realLocation, statOrNothing } from '../base/fs/paths.ts';
import { expandPath, type Home } from '../base/home.ts';
import type { Config } from './load.ts';
import { HOST_PATTERN, readRules } from './rule-syntax.ts';
import type { Settings } from './schema.ts';
import { toolsOf } from './section.ts';

/** The values of `--allow-host`, `--add-dir`, `--allow` and `--deny`. */
export interface PermissionFlags {
  allowHost?: string[];
  addDir?: string[];
  allow?: string[];
  deny?: string[];
}

/** The settings, with what the flags add. A flag takes nothing away. */
export function withPermissionFlags(config: Config, flags: PermissionFlags): Settings {
  const { settings, home, files } = config;
  const tools = toolsOf(config);
  // No program adds tools to the command line's sessions, so there every name in a guard can be checked.
  for (const file of files) {
    const { deny = [], ask = [] } = file.settings.permissions ?? {};
    readRules([...deny, ...ask], tools, { name: file.path, code: 'CONFIG_INVALID', check: {} });
  }
  const { sandbox, permissions } = settings;
  const { allowHost = [], addDir = [], allow = [], deny = [] } = flags;
  const added = { ...settings };
  if (allowHost.length + addDir.length > 0)
    added.sandbox = {
      ...sandbox,
      allowHosts: [...(sandbox?.allowHosts ?? []), ...allowHost.flatMap((each) => each.split(',')).map(checkedHost)],
      writable: [...(sandbox?.writable ?? []), ...addDir.map((path) => checkedFolder(path, home))],
    };
  if (allow.length + deny.length > 0)
    added.permissions = {
      ...permissions,
      allow: [...(permissions?.allow ?? []), ...readRules(allow, tools, { name: '--allow', check: { mayOpen: true } })],
      deny: [...(permissions?.deny ?? []), ...readRules(deny, tools, { name: '--deny', check: {} })],
    };
  return added;
}

function checkedHost(given: string): string {
  const host = given.trim().toLowerCase();
  const port = Number(/:(\d+)$/.exec(host)?.[1] ?? 1);
  if (HOST_PATTERN.test(host) && port >= 1 && port <= 65535) return host;
  const meant = host.includes('://') && URL.canParse(host) && new URL(host).host;
  throw new A3sError(
    'INVALID_ARGUMENT',
    `--allow-host: ${JSON.stringify(given)} is not a host.`,
    meant ? `Pass --allow-host ${meant}.` : "Write it as example.com, '*.example.com' or localhost:5432.",
  );
}

function checkedFolder(given: string, home: Home): string {
  const path = given.trim() && realLocation(expandPath(given, process.cwd(), home));
  if (path && statOrNothing(path)?.isDirectory()) return path;
  throw new A3sError(
    'INVALID_ARGUMENT',
    `--add-dir: ${path || '""'} is not a folder.`,
    'Check the path, or create the folder first.',
  );
}
