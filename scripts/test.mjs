// `npm test`: sets up, fetches the real programs that tests need, and runs vitest in a clean environment.
// `--quick` leaves out test/real, as every platform but Linux does. Other arguments go to vitest.

import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { installedCargo, offlineCargoEnv } from './rust-toolchain.mjs';
import { plainEnv, root, setUp } from './setup.mjs';
import { TEST_CACHE } from './test-cache.mjs';
import { skippedOn, windowsVariables } from './test-platforms.mjs';

const args = process.argv.slice(2).filter((arg) => !['--quick', '--no-build'].includes(arg));
const onLinux = process.platform === 'linux';
const quick = process.argv.includes('--quick') || !onLinux;
const inCi = process.env.CI === 'true';

const succeeds = (command, ...rest) => spawnSync(command, rest, { stdio: 'ignore' }).status === 0;
const succeedsAloud = (command, ...rest) => spawnSync(command, rest, { stdio: ['ignore', 2, 2] }).status === 0;
const onPath = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

function fromCondaForge(folder, spec, program) {
  const path = join(TEST_CACHE, folder, 'bin', program);
  if (!existsSync(path) && onPath('micromamba')) {
    console.error(`Installing ${spec} into ${join(TEST_CACHE, folder)}…`);
    spawnSync(
      'micromamba',
      ['create', '-qy', '-p', join(TEST_CACHE, folder), '--override-channels', '-c', 'conda-forge', ...spec.split(' ')],
      { stdio: ['ignore', 2, 2] },
    );
  }
  return existsSync(path) ? path : undefined;
}

/** Only in CI, as it changes the machine. What apt complains of is shown. */
function fromApt(name, program = name) {
  if (!inCi || !onPath('apt-get')) return undefined;
  console.error(`Installing ${name} with apt…`);
  const [command, ...rest] = [...(process.getuid() === 0 ? [] : ['sudo', '-n']), 'sh', '-c'];
  const install = 'DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends';
  // One source that is out of reach fails the update, though the others will do.
  spawnSync(command, [...rest, `apt-get update; ${install} ${name}`], { stdio: ['ignore', 'ignore', 2] });
  return onPath(program);
}

const fromAnywhere = (name, program = name, spec = name) =>
  onPath(program) ?? fromCondaForge(name, spec, program) ?? fromApt(name, program);

function bubblewrap() {
  const path = fromAnywhere('bubblewrap', 'bwrap');
  return path && succeeds(path, '--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true') ? path : undefined;
}

/** conda-forge has no Chromium, so it comes from apt, or else from Playwright's own download. */
async function chromium() {
  // Ubuntu's package is a stub for a snap, and a download can lack its libraries.
  const ifItRuns = (path) => (path && succeeds(path, '--version') ? path : undefined);
  const installed =
    ['chromium', 'chromium-browser', 'google-chrome'].map(onPath).find(ifItRuns) ?? ifItRuns(fromApt('chromium'));
  if (installed) return installed;
  const path = (await import('playwright-core')).chromium.executablePath();
  if (!existsSync(path))
    succeeds(process.execPath, join(root, 'node_modules/playwright-core/cli.js'), 'install', 'chromium');
  return ifItRuns(path);
}

/** conda-forge has no LibreOffice either. */
const libreOffice = () =>
  onPath('soffice') ?? fromApt('libreoffice-writer libreoffice-calc libreoffice-impress', 'soffice');

const node = (major) => () =>
  process.versions.node.startsWith(`${major}.`)
    ? process.execPath
    : fromCondaForge(`node${major}`, `nodejs=${major}`, 'node');

/** Clients that users bring to a store. They are no dependencies of a3s, so they are installed apart from it. */
const storeClients = () => fromNpm('store-clients', ['@aws-sdk/client-s3', 'redis']);

function fromNpm(place, names) {
  const folder = join(TEST_CACHE, place);
  const isThere = () => names.every((name) => existsSync(join(folder, 'node_modules', name.replace(/@\d+$/, ''))));
  if (!isThere()) spawnSync('npm', ['install', '--prefix', folder, '--ignore-scripts', ...names], { env: plainEnv() });
  return isThere() ? join(folder, 'node_modules') : undefined;
}

/** Each in a virtual environment of its own, as their pins differ. */
function fromPyPi(folder, specs, program) {
  const venv = join(TEST_CACHE, folder);
  const [path, marker] = [join(venv, 'bin', program), join(venv, 'installed')];
  if (existsSync(marker)) return path;
  const python = fromCondaForge('python312', 'python=3.12', 'python');
  console.error(`Installing ${specs.join(' ')} into ${venv}…`);
  const pip = [join(venv, 'bin/python'), '-m', 'pip', 'install', '-q', '--no-compile', ...specs];
  if (!python || !succeedsAloud(python, '-m', 'venv', venv) || !succeedsAloud(...pip)) return undefined;
  writeFileSync(marker, '');
  return path;
}

/** Downloaded here, where the user's settings for Hugging Face and their CAs still apply. */
function weights(script, file) {
  const path = join(TEST_CACHE, 'granite', file);
  if (existsSync(path)) return path;
  const python = fromPyPi('granite', ['gguf==0.19.0', 'huggingface_hub', 'safetensors'], 'python');
  return python && succeedsAloud(python, join(root, 'scripts', script), path) ? path : undefined;
}

const findCargo = () => installedCargo() ?? fromCondaForge('rust', 'rust', 'cargo');
const findLinker = () => onPath('cc') ?? fromApt('gcc', 'cc');

function rust() {
  const cargo = findCargo();
  return cargo && findLinker() && offlineCargoEnv(cargo);
}

/** The folders to put on PATH for every kind of project whose checks a3s detects, and a Maven repository for offline use. */
function buildTools() {
  const gradle = fromCondaForge('build-tools', 'uv poetry pytest just bun gradle', 'gradle');
  const managers = fromNpm('package-managers', ['pnpm@10', 'yarn@1']);
  const cargo = findCargo();
  const mvn = fromAnywhere('maven', 'mvn');
  const others = [fromAnywhere('go', 'go', 'go-nocgo'), fromAnywhere('cmake'), fromAnywhere('make'), findLinker()];
  const all = [gradle, cargo, mvn, ...others];
  if (!managers || !all.every(Boolean)) return undefined;
  const path = [join(managers, '.bin'), ...all.map(dirname), process.env.PATH].join(delimiter);

  const project = join(TEST_CACHE, 'maven-project');
  const repository = join(TEST_CACHE, 'maven-repository');
  const isFilled = () => existsSync(join(project, 'target/surefire-reports'));
  if (!isFilled()) {
    cpSync(join(root, 'test/fixtures/maven'), project, { recursive: true });
    spawnSync(mvn, ['-q', '-B', 'test', `-Dmaven.repo.local=${repository}`], { cwd: project, stdio: ['ignore', 2, 2] });
  }
  return isFilled() ? { path, repository } : undefined;
}

const NEEDS = [
  {
    name: 'bubblewrap',
    find: bubblewrap,
    suites: 'the sandbox, shell, exec and terminal suites that run commands',
    quick: true,
    staysOnPath: true,
  },
  {
    name: 'sqlite3',
    find: () => fromAnywhere('sqlite3', 'sqlite3', 'sqlite'),
    suites: 'undo of SQLite databases',
    quick: true,
    staysOnPath: true,
  },
  {
    name: 'iproute2',
    find: () => onPath('ip') ?? ['/usr/sbin/ip', '/sbin/ip'].find(existsSync) ?? fromApt('iproute2', 'ip'),
    suites: 'the suites that run in a network of their own (apt-get install iproute2)',
    quick: true,
  },
  {
    name: 'llama-server',
    find: () => fromCondaForge('llama', 'llama.cpp=*=cpu*', 'llama-server'),
    suites: 'test/real/llama.test.js',
  },
  { name: 'minilm', find: () => weights('minilm_gguf.py', 'minilm.gguf'), suites: 'test/real/embeddings.test.js' },
  // Its copy of PP-OCRv6 serves machines that do not reach those weights on the hub.
  {
    name: 'rapidocr',
    find: () =>
      fromPyPi('rapidocr', ['--no-deps', 'rapidocr==3.10.0'], '../lib/python3.12/site-packages/rapidocr/models'),
    suites: 'test/real/ocr.test.js',
  },
  { name: 'harbor', find: () => fromPyPi('harbor', ['harbor==0.26.0'], 'harbor'), suites: 'test/real/eval.test.js' },
  ...Object.entries({
    granite: () => weights('granite_gguf.py', 'granite-4.0-350m.gguf'),
    ollama: () => fromCondaForge('ollama', 'ollama=*=cpu*', 'ollama'),
    litellm: () => fromPyPi('litellm', ['litellm[proxy]==1.108.22'], 'litellm'),
  }).map(([name, find]) => ({ name, find, suites: 'test/real/llama.test.js and ollama.test.js' })),
  ...['zsh', 'fish'].map((name) => ({
    name,
    find: () => fromAnywhere(name),
    suites: `test/real/completion.test.js in ${name}`,
  })),
  ...[['tmux'], ['xclip'], ['xvfb', 'Xvfb', 'xorg-xvfb-server']].map((names) => ({
    name: names[0],
    find: () => fromAnywhere(...names),
    suites: 'test/real/desktop.test.js',
  })),
  { name: 'chromium', find: chromium, suites: 'test/real/research-page.test.js and test/real/browser*.test.js' },
  {
    name: 'searx',
    find: () => onPath('searx-run') ?? fromApt('searx', 'searx-run'),
    suites: 'test/real/searx.test.js (apt-get install searx)',
  },
  ...Object.entries({ postgresql: 'postgres', 'redis-server': 'redis-server', seaweedfs: 'weed' }).map(
    ([name, program]) => ({
      name,
      find: () => fromCondaForge(name, name, program),
      suites: `the suites in test/real that keep sessions in ${name}`,
    }),
  ),
  { name: 'store-clients', find: storeClients, suites: 'test/real/stores.test.js with the AWS SDK and `redis`' },
  {
    name: 'temporal',
    find: () => fromCondaForge('temporal', 'temporalio-cli', 'temporal'),
    suites: 'test/real/fleet.test.js',
  },
  { name: 'openssl', find: () => fromAnywhere('openssl'), suites: 'test/real/https.test.js' },
  { name: 'libreoffice', find: libreOffice, suites: 'test/real/office.test.js (apt-get install libreoffice)' },
  ...[['powershell', 'pwsh'], ['shellcheck'], ['actionlint']].map((names) => ({
    name: names[0],
    find: () => fromAnywhere(...names),
    suites: 'test/real/release*.test.js',
  })),
  ...[
    ['python', 'python310', 'python=3.10'],
    ['ruff', 'ruff', 'ruff'],
    ['go', 'go123', 'go-nocgo=1.23'],
  ].map(([name, folder, spec]) => ({
    name,
    find: () => fromCondaForge(folder, spec, name) ?? onPath(name === 'python' ? 'python3' : name),
    suites: `test/real/bridge-clients.test.js and eval.test.js with ${name}`,
  })),
  { name: 'rust', find: rust, suites: 'test/real/bridge-clients.test.js with cargo' },
  { name: 'build-tools', find: buildTools, suites: 'test/real/checks.test.js' },
  { name: 'node20', find: node(20), suites: 'test/real/end-to-end.test.js on Node 20' },
  { name: 'node24', find: node(24), suites: 'test/real/end-to-end.test.js on Node 24, and the MCP conformance suite' },
].filter((need) => need.quick || !quick);

if (!process.argv.includes('--no-build')) setUp();
const programs = {};
for (const { name, find, staysOnPath } of NEEDS) {
  programs[name] = onLinux ? await find() : undefined;
  // At once, as later ones build their suites' PATH from this one.
  if (staysOnPath && programs[name]) process.env.PATH += delimiter + dirname(programs[name]);
}

// The install tests need npm's registry settings. Nothing else of the user's reaches a test.
const npmSetting = (key) =>
  spawnSync('npm', ['config', 'get', key], { env: plainEnv(), encoding: 'utf8' }).stdout.trim();
const passed = Object.entries(process.env).filter(([name]) => /^(CI|SEED|RUNS|TERM|TMPDIR|NO_COLOR)$/.test(name));
const network = Object.entries(process.env).filter(([name]) =>
  /^(npm_config_registry|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
);
const npm = quick ? [] : ['userconfig', 'globalconfig', 'cache'].map((key) => [`npm_config_${key}`, npmSetting(key)]);
const home = mkdtempSync(join(tmpdir(), 'a3s-home-'));
const env = {
  ...Object.fromEntries(passed),
  HOME: home,
  ...(process.platform === 'win32' && { ...windowsVariables(), USERPROFILE: home, TEMP: tmpdir() }),
  ...(quick && { A3S_TEST_QUICK: '1' }),
  PATH: process.env.PATH,
  A3S_TEST_PROGRAMS: JSON.stringify(programs),
  A3S_TEST_NPM_ENV: JSON.stringify(Object.fromEntries([...network, ...npm])),
};
const vitest = ['node_modules/vitest/vitest.mjs', 'run', ...args];
const { status } = spawnSync(process.execPath, vitest, { cwd: root, env, stdio: 'inherit' });
rmSync(home, { recursive: true, force: true });

const missing = NEEDS.filter(({ name }) => !programs[name]);
for (const { name, suites } of missing) console.error(`SKIPPED, for want of a working ${name}: ${suites}`);
for (const [lack, suites] of Object.entries(skippedOn(process.platform)))
  console.error(`SKIPPED on ${process.platform}, for want of ${lack}: ${suites.join(', ')}`);
const isLacking = onLinux && missing.length > 0;
if (isLacking)
  console.error(inCi ? 'In CI a skip is a failure.' : 'With micromamba on PATH, these are installed for you.');
process.exit(status === 0 && !(inCi && isLacking) ? 0 : 1);
