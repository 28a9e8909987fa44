import { dirname, join } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import { tryRealLocation } from '../../base/fs/paths.ts';
import { type Environment, expandPath, type Home } from '../../base/home.ts';
import { cargoHome, gradleHome } from './caches.ts';

export interface SettingsFile {
  path: string;
  text: string;
}

const IN_HOME =
  `.npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .pydistutils.cfg .condarc .mambarc .gemrc .bundle/config
  .m2/settings.xml .m2/toolchains.xml .mavenrc .asdfrc .gitconfig .curlrc .wgetrc`.split(/\s+/);
const IN_CONFIG =
  `git/config git/ignore git/attributes pip/pip.conf uv/uv.toml uv/.python-version pypoetry/config.toml pnpm/rc
  pnpm/config.yaml go/env mise/config.toml`.split(/\s+/);
const NAMED_BY = /^(npm_config_(user|global)config|PIP_CONFIG_FILE|UV_CONFIG_FILE|GIT_CONFIG_GLOBAL|GOENV|CONDARC)$/i;

const GIT_INCLUDE = /^\s*\[include[^\]]*\][^[]*/gim;
const GIT_PATH = /^\s*path\s*=\s*"?([^"#;\r\n]+)/gim;
/** Settings that name certificates, or files that git reads. */
const NAMES_FILE =
  /^\s*(?:cafile|cert|cacert|(?:ssl)?cainfo|ssl_verify|httpsCaFilePath|excludesfile|attributesfile|template(?:dir)?|hookspath)\s*[=: ]\s*["']?([~/][^"'#;\r\n]*)/gim;

/** The settings of git and of package managers: identity, registries, proxies. Tokens are still in them. */
export function readToolSettings(env: Environment, home: Home, isAgents: (path: string) => boolean): SettingsFile[] {
  const paths = new Set([
    ...IN_HOME.map((name) => join(home.user, name)),
    ...IN_CONFIG.map((name) => join(env.XDG_CONFIG_HOME || join(home.user, '.config'), name)),
    ...['config.toml', 'config'].map((name) => join(cargoHome(env, home.user), name)),
    ...['gradle.properties', 'init.gradle', 'init.gradle.kts'].map((name) => join(gradleHome(env, home.user), name)),
    ...Object.entries(env).flatMap(([name, value]) => (NAMED_BY.test(name) && value?.startsWith('/') ? value : [])),
  ]);
  const files: SettingsFile[] = [];
  for (const path of paths) {
    const text = readSmallFile(path);
    // What the agent can change must not decide what it is shown.
    if (text === undefined || tryRealLocation(path).some(isAgents)) continue;
    files.push({ path, text });
    for (const [, included = ''] of (text.match(GIT_INCLUDE) ?? []).join('\n').matchAll(GIT_PATH))
      paths.add(expandPath(included.trim(), dirname(path), home));
  }
  return files;
}

export const filesNamedIn = ({ text }: SettingsFile, home: Home): string[] =>
  [...text.matchAll(NAMES_FILE)].map(([, path = '']) => expandPath(path.trim(), home.user, home));
