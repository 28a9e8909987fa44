import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Channel, isNewer, parseSums } from '../../src/runtime/features/update/channel.ts';
import { detectInstallMethod } from '../../src/runtime/features/update/installation.ts';
import { releaseOf, serve, topOf } from '../support/releases.js';
import { createWorld } from '../support/world.js';

const channelAt = (url) => new Channel(url, {}, new AbortController().signal);

test('a checkout is told its own command, under each name, and asks no server', async () => {
  const server = await serve();
  const world = await createWorld({ env: { A3S_RELEASE_URL: server.url } });
  for (const words of [['update'], ['code', 'update', '--check'], ['self', 'update']])
    expect(await world.run(words)).toMatchObject({ code: 0, stdout: expect.stringContaining('npm run build') });
  const terminal = world.terminal();
  await terminal.enter('/update');
  await terminal.sees('npm run build');
  expect(server.requests).toEqual([]);
});

test.each([
  ['clone', ['clone/.git'], 'git pull && npm run build'],
  ['brew/Cellar/a3s/1.0.0/libexec', ['brew/.git'], 'brew upgrade a3s'],
  ['prefix/lib/node_modules/a3s-code', ['prefix/.git'], 'npm install -g'],
  ['app/node_modules/a3s-code', ['app/.git', 'app/package.json'], 'npm update a3s-code'],
  ['unpacked', ['unpacked/node/bin/node'], 'install.sh'],
])('an a3s in %s is told how it is updated', async (folder, files, command) => {
  const world = await createWorld({ files: Object.fromEntries(files.map((name) => [name, ''])) });
  expect(detectInstallMethod(join(world.workspace, folder)).advice).toContain(command);
});

test('on GitHub an older version is looked for in its own release, and files are read as Windows saves them', async () => {
  const [latest, old] = [releaseOf('2.0.0', 'new'), releaseOf('1.0.0', 'old')];
  const { url } = await serve({
    'releases/latest/download/manifest.json': `\ufeff${latest['manifest.json']}\r\n`,
    'releases/latest/download/SHA256SUMS': latest.SHA256SUMS,
    'releases/download/v1.0.0/SHA256SUMS': `\ufeff${old.SHA256SUMS.slice(0, 64).toUpperCase()} *${topOf('1.0.0')}.tar.gz\r\n`,
  });
  const channel = channelAt(`${url}/releases/latest/download`);
  expect(await channel.latest()).toBe('2.0.0');
  const archive = await channel.archive('1.0.0');
  expect([archive.url.href, archive.sha256]).toEqual([
    `${url}/releases/download/v1.0.0/${topOf('1.0.0')}.tar.gz`,
    old.SHA256SUMS.slice(0, 64),
  ]);
});

test('a redirect to plain HTTP elsewhere, a newer format and an endless manifest are refused', async () => {
  const { url, notLoopback } = await serve({
    'a/manifest.json': (response) => response.writeHead(302, { location: `${notLoopback}/b/manifest.json` }).end(),
    'b/manifest.json': '{"schemaVersion":2,"version":"2.0.0"}',
    'c/manifest.json': ' '.repeat(2 ** 21),
  });
  await expect(channelAt(`${url}/a`).latest()).rejects.toThrow('plain HTTP is accepted only');
  await expect(channelAt(`${url}/b`).latest()).rejects.toThrow('newer format');
  await expect(channelAt(`${url}/c`).latest()).rejects.toThrow('larger than 1 MiB');
});

test('versions are ordered by number, and checksums are found among any other lines', () => {
  const version = fc.tuple(fc.nat(120), fc.nat(120), fc.nat(120));
  const rank = (parts) => parts.reduce((sum, part) => sum * 1000 + part);
  fc.assert(fc.property(version, version, (a, b) => isNewer(a.join('.'), b.join('.')) === rank(a) > rank(b)));
  const line = [fc.stringMatching(/^[\da-f]{64}$/), fc.constantFrom('  ', ' *', '\t'), fc.constantFrom('\n', '\r\n')];
  fc.assert(
    fc.property(
      fc.string(),
      ...line,
      (noise, sum, gap, end) => parseSums(`${noise}${end}${sum}${gap}a.zip${end}${noise}`).get('a.zip') === sum,
    ),
  );
});
