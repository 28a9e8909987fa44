import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readSmallFile, tryListing } from '../../base/fs/files.ts';
import type { Home } from '../../base/home.ts';
import { objectOf } from '../../base/validate.ts';
import { stringsOf } from './json.ts';
import { codexGuardPaths } from './locations.ts';
import type { SettingsFile } from './settings.ts';
import type { Finding } from './types.ts';

/** Read elsewhere in this folder, or with nothing to honour. */
const KNOWN = new Set(
  `$schema permissions env hooks disableAllHooks allowManagedHooksOnly allowManagedPermissionRulesOnly enabledPlugins
  autoMemoryEnabled claudeMdExcludes disabledMcpjsonServers deniedMcpServers allowedMcpServers sandbox allowedHttpHookUrls
  apiKeyHelper`.split(/\s+/),
);

/** What a settings file asks for that a3s does not do. */
export function unhonouredIn({ path, json }: SettingsFile): Finding[] {
  const { defaultMode, additionalDirectories, disableBypassPermissionsMode, disableAutoMode } = objectOf(
    json.permissions,
  );
  const folders = stringsOf(additionalDirectories);
  const others = Object.keys(json).filter((key) => !KNOWN.has(key));
  const deniesByAddress = [json.deniedMcpServers ?? []].flat().some((entry) => !objectOf(entry).serverName);
  const notes: [unknown, Finding['status'], string][] = [
    [
      defaultMode && defaultMode !== 'default',
      defaultMode === 'plan' || defaultMode === 'dontAsk' ? 'guard' : 'ignored',
      `defaultMode ${defaultMode} picks no mode; use --mode`,
    ],
    [folders.length, 'ignored', `additionalDirectories opens no folder; use --add-dir for ${folders.join(', ')}`],
    [disableBypassPermissionsMode, 'guard', 'disableBypassPermissionsMode does not stop --sandbox off'],
    [disableAutoMode ?? json.disableAutoMode, 'guard', 'disableAutoMode does not stop --mode auto'],
    [json.allowedMcpServers, 'guard', 'allowedMcpServers does not limit the servers'],
    [json.allowedHttpHookUrls, 'guard', 'allowedHttpHookUrls does not limit the hooks'],
    [deniesByAddress, 'guard', 'deniedMcpServers holds only by serverName'],
    [json.sandbox, 'ignored', "of sandbox, only denyRead, denyWrite and deniedDomains hold; a3s's own is always on"],
    [
      json.apiKeyHelper,
      'ignored',
      'apiKeyHelper does not run; make it the api_key_command of a provider in config.acl',
    ],
    [others.length, 'ignored', `not used: ${others.join(', ')}`],
  ];
  return notes.flatMap(([applies, status, message]) => (applies ? { status, path, message } : []));
}

/** Codex's hooks, and those of its command rules that forbid or ask. */
export function codexGuards(workspace: string, home: Home): Finding[] {
  return codexGuardPaths(workspace, home).flatMap((path): Finding[] => {
    if (path.endsWith('.json'))
      return existsSync(path)
        ? [{ status: 'guard', path, message: "Codex's hooks do not run; copy them to config.acl" }]
        : [];
    const message = "Codex's command rules do not hold; write them as deny or ask rules in config.acl";
    return (tryListing(path) ?? [])
      .map(({ name }) => join(path, name))
      .filter((file) => /decision\s*=\s*["'](forbidden|prompt)/.test(readSmallFile(file) ?? ''))
      .map((file) => ({ status: 'guard', path: file, message }));
  });
}
