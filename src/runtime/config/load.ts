import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { A3sError, ifExists } from '../errors.ts';
import { type Environment, type Home, locateHome } from '../home.ts';
import { TrustStore } from '../policy/trust.ts';
import { decodeText } from '../workspace/encoding.ts';
import { ancestors } from '../workspace/paths.ts';
import { AclError, parseAcl, positionOf } from './acl.ts';
import { LIMIT_KEYS, readSettings, type Settings } from './schema.ts';

const MAX_BYTES = 1024 * 1024;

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
  /** A project file of which only the harmless part is in `settings`, until the user trusts it. */
  untrusted?: ConfigFile;
}

export interface DiscoveryOptions {
  cwd: string;
  env: Environment;
  /** A file that stands alone, as `A3S_CONFIG_FILE` does. */
  file?: string;
  /** Obey the project's file without a record of trust. */
  trust?: boolean;
}

/** Where configuration is looked for. `own` is the user's file or the one they named; it need not exist. */
export function locateConfig({ cwd, env, file }: DiscoveryOptions): { own: string; named: boolean; project?: string } {
  const named = file ?? env.A3S_CONFIG_FILE;
  if (named) return { own: resolve(cwd, named), named: true };
  const own = join(locateHome(env).a3s, 'config.acl');
  const real = (path: string) => ifExists(() => realpathSync.native(path));
  const nearest = ancestors(cwd)
    .map((folder) => join(folder, '.a3s', 'config.acl'))
    .find(real);
  return { own, named: false, project: nearest && real(nearest) !== real(own) ? nearest : undefined };
}

export async function discoverConfig(options: DiscoveryOptions): Promise<Config> {
  const { env } = options;
  const { own, named, project } = locateConfig(options);
  const base = await readConfigFile(own, env);
  if (named && !base) {
    throw new A3sError('CONFIG_INVALID', `There is no config file at ${own}.`, 'Check --config and A3S_CONFIG_FILE.');
  }
  const config = configOf(base, env);
  const file = project && (await readConfigFile(project, env));
  if (!file) return config;

  const obeyed = options.trust || !needsTrust(file) || new TrustStore(config.home).has(file.path, file.text);
  return {
    ...config,
    files: [...config.files, file],
    settings: layer(config.settings, obeyed ? file.settings : harmlessPart(file.settings)),
    untrusted: obeyed ? undefined : file,
  };
}

export function configOf(file: ConfigFile | undefined, env: Environment): Config {
  return { env, home: locateHome(env), settings: file?.settings ?? {}, files: file ? [file] : [] };
}

export function parseConfig(path: string, text: string, env: Environment): ConfigFile {
  const variables = new Map<string, string>();
  try {
    return { path, text, variables, settings: readSettings(parseAcl(text), '', { env, variables }) ?? {} };
  } catch (error) {
    if (!(error instanceof AclError)) throw error;
    const { line, column } = positionOf(text, error.at);
    throw new A3sError('CONFIG_INVALID', `${path}:${line}:${column}: ${error.message}`, error.suggestion);
  }
}

async function readConfigFile(path: string, env: Environment): Promise<ConfigFile | undefined> {
  const stats = ifExists(() => statSync(path));
  if (!stats) return undefined;
  const decoded = stats.isFile() && stats.size <= MAX_BYTES && (await decodeText(readFileSync(path)));
  if (decoded) return parseConfig(path, decoded.text, env);
  throw new A3sError('CONFIG_INVALID', `${path} is not a text file of at most 1 MiB.`, 'Replace it with an ACL file.');
}

/** What a repository may set unasked: it runs nothing, grants nothing and redirects nothing. */
function harmlessPart(settings: Settings): Settings {
  const limits = LIMIT_KEYS.filter((key) => key in settings).map((key) => [key, settings[key]]);
  return { ...Object.fromEntries(limits), permissions: { ...settings.permissions, allow: [] } };
}

function needsTrust({ settings }: ConfigFile): boolean {
  const harmless = harmlessPart(settings);
  return Boolean(settings.permissions?.allow?.length) || Object.keys(settings).some((key) => !(key in harmless));
}

/** A provider is replaced whole, so that it inherits no key. Rules add up, so that a deny cannot be lifted. */
function layer(base: Settings, over: Settings): Settings {
  const rules = (kind: 'deny' | 'ask' | 'allow') => [base, over].flatMap((each) => each.permissions?.[kind] ?? []);
  return {
    ...base,
    ...over,
    providers: { ...base.providers, ...over.providers },
    sandbox: { ...base.sandbox, ...over.sandbox },
    permissions: { deny: rules('deny'), ask: rules('ask'), allow: rules('allow') },
  };
}
