import { basename, dirname, join } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import type { Environment } from '../../base/home.ts';
import { type Endpoint, endpointOfUrl } from '../../base/net/hosts.ts';

/** Where package managers download from. A wrong guess here costs a question, never safety. */

interface Manager {
  programs: RegExp;
  /** The option, variables and setting that replace the usual registry, and the setting that adds one. */
  option?: RegExp;
  variables: string[];
  setting: RegExp;
  extra?: RegExp;
  /** Looked for in the command's folder and those above it. */
  projectFiles?: string[];
  /** `~` is the home, and `$NAME` a variable. */
  userFiles: string[];
  usual: string;
}

const NPM: Manager = {
  programs: /^(npm|npx|pnpm|pnpx|bun|bunx|corepack)$/,
  option: /^--registry$/,
  variables: ['npm_config_registry', 'NPM_CONFIG_REGISTRY'],
  setting: /^\s*(?:registry|npmRegistryServer)\s*[=: ]\s*["']?([^\s"']+)/m,
  extra: /^\s*@[\w.-]+:registry\s*=\s*["']?([^\s"']+)/gm,
  projectFiles: ['.npmrc'],
  userFiles: [
    '$NPM_CONFIG_USERCONFIG',
    '~/.npmrc',
    '$NPM_CONFIG_GLOBALCONFIG',
    join(process.execPath, '../../etc/npmrc'),
  ],
  usual: 'registry.npmjs.org',
};

const MANAGERS: Manager[] = [
  NPM,
  {
    ...NPM,
    programs: /^yarn$/,
    variables: ['YARN_NPM_REGISTRY_SERVER', 'YARN_REGISTRY', ...NPM.variables],
    projectFiles: ['.yarnrc.yml', '.yarnrc', '.npmrc'],
    userFiles: ['~/.yarnrc.yml', '~/.yarnrc', ...NPM.userFiles],
    usual: 'registry.yarnpkg.com',
  },
  {
    programs: /^(pip[\d.]*|pipx)$/,
    option: /^(-i|--index-url)$/,
    variables: ['PIP_INDEX_URL'],
    setting: /^\s*index[-_]url\s*[=:]\s*(\S+)/m,
    extra: /^\s*extra[-_]index[-_]url\s*[=:]\s*(\S+)/gm,
    userFiles: ['$PIP_CONFIG_FILE', '~/.config/pip/pip.conf', '~/.pip/pip.conf', '/etc/pip.conf'],
    usual: 'pypi.org',
  },
  {
    programs: /^(uvx?|poetry)$/,
    option: /^(-i|--index-url|--default-index)$/,
    variables: ['UV_DEFAULT_INDEX', 'UV_INDEX_URL'],
    setting:
      /^\s*(?:index-url|\[\[(?:tool\.uv\.index|index|tool\.poetry\.source)\]\][^[]{0,200}?\burl)\s*=\s*["']([^"']+)/m,
    projectFiles: ['uv.toml', 'pyproject.toml'],
    userFiles: ['$UV_CONFIG_FILE', '~/.config/uv/uv.toml', '/etc/uv/uv.toml'],
    usual: 'pypi.org',
  },
  {
    programs: /^cargo$/,
    variables: [],
    setting: /^\s*registry\s*=\s*["']([^"']+:\/\/[^"']+)/m,
    extra: /^\s*index\s*=\s*["']([^"']+)/gm,
    projectFiles: ['.cargo/config.toml'],
    userFiles: ['$CARGO_HOME/config.toml', '~/.cargo/config.toml', '~/.cargo/config'],
    usual: 'index.crates.io',
  },
  {
    programs: /^go$/,
    variables: ['GOPROXY'],
    setting: /^GOPROXY=(\S+)/m,
    userFiles: ['~/.config/go/env', '~/Library/Application Support/go/env'],
    usual: 'proxy.golang.org',
  },
  {
    programs: /^mvnw?$/,
    variables: [],
    setting: /<mirror>.{0,500}?<url>\s*([^<\s]+)/s,
    userFiles: ['~/.m2/settings.xml'],
    usual: 'repo.maven.apache.org',
  },
  {
    programs: /^(gem|bundle)$/,
    option: /^--source$/,
    variables: [],
    setting: /^source\s+["']([^"']+)/m,
    projectFiles: ['Gemfile'],
    userFiles: [],
    usual: 'rubygems.org',
  },
];

/** The public registries that keep their files, or their checksums, on other hosts. */
const DOWNLOAD_HOSTS = new Map([
  ['pypi.org', ['files.pythonhosted.org']],
  ['index.crates.io', ['static.crates.io']],
  ['proxy.golang.org', ['sum.golang.org']],
  ['registry.yarnpkg.com', ['registry.npmjs.org']],
  ['rubygems.org', ['index.rubygems.org']],
  ['plugins.gradle.org', ['plugins-artifacts.gradle.org']],
]);

export const withDownloadHosts = (endpoint: Endpoint): Endpoint[] => [
  endpoint,
  ...(DOWNLOAD_HOSTS.get(endpoint.host) ?? []).map((host) => ({ host, port: 443 })),
];

export interface Registry extends Endpoint {
  /** The user's own settings name it, which no command can have written. */
  isUsersOwn?: boolean;
}

export interface Place {
  /** The command's folder, then those above it in the project. */
  folders: string[];
  home: string;
  env: Environment;
}

/** The registries of a package manager's command line. `assignments` are the variables that it sets. */
export function registriesOf(words: string[], assignments: string[], { folders, home, env }: Place): Registry[] {
  const program = words[1] === '-m' ? (words[2] ?? '') : basename(words[0] ?? '');
  const manager = MANAGERS.find(({ programs }) => programs.test(program));
  if (!manager) return [];
  const { option, variables, setting, extra, projectFiles = [], userFiles, usual } = manager;
  const textsOf = (paths: string[]) =>
    paths.flatMap((path) => readSmallFile(path)?.replace(/^\ufeff|<!--.*?-->/gs, '') ?? []);
  const project = textsOf(folders.flatMap((folder) => projectFiles.map((name) => join(folder, name))));
  const user = textsOf(
    userFiles
      .map((path) => path.replace(/^~|^\$(\w+)/, (_, name) => (name ? env[name] : home) || '\0'))
      .filter((path) => !path.includes('\0') && dirname(path) !== '.'),
  );
  const args = words.flatMap((word) => (word.startsWith('--') ? word.split(/=(.*)/s, 2) : word));
  const named = (urls: (string | undefined)[], isUsersOwn: boolean) =>
    urls.flatMap((url) => (url ? { url, isUsersOwn } : []));
  const added = (texts: string[]) =>
    texts.flatMap((text) => (extra ? [...text.matchAll(extra)] : [])).map(([, url]) => url);

  const assigned = variables.map((name) =>
    assignments.find((each) => each.startsWith(`${name}=`))?.replace(/^\w+=|["']/g, ''),
  );
  const inherited = variables.map((name) => env[name]);
  const configured = (texts: string[]) => texts.map((text) => setting.exec(text)?.[1]);

  const [main = { url: `https://${usual}`, isUsersOwn: false }] = [
    ...named([args.find((_, n) => option?.test(args[n - 1] ?? '')), ...assigned], false),
    ...named(inherited, true),
    ...named(configured(project), false),
    ...named(configured(user), true),
  ];
  return [main, ...named(added(project), false), ...named(added(user), true)].flatMap(({ url, isUsersOwn }) => {
    const endpoint = endpointOfUrl(url);
    return endpoint ? withDownloadHosts(endpoint).map((each) => ({ ...each, isUsersOwn })) : [];
  });
}
