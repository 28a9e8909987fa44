// One real `npm run release`, served on loopback, installed on a PATH with no Node, and updated.

import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { shipCodeCache } from '../../scripts/release/code-cache.mjs';
import { held } from '../support/chat.js';
import { runNodeSync } from '../support/covered-commands.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { lightCopy, outputOf, pathWithoutNode, releaseOf, serve, TARGET, topOf, VERSION } from '../support/releases.js';
import { KEYS } from '../support/terminal.js';
import { createWorld, ROOT, until } from '../support/world.js';

const STAMP = 'https://localhost/a3s/releases/latest/download';
const [A, B, C] = ['90.0.9', '90.0.10', '91.0.0'];
const base = realpathSync(mkdtempSync(join(tmpdir(), 'a3s-release-test-')));
const [out, unpacked] = [join(base, 'release'), join(base, topOf(VERSION))];
const archiveB = `${topOf(B)}.tar.gz`;
const releases = {};
let PATH;
let hostile;

const release = (...args) => runNodeSync([join(ROOT, 'scripts/release.mjs'), ...args]);

beforeAll(() => {
  const built = release('--out', out, '--url', STAMP);
  expect(built.status, built.stderr).toBe(0);
  releases.real = Object.fromEntries(readdirSync(out).map((name) => [name, readFileSync(join(out, name))]));
  outputOf('tar xzf release/*.tar.gz', base);
  for (const version of [A, B, C]) {
    lightCopy(unpacked, base, version);
    releases[version] = releaseOf(version, outputOf(`tar c ${topOf(version)} | gzip -1`, base));
  }
  PATH = pathWithoutNode(join(base, 'path'));

  const top = topOf(B);
  const small = join(base, 'small');
  outputOf(`mkdir -p small/${top}/node/bin && cp -r ${top}/bin small/${top} && echo x >small/stray`, base);
  const packed = (command) => releaseOf(B, outputOf(command, small));
  const bytes = releases[B][archiveB];
  const cut = (response) =>
    response
      .writeHead(200, { 'content-length': bytes.length })
      .write(bytes.subarray(0, 9999), () => response.destroy());
  hostile = [
    ['does not match its checksum', { ...releases[B], [archiveB]: bytes.subarray(1) }],
    ['Could not download', { ...releases[B], [archiveB]: cut }],
    ['HTTP 404', { ...releases[B], [archiveB]: undefined }],
    ['names no version', { 'manifest.json': '<html>Sign in to the network</html>' }],
    [
      `no archive of a3s ${B} for ${TARGET}`,
      { ...releases[B], SHA256SUMS: releases[B].SHA256SUMS.replace(TARGET, 'other') },
    ],
    ['cannot be unpacked', releaseOf(B, bytes.subarray(0, 9999))],
    ['leads out of the package', packed(`tar czP ${top} stray --transform 's,^stray,${top}/../../escaped,'`)],
    ['leads out of the package', packed(`tar czP ${top} stray --transform 's,^stray,${base}/escaped,'`)],
    ['leads out of the package', packed(`tar cz ${top} stray`)],
    ['does not run here', packed(`tar cz ${top}`)],
    [
      'it calls itself',
      releaseOf(B, outputOf(`tar c ${topOf(A)} --transform 's,${topOf(A)},${top},' | gzip -1`, base)),
    ],
    ['a link or a special file', packed(`ln -s ${base} ${top}/link && tar cz ${top}`)],
  ];
}, 300_000);
afterAll(() => rmSync(base, { recursive: true, force: true }));

const DASH = ['dash', join(ROOT, 'install.sh')];

/** A user with no Node, and a server of releases. */
async function user(files, options) {
  const server = await serve(files);
  const world = await createWorld({ ...options, env: { PATH, A3S_RELEASE_URL: server.url, ...options?.env } });
  const dir = world.env.A3S_INSTALL_DIR ?? join(world.home, '.local/bin');
  const command = [join(dir, 'a3s')];
  return Object.assign(world, {
    server,
    dir,
    command,
    install: (installer = DASH, args = [], env = {}) =>
      world.run(args, { command: installer, env: { ...world.env, ...env } }),
    a3s: (...args) => world.run(args, { command }),
    version: async () => (await world.a3s('--version')).stdout.trim(),
    folders: () => readdirSync(join(dir, '.a3s-install')).sort(),
  });
}

/** A user who has `version`, and no variable that says where from. */
async function installed(version, next, options) {
  const world = await user(releases[version], options);
  expect(await world.install()).toMatchObject({ code: 0 });
  delete world.env.A3S_RELEASE_URL;
  world.server.files = releases[next] ?? {};
  return world;
}

async function expectEachRefused(world, attempt, cases = hostile) {
  const before = world.folders();
  for (const [message, files] of cases) {
    world.server.files = files;
    const { code, stderr } = await attempt();
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(message) });
    expect(stderr).toContain('Nothing was changed');
    expect(world.folders()).toEqual(before);
  }
  expect(existsSync(join(base, 'escaped'))).toBe(false);
  expect(await world.version()).toBe(A);
}

/** Installs A on a small disk of its own, fills that, and runs `command` with B on offer. */
async function expectFullDisk(command) {
  const world = await user({
    ...releases[B],
    ...Object.fromEntries(Object.entries(releases[A]).map(([name, file]) => [`old/${name}`, file])),
  });
  const script = `mkdir -p ~/.local/bin && mount -t tmpfs -o size=64m none ~/.local/bin && cd ~/.local/bin &&
    A3S_RELEASE_URL=$A3S_RELEASE_URL/old ${DASH.join(' ')} 2>/dev/null
    for room in 0 ${releases[B][archiveB].length + 500_000}; do
      cat /dev/zero >filler 2>/dev/null; truncate -s -$room filler; "$@"; echo "$? $(./a3s --version) $(ls .a3s-install | wc -l)"
    done`;
  const { stdout, stderr } = await world.run(command, { command: ['unshare', '-rm', 'sh', '-c', script, 'sh'] });
  expect(stdout, stderr).toBe(`1 ${A} 1\n`.repeat(2));
  expect(stderr.match(/The disk that holds .* is full/g), stderr).toHaveLength(2);
}

describe('npm run release', () => {
  test('describes its archive, and stamps its address', () => {
    const name = `${topOf(VERSION)}.tar.gz`;
    expect(Object.keys(releases.real).sort()).toEqual([
      'SHA256SUMS',
      name,
      'a3s.rb',
      'install.ps1',
      'install.sh',
      'manifest.json',
    ]);
    expect(outputOf('sha256sum -c SHA256SUMS', out).toString()).toBe(`${name}: OK\n`);
    const archives = [{ target: TARGET, name, size: releases.real[name].length }];
    expect(JSON.parse(releases.real['manifest.json'])).toEqual({ schemaVersion: 1, version: VERSION, archives });
    const sum = releases.real.SHA256SUMS.toString().slice(0, 64);
    expect(`${releases.real['a3s.rb']}`).toContain(`/releases/download/v${VERSION}/${name}"\n      sha256 "${sum}"`);
    for (const script of ['install.sh', 'install.ps1']) expect(`${releases.real[script]}`).toContain(`'${STAMP}'`);
    const licences = readFileSync(join(unpacked, 'THIRD-PARTY-LICENSES.txt'), 'utf8');
    for (const title of [
      'Node.js',
      'ink',
      'react',
      'commander',
      'unpdf',
      'playwright-core',
      '@vscode/ripgrep',
      '@modelcontextprotocol/client',
    ])
      expect(licences).toMatch(new RegExp(`^${title} v?\\d`, 'm'));
  });

  test("gathers other platforms' archives, and refuses an address that is not safe", () => {
    const folder = join(base, 'gathered');
    mkdirSync(folder);
    const names = ['aarch64-apple-darwin.tar.gz', 'x86_64-pc-windows-msvc.zip'].map((end) => `a3s-v${VERSION}-${end}`);
    for (const name of names) writeFileSync(join(folder, name), name);
    expect(release('--index-only', '--out', folder).status).toBe(0);
    expect(outputOf('sha256sum -c SHA256SUMS', folder).toString()).toBe(names.map((name) => `${name}: OK\n`).join(''));
    expect(readFileSync(join(folder, 'a3s.rb'), 'utf8')).toMatch(/on_macos do\n\s+on_arm do/);
    for (const url of ['http://0.0.0.0', "https://localhost/'; id; '"])
      expect(release('--index-only', '--out', folder, '--url', url).stderr).toContain('not a plain https:// address');
  });

  describeWith('node24', "with conda-forge's Node", (node) => {
    test.skipIf(node === process.execPath)('it says why that cannot be shipped', () => {
      expect(release('--out', join(base, 'none'), '--node', node).stderr).toContain('needs shared libraries');
    });

    test('Node 24, which the workflow ships, accepts the cache that it makes', async () => {
      const stage = join(base, 'on-24');
      outputOf(`cp -al ${unpacked} ${stage} && rm -r ${stage}/dist/cli/code`, base);
      await shipCodeCache(stage, node, join(base, 'home-24'));
      expect(readdirSync(join(stage, 'dist/cli/code'))).toEqual([expect.stringContaining('-v24.')]);
    });
  });

  test("a first launch, even with no install, takes all of the chat's code from the shipped cache", async () => {
    const world = await user();
    const log = join(world.base, 'scripts');
    world.write(
      'spy.cjs',
      `const vm = require('node:vm');
      vm.Script = class extends vm.Script {
        constructor(source, options) {
          super(source, options);
          require('node:fs').appendFileSync(${JSON.stringify(log)}, (options.cachedData && !this.cachedDataRejected) + ' ' + options.filename + '\\n');
        }
      };`,
    );
    world.env.NODE_OPTIONS = `--require ${world.path('spy.cjs')}`;
    await world.terminal([], { command: [join(unpacked, 'bin/a3s')] }).sees('% context');
    const lines = readFileSync(log, 'utf8').trim().split('\n');
    expect(lines).toEqual(
      expect.arrayContaining(['a3s.js', 'chat.js'].map((name) => `true ${unpacked}/dist/cli/${name}`)),
    );
    expect(lines.filter((line) => !line.startsWith('true'))).toEqual([]);
  });
});

test('the release works with no Node, and goes on working while it is replaced twice', async () => {
  const gate = held({
    calls: [
      call('grep', { pattern: 'needle' }),
      call('bash', { command: 'echo "$PATH"; command -v node || echo no node' }),
      call('bash', { command: `cd ${base}/tools && touch free bin/a3s-evil; ls . bin` }),
      call('program', { source: 'async function run() { return 6 * 7 }' }),
    ],
  });
  // The sandbox would not see a folder in /tmp.
  const config = `sandbox { writable = ["${PATH}", "${base}/tools"] }`;
  const world = await installed('real', A, {
    config,
    env: { A3S_INSTALL_DIR: join(base, 'tools/bin') },
    script: [gate.reply],
    files: { 'a.txt': 'a needle\n' },
  });
  const [first] = world.folders();
  expect((await world.a3s('use', 'capability', 'snapshot', '--json')).stdout).toContain('use/browser');
  const folder = join(world.dir, '.a3s-install', first);
  const parts = "require('playwright-core').chromium.name() + require('fs').existsSync(require.resolve('#pdf-worker'))";
  expect(`${execFileSync(join(folder, 'node/bin/node'), ['-p', parts], { cwd: folder })}`).toBe('chromiumtrue\n');

  const old = world.start(['code', 'exec', '--mode', 'auto', 'go'], { command: world.command });
  await until(() => world.model.requests.length === 1);
  for (const version of [A, B]) {
    world.server.files = releases[version];
    expect((await world.a3s('update')).stdout).toContain(`to ${version}.`);
  }
  expect(world.folders()).toHaveLength(3);
  gate.release();
  expect(await old.finished).toMatchObject({ code: 0 });
  expect(world.results()).toEqual([
    expect.stringContaining('a needle'),
    expect.stringContaining(`${PATH}\nno node`),
    expect.stringMatching(/Read-only file system.*free\n\nbin:\na3s(?!-)/s),
    expect.stringContaining('42'),
  ]);

  await world.a3s('update');
  expect(world.folders()).toHaveLength(2);
  expect(world.folders()).not.toContain(first);
});

function installerSuite(installer, flags) {
  test('it installs, edits PATH only when asked, and takes a version and any folder', async () => {
    const world = await user(releases[B], { env: { SHELL: '/bin/bash' } });
    for (const [name, file] of Object.entries(releases[A])) {
      world.server.files = { ...world.server.files, [`store/${name}`]: file };
      world.server.files[`v${A}/${name}`] = (response) => response.writeHead(302, { location: `/store/${name}` }).end();
    }
    const profile = join(world.home, flags.profile);
    expect((await world.install(installer)).stderr).toContain('is not on your PATH');
    expect(await world.version()).toBe(B);
    expect(existsSync(profile)).toBe(false);

    const dir = join(world.home, "我的 it's $HOME [bin]");
    for (const _ of [1, 2]) {
      const result = await world.install(installer, [flags.modifyPath], { A3S_VERSION: `v${A}`, A3S_INSTALL_DIR: dir });
      expect(result).toMatchObject({ code: 0 });
    }
    expect(readFileSync(profile, 'utf8').trim().split('\n')).toHaveLength(1);
    expect((await world.run([], { command: flags.newShell })).stdout).toBe(`${A}\n`);
    expect(readdirSync(join(dir, '.a3s-install')).length).toBeLessThan(3);
  });

  test('it says what to set, and refuses plain HTTP, other platforms and a file that is in the way', async () => {
    const world = await user(releases[A]);
    const said = async (env) => (await world.install(installer, [], env)).stderr;
    expect(await said({ A3S_RELEASE_URL: '' })).toContain('Set A3S_RELEASE_URL');
    expect(await said({ A3S_RELEASE_URL: world.server.notLoopback })).toContain('plain HTTP is accepted only');
    expect(await said({ A3S_RELEASE_URL: 'release' })).toContain('is not an address');
    expect(await said({ A3S_VERSION: '../1' })).toContain('is not a version');
    world.sh(
      `mkdir odd && printf '#!/bin/sh\\n[ $1 = -s ] && echo Linux || echo riscv64' >odd/uname && chmod +x odd/uname`,
    );
    expect(await said({ PATH: `${world.path('odd')}:${PATH}` })).toContain('no release of a3s for Linux on riscv64');
    expect(world.server.requests).toEqual([]);
    const location = `${world.server.notLoopback}/manifest.json`;
    world.server.files = {
      ...releases[A],
      'moved/manifest.json': (response) => response.writeHead(302, { location }).end(),
    };
    expect(await said({ A3S_RELEASE_URL: `${world.server.url}/moved` })).toContain('plain HTTP is accepted only');
    expect(world.server.requests).toEqual(['/moved/manifest.json']);
    world.write(world.command[0], 'mine');
    expect(await said({})).toContain('no a3s installer made it');
    expect([world.read(world.command[0]), world.folders()]).toEqual(['mine', []]);
  });

  test('a bad release changes nothing', async () => {
    const world = await installed(A);
    await expectEachRefused(world, () => world.install(installer, [], { A3S_RELEASE_URL: world.server.url }));
  }, 180_000);

  test('a full disk changes nothing', () => expectFullDisk(installer));
}

describe('install.sh under dash', () => {
  installerSuite(DASH, {
    modifyPath: '--modify-path',
    profile: '.bashrc',
    newShell: ['bash', '-c', '. ~/.bashrc; a3s --version'],
  });

  test('piped to sh with its address stamped, it needs no setting, and wget will do', async () => {
    const world = await user(releases[A], {
      env: { PATH: pathWithoutNode(join(base, 'no-curl'), 'curl'), A3S_RELEASE_URL: '' },
    });
    const input = `${releases.real['install.sh']}`.replace(STAMP, world.server.url);
    expect(await world.run([], { command: ['dash'], input })).toMatchObject({ code: 0 });
    expect(await world.version()).toBe(A);
  });

  test('killed while it downloads, it leaves the old version, and the next run clears up', async () => {
    const world = await installed(A);
    world.env.A3S_RELEASE_URL = world.server.url;
    world.server.files = { ...releases[B], [archiveB]: (response) => response.write('begun') };
    const { child, finished } = world.start([], { command: DASH, detached: true });
    await until(() => world.server.requests.includes(`/${archiveB}`));
    process.kill(-child.pid, 'SIGKILL');
    await finished;
    expect(await world.version()).toBe(A);
    world.server.files = releases[B];
    await world.install();
    expect([await world.version(), world.folders().length]).toEqual([B, 2]);
  });
});

describeWith('powershell', 'install.ps1', (pwsh) => {
  const shell = ['env', 'POWERSHELL_TELEMETRY_OPTOUT=1', 'POWERSHELL_UPDATECHECK=Off', pwsh];
  const installer = [...shell, '-NoProfile', '-File', join(ROOT, 'install.ps1')];
  installerSuite(installer, {
    modifyPath: '-ModifyPath',
    profile: '.config/powershell/profile.ps1',
    newShell: [...shell, '-Command', 'a3s --version'],
  });

  test("through iex it takes a zip, as Windows gets, and an error leaves the user's shell open", async () => {
    const zip = outputOf(`python3 -m zipfile -c a.zip ${topOf(A)} && cat a.zip`, base);
    const world = await user(releaseOf(A, zip, 'zip'), { env: { A3S_RELEASE_URL: '' } });
    const script = `${releases.real['install.ps1']}`.replace(STAMP, world.server.url);
    const line = `try { irm ${world.server.url}/install.ps1 | iex } catch { "$_" }; "open: $ErrorActionPreference"`;
    const piped = async () => {
      world.server.files['install.ps1'] = script;
      return (await world.install([...shell, '-NoProfile', '-Command', line])).stdout;
    };
    expect(await piped()).toBe('open: Continue\n');
    expect(await world.version()).toBe(A);
    const evil = releaseOf(B, zipSync({ [`${topOf(B)}/..\\..\\escaped`]: new Uint8Array(1) }), 'zip');
    world.server.files = evil;
    expect(await piped()).toMatch(/leads out of the package.*open: Continue/s);

    await expectEachRefused(world, () => world.a3s('update'), [['leads out of the package', evil]]);
  });
});

describe('a3s update', () => {
  test('it checks, updates, rolls back and takes a version, under each of its names', async () => {
    const world = await installed(A, B);
    const said = async (...args) => Object.values(await world.a3s(...args)).join('');
    expect(await said('update', '--rollback')).toContain('No earlier version');
    expect(await said('update', '--offline')).toContain('Nothing is downloaded offline');
    const checked = JSON.parse((await world.a3s('self', 'update', '--check', '--json')).stdout);
    expect(checked.data).toMatchObject({ status: 'available', from: A, to: B });
    expect(world.server.requests).not.toContain(`/${archiveB}`);

    expect(await said('code', 'update')).toMatch(
      /Updated a3s from 90.0.9 to 90.0.10.*Downloading .*: [\d.]+ of [\d.]+ MB/s,
    );
    expect(await world.version()).toBe(B);
    world.server.files = releases[A];
    expect(await said('update')).toContain(`a3s ${B} is up to date`);
    expect(await said('update', '--rollback', '--offline')).toContain(`back from ${B} to ${A}`);
    expect(await world.version()).toBe(A);

    expect(await said('update', '5.5.5')).toContain('lists no a3s 5.5.5');
    world.env.A3S_RELEASE_URL = world.server.notLoopback;
    expect(await said('update')).toContain('plain HTTP is accepted only');
    world.env.A3S_RELEASE_URL = world.workspace;
    for (const [name, file] of Object.entries(releases[C])) world.write(name, file);
    await world.a3s('update', `v${C}`);
    expect([await world.version(), world.folders().length]).toEqual([C, 2]);
  });

  test('a bad release changes nothing', async () => {
    const world = await installed(A);
    await expectEachRefused(world, () => world.a3s('update'));
  });

  test('a full disk changes nothing', () => expectFullDisk(['./a3s', 'update']));

  test('a second update is refused while one runs, and Ctrl+C leaves nothing behind', async () => {
    const world = await installed(A);
    const before = world.folders();
    world.server.files = { ...releases[B], [archiveB]: (response) => response.write('begun') };
    const first = world.start(['update'], { command: world.command });
    await until(() => world.server.requests.includes(`/${archiveB}`));
    expect((await world.a3s('update')).stderr).toContain('Another update is running');
    world.server.files = releases[C];
    expect((await world.install(DASH, [], { A3S_RELEASE_URL: world.server.url })).stderr).toContain(
      'Another update is running',
    );
    first.child.kill('SIGINT');
    expect(await first.finished).toMatchObject({ code: 130 });
    expect([await world.version(), world.folders()]).toEqual([A, before]);
  });

  test('killed before any one of its changes to the disk, it leaves a version that runs', async () => {
    const world = await installed(A, B);
    world.write(
      'kill.cjs',
      `const fs = require('node:fs');
      let left = Number(process.env.STEPS);
      for (const name of ['mkdirSync', 'writeFileSync', 'chmodSync', 'symlinkSync', 'renameSync', 'rmSync']) {
        const real = fs[name];
        fs[name] = (...args) => {
          if (String(args[0]).includes('.a3s-install') && !String(args[0]).includes('/lock.') && left-- === 0) process.kill(process.pid, 'SIGKILL');
          return real(...args);
        };
      }`,
    );
    let steps = 0;
    for (let code = null; code === null; steps++) {
      const env = { ...world.env, STEPS: `${steps}`, NODE_OPTIONS: `--require ${world.path('kill.cjs')}` };
      ({ code } = await world.run(['update'], { command: world.command, env }));
      expect(code === null ? [A, B] : [B]).toContain(await world.version());
      // Clearing up after the last kill is no part of the next count.
      await world.a3s('update', A);
    }
    expect(steps).toBeGreaterThan(8);
    expect(world.folders()).toHaveLength(2);
  }, 180_000);
});

describe('/update', () => {
  const restartsIntoTheSession = async (node) => {
    const world = await installed(A, B, { script: ['First answer.', 'Second answer.'] });
    const script = join(world.dir, '.a3s-install', world.folders()[0], 'bin/a3s.js');
    const terminal = world.terminal(['--sandbox', 'off'], { command: [node, script] });
    await terminal.enter('Remember the number 7');
    await terminal.sees('First answer.');
    await terminal.idle();
    await terminal.enter('/update');
    await terminal.sees(/Updated a3s from .*First answer.*The sandbox is off.*% context/s, 40_000);
    await terminal.enter('/update check');
    await terminal.sees(`a3s ${B} is up to date`);
    await terminal.enter('Which number?');
    await terminal.sees('Second answer.');
    expect(world.model.requests[1].raw).toContain('Remember the number 7');
    await terminal.idle();
    await terminal.enter('/exit');
    expect([await terminal.exited, world.sessionFiles().length]).toEqual([0, 1]);
  };
  describeWith('node20', 'on Node 20', (node) =>
    test('it restarts into the session', () => restartsIntoTheSession(node)),
  );
  describeWith('node24', 'on Node 24', (node) =>
    test('it restarts into the session', () => restartsIntoTheSession(node)),
  );

  test('Esc cancels it, and a prompt that is being typed holds the restart back', async () => {
    const world = await installed(A);
    const gate = held();
    world.server.files = {
      ...releases[B],
      [archiveB]: (response) => gate.wait().then(() => response.end(releases[B][archiveB])),
    };
    const terminal = world.terminal([], { command: world.command });
    const downloads = () => world.server.requests.filter((url) => url.endsWith(archiveB)).length;
    await terminal.enter('/update');
    await until(() => downloads() === 1);
    terminal.type(KEYS.escape);
    await terminal.sees('The update was stopped');
    await terminal.until(() => terminal.cursorRow() === '› /update');
    terminal.type(KEYS.enter);
    await until(() => downloads() === 2);
    terminal.type('half a thought');
    await terminal.sees('half a thought');
    gate.release();
    await terminal.sees(/Run \/update again.*half a thought/s);
    expect(await world.version()).toBe(B);
  });
});
