// Installs dependencies and builds, each only if it is out of date. It needs nothing but Node and npm.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BUILD_INPUTS, digest, root } from './digest.mjs';

export { root };

/** The environment without what npm adds for a script, which would steer another npm run wrongly. */
export const plainEnv = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(cache|registry|userconfig)$)/.test(name)),
  );

function run(command, args) {
  // On Windows npm is a .cmd, which only a shell can run.
  const shell = command === 'npm' && process.platform === 'win32';
  // Progress goes to stderr, so that `npm start -s -- code exec --json` prints only JSON.
  const { status } = spawnSync(command, args, { cwd: root, env: plainEnv(), stdio: ['ignore', 2, 2], shell });
  if (status !== 0) process.exit(status ?? 1);
}

/** Whether every package that the lock file requires is there, in the version that it names. */
function isInstalled() {
  const packagesIn = (path) =>
    existsSync(join(root, path)) ? JSON.parse(readFileSync(join(root, path))).packages : {};
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

export function setUp({ rebuild = false } = {}) {
  // Even as `prepare` this may be needed: a global install from git brings no development dependencies.
  if (!isInstalled()) {
    console.error('Installing dependencies…');
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']);
  }
  const stamp = join(root, 'dist/.built');
  const sources = digest(['src', ...BUILD_INPUTS]);
  if (!rebuild && existsSync(stamp) && readFileSync(stamp, 'utf8') === sources) return;
  console.error('Building…');
  if (rebuild) rmSync(join(root, 'dist'), { recursive: true, force: true });
  run(process.execPath, ['scripts/build.mjs']);
  writeFileSync(stamp, sources);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) setUp({ rebuild: process.argv.includes('--rebuild') });
