import { dirname, join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { tryListing } from '../../base/fs/files.ts';
import { readDocument } from '../../config/document.ts';
import type { Config } from '../../config/load.ts';
import { commandsIn, projectScripts } from '../../config/scripts.ts';
import { TrustStore } from '../../config/trust.ts';
import { type Json, parseObject } from './json.ts';
import { managedFolder, type SettingsLocation, settingsLocations } from './locations.ts';
import { REPAIR } from './rules.ts';

export interface SettingsFile extends SettingsLocation {
  text: string;
  json: Json;
  /** Otherwise only what restricts counts. */
  isTrusted: boolean;
  /** Names the scripts that have changed since it was trusted. */
  wishes?: string[];
}

/** Claude Code's settings files, the weakest first. */
export async function readSettings(workspace: string, config: Config): Promise<SettingsFile[]> {
  const dropIns = join(managedFolder(config.env), 'managed-settings.d');
  const managed = (tryListing(dropIns) ?? [])
    .flatMap(({ name }) => (/^[^.].*\.json$/.test(name) ? join(dropIns, name) : []))
    .sort()
    .map((path): SettingsLocation => ({ path, scope: 'managed', base: '.' }));
  const files: SettingsFile[] = [];
  for (const location of [...settingsLocations(workspace, config), ...managed]) {
    const { path, scope } = location;
    const text = await readDocument(path);
    if (text === undefined) continue;
    try {
      const json = parseObject(text);
      const scripts = () => projectScripts(commandsIn(json.hooks), dirname(dirname(path)), workspace, config.home);
      const needsTrust = scope === 'project' && !config.trustsAll;
      const trust = needsTrust ? new TrustStore(config.home).check(path, text, scripts) : { isTrusted: true };
      files.push({ ...location, text, json, ...trust });
    } catch (error) {
      throw new A3sError('CONFIG_INVALID', `${path}: ${(error as Error).message}`, REPAIR);
    }
  }
  return files;
}
