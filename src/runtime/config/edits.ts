import { realLocation } from '../base/fs/paths.ts';
import type { Environment } from '../base/home.ts';
import type { Integer } from '../base/integer.ts';
import { text as checkText } from '../base/validate.ts';
import { DocumentError } from './document.ts';
import { type Config, checkTrust, parseConfig } from './load.ts';
import { type ConfigSection, sectionsOf } from './section.ts';
import { TrustStore } from './trust.ts';
import { requestedCapabilities } from './untrusted.ts';

/** For a host in which the user edits a config file. */

export interface ConfigEdit {
  path: string;
  /** Absent if there was no file. */
  before: string | undefined;
  after: string;
}

export interface ConfigProblem {
  line?: Integer;
  column?: Integer;
  message: string;
}

export function checkConfig(
  sections: ConfigSection[],
  path: string,
  text: string,
  env: Environment,
): ConfigProblem | undefined {
  checkText(text, 'The config');
  try {
    parseConfig(sections, path, text, env);
    return undefined;
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    const { position, reason, suggestion } = error;
    return { ...position, message: suggestion ? `${reason}. ${suggestion}` : reason };
  }
}

/** What the user typed needs no trust, but saving a file does not vouch for what it held before. */
export function carryTrust(
  config: Config,
  project: string,
  { path, before = '', after }: ConfigEdit,
  workspace = process.cwd(),
): void {
  if (realLocation(path) !== realLocation(project)) return;
  const { home, env } = config;
  const sections = sectionsOf(config);
  const trust = new TrustStore(home);
  const file = checkConfig(sections, path, before, env) ? undefined : parseConfig(sections, project, before, env);
  const wasObeyed = file
    ? requestedCapabilities(sections, file).length === 0 || checkTrust(config, file, workspace).isTrusted
    : trust.has(project, before);
  if (wasObeyed) trust.add(project, after);
}
