import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { A3sError, ifExists } from '../base/errors.ts';
import { ancestors } from '../base/fs/paths.ts';
import { type Environment, type Home, isOn, locateHome } from '../base/home.ts';
import { anyObject, is, isObject, text } from '../base/validate.ts';
import { parseDocument, readDocument } from './document.ts';
import { readGrantsFile } from './grants-file.ts';
import { type PermissionFlags, withPermissionFlags } from './permission-flags.ts';
import { block } from './readers.ts';
import type { Settings } from './schema.ts';
import { projectScripts } from './scripts.ts';
import { type ConfigSection, SECTIONS, sectionsOf, toolsIn } from './section.ts';
import { TrustStore } from './trust.ts';
import { harmlessPart, requestedCapabilities, type UntrustedFile } from './untrusted.ts';

export interface ConfigFile {
  path: string;
  text: string;
  settings: Settings;
  /** The variable that each `env()` key reads, by the key's path. */
  variables: Map<string, string>;
}

export interface Config {
  env: Environment;
  home: Home;
  settings: Settings;
  /** Every file that was read, the weakest first. */
  files: ConfigFile[];
  /** What the project brings that waits for trust. Of its config, only the harmless part is in `settings`. */
  untrusted: UntrustedFile[];
  /** The project is obeyed for this run without a record of trust. */
  trustsAll: boolean;
  /** No web request is made. Models are still called. */
  offline: boolean;
  /** Another agent's hooks, allow rules, variables and servers count. Its deny and ask rules always do. */
  adoptsSetups?: boolean;
  /** Allow rules for commands and edits, which hold only while the sandbox is on. */
  allowedInSandbox?: string[];
  /** The guards that were found and do not hold. A client says them at every start. */
  warnings?: string[];
  [SECTIONS]?: ConfigSection[];
}

export interface DiscoveryOptions {
  cwd: string;
  env: Environment;
  /** A file that stands alone, as `A3S_CONFIG_FILE` does. */
  file?: string;
  /** Obey the project's file without a record of trust. */
  trust?: boolean;
  /** As `A3S_OFFLINE=1`. */
  offline?: boolean;
  /** Take Claude Code's hooks, allow rules, variables and MCP servers, as the command does. */
  adoptSetups?: boolean;
  /** What the command line adds. */
  flags?: PermissionFlags;
}

export const isConfig = (value: unknown): value is Config =>
  isObject(value) && isObject(value.settings) && Array.isArray(value.files);

export const requireConfig = (value: unknown): void =>
  is('agent.config, or what discoverConfig gave', isConfig)(value, 'The config');

export const userConfigPath = (env: Environment): string => join(locateHome(env).a3s, 'config.acl');

/** Where configuration is looked for. `own` is the user's file or the one they named; it need not exist. */
export function locateConfig({ cwd, env, file }: DiscoveryOptions): { own: string; named: boolean; project?: string } {
  const named = file ?? env.A3S_CONFIG_FILE;
  if (named) return { own: resolve(cwd, named), named: true };
  const own = userConfigPath(env);
  const real = (path: string) => ifExists(() => realpathSync.native(path));
  const nearest = ancestors(cwd)
    .map((folder) => join(folder, '.a3s', 'config.acl'))
    .find(real);
  return { own, named: false, project: nearest && real(nearest) !== real(own) ? nearest : undefined };
}

export async function discoverConfig(sections: ConfigSection[], options: DiscoveryOptions): Promise<Config> {
  text(options?.cwd, 'options.cwd');
  anyObject(options.env, 'options.env');
  const { env } = options;
  const { own, named, project } = locateConfig(options);
  const base = await readConfigFile(sections, own, env);
  if (named && !base) {
    throw new A3sError('CONFIG_INVALID', `There is no config file at ${own}.`, 'Check --config and A3S_CONFIG_FILE.');
  }
  const config: Config = { ...configOf(sections, base, env), trustsAll: options.trust ?? false };
  if (options.offline) config.offline = true;
  if (options.adoptSetups) config.adoptsSetups = true;
  const file = project && (await readConfigFile(sections, project, env));
  if (file) {
    const wishes = requestedCapabilities(sections, file);
    const trust = wishes.length > 0 && checkTrust(config, file, options.cwd);
    const obeyed = trust && (config.trustsAll || trust.isTrusted);
    config.files.push(file);
    config.settings = layer(sections, config.settings, obeyed ? file.settings : harmlessPart(file.settings));
    if (trust && !obeyed)
      config.untrusted.push({ path: file.path, text: file.text, wishes: [...trust.wishes, ...wishes] });
  }

  const saved = await readGrantsFile(options.cwd, config);
  if (saved && !saved.trusted)
    config.untrusted.push({
      path: saved.path,
      text: saved.text,
      wishes: [`run without asking: ${saved.grants.join(', ')}`],
    });
  for (const section of sections) config.untrusted.push(...((await section.discover?.(options.cwd, config)) ?? []));
  if (options.flags) config.settings = withPermissionFlags(config, options.flags);
  return config;
}

export const checkTrust = (config: Config, { path, text, settings }: ConfigFile, workspace: string) =>
  new TrustStore(config.home).check(path, text, () => {
    const commands = sectionsOf(config).flatMap((section) => section.commands?.(settings) ?? []);
    return projectScripts(commands, dirname(dirname(path)), workspace, config.home);
  });

export function configOf(sections: ConfigSection[], file: ConfigFile | undefined, env: Environment): Config {
  return {
    env,
    home: locateHome(env),
    settings: file?.settings ?? {},
    files: file ? [file] : [],
    untrusted: [],
    trustsAll: false,
    offline: isOn(env.A3S_OFFLINE),
    [SECTIONS]: sections,
  };
}

export function parseConfig(sections: ConfigSection[], path: string, text: string, env: Environment): ConfigFile {
  const variables = new Map<string, string>();
  const readSettings = block(Object.assign({}, ...sections.map(({ keys }) => keys)));
  return {
    path,
    text,
    variables,
    settings: parseDocument(path, text, readSettings, { env, variables, tools: toolsIn(sections) }) ?? {},
  };
}

async function readConfigFile(
  sections: ConfigSection[],
  path: string,
  env: Environment,
): Promise<ConfigFile | undefined> {
  const text = await readDocument(path);
  return text === undefined ? undefined : parseConfig(sections, path, text, env);
}

const layer = (sections: ConfigSection[], base: Settings, over: Settings): Settings =>
  Object.assign({}, base, over, ...sections.map((section) => section.merge?.(base, over)));
