import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { filesIn } from '../../src/runtime/features/remote-git/diff.ts';
import { openBridge } from '../support/bridge.js';
import { GIT_TOKEN, gitService } from '../support/git-server.js';
import { listen } from '../support/listen.js';
import { call } from '../support/model.js';
import { createWorld, ROOT } from '../support/world.js';

const has = (text) => expect.stringContaining(text);
const EMPTY_LISTING = '<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>';

/** The world's workspace is the server's repository. The session's own is an empty bucket. */
async function open({ files = { 'a.txt': 'one\n' }, ...rest } = {}) {
  const world = await createWorld({ files, ...rest });
  world.initGit();
  world.sh('git branch -M main');
  const service = gitService(world.workspace, world.env);
  const baseUrl = `http://127.0.0.1:${await listen(createServer(service))}`;
  const bucket = createServer(({ url }, response) =>
    url.includes('list-type')
      ? response.end(EMPTY_LISTING)
      : response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>'),
  );
  const endpoint = `http://127.0.0.1:${await listen(bucket)}`;
  const workspaceBackend = { bucket: 'code', endpoint, accessKeyId: 'none', secretAccessKey: 'none' };
  const session = (remote, options) =>
    world.session({
      workspaceBackend,
      remoteGit: { baseUrl, repoId: 'team/app', bearerToken: GIT_TOKEN, ...remote },
      ...options,
    });
  return { world, service, session, baseUrl, endpoint };
}

test('the model is offered git, and every operation acts on the real repository', async () => {
  const requests = [
    { command: 'status' },
    { command: 'diff' },
    { command: 'stash', message: '半成品' },
    { command: 'stash' },
    { command: 'branch', name: 'fix/一' },
    { command: 'checkout', ref: 'fix/一' },
    { command: 'branch' },
    { command: 'log' },
    { command: 'remote' },
  ];
  const { world, session } = await open({ script: [{ calls: requests.map((args) => call('git', args)) }] });
  world.sh(`echo two ${GIT_TOKEN} > a.txt; git remote add origin https://me:hunter2@example.com/app`);
  await (await session()).send('go');
  const commit = world.sh('git rev-parse --short=12 HEAD').trim();
  expect(world.results()).toEqual([
    `On main at ${commit}. Uncommitted changes in 1 file.`,
    has('-one\n+two'),
    'Stashed the changes.',
    'stash@{0}: On main: 半成品',
    'Created the branch fix/一 from HEAD.',
    has('fix/一'),
    '* fix/一\n  main',
    has(`${commit} start (test, `),
    'origin\thttps://example.com/app (fetch)\norigin\thttps://example.com/app (push)',
  ]);
  expect([world.sh('git branch --show-current'), world.read('a.txt')]).toEqual(['fix/一\n', 'one\n']);
  expect(world.model.requests[0].raw).toContain('"name":"git"');
  expect(world.model.requests.at(-1).raw).not.toContain(GIT_TOKEN);
  expect(world.payloads('agent_end')[0].verification_summary.status).toBe('unverified');
});

test('conflicts are typed, and other failures name the next step', async () => {
  const { world, session } = await open();
  const own = await session();
  const failure = async (request, on = own) => {
    const { error, details, output } = await on.git(request);
    return [error, details?.errorCode, output];
  };
  world.sh('git branch old; echo two > a.txt; git commit -qam two');
  expect(await failure({ command: 'branch', name: 'old' })).toEqual(['conflict', 'BRANCH_EXISTS', has('another name')]);
  expect(await failure({ command: 'stash', message: 'm' })).toEqual(['conflict', 'NOTHING_TO_STASH', has('clean')]);
  world.write('a.txt', 'three');
  expect(await failure({ command: 'checkout', ref: 'old' })).toEqual(['conflict', 'WORKING_TREE_DIRTY', has('Stash')]);
  expect(await failure('status', await session({ repoId: 'other' }))).toEqual([
    'failed',
    'REPO_NOT_FOUND',
    has('repoId'),
  ]);
  expect(await failure('status', await session({ bearerToken: 'old' }))).toEqual([
    'failed',
    undefined,
    has('bearerToken'),
  ]);
  for (const request of [
    { command: 'worktree' },
    { command: 'checkout', ref: '.' },
    { command: 'stash', subcommand: 'pop' },
    { command: 'log', path: 'a.txt' },
    { command: 'diff', target: '--output=x' },
  ])
    expect((await failure(request))[0]).toBe('invalid_call');
});

test('a read is tried again, and a change never is', async () => {
  const { world, service, session } = await open();
  const own = await session();
  service.faults.status = [(response) => response.writeHead(429).end(), (response) => response.destroy()];
  expect((await own.git('status')).output).toContain('Nothing to commit');
  service.faults['branches/create'] = [(response, act) => Promise.resolve(act()).then(() => response.destroy())];
  expect((await own.git({ command: 'branch', name: 'b' })).output).toContain('outcome is unknown');
  expect([service.requests, world.sh('git branch')]).toEqual([
    ['exists', 'status', 'status', 'status', 'branches/create'],
    '  b\n* main\n',
  ]);
  service.faults.log = [(response) => response.end('<html>')];
  expect((await own.git('log')).output).toContain('does not fit the protocol');
  service.faults.exists = [() => {}];
  expect((await (await session({ requestTimeoutMs: 1 })).git('log')).output).toContain('no answer within 1 ms');
});

test('modes and rules hold, and a forced checkout is never unasked', async () => {
  const { world, session } = await open();
  const errorOf = async (args, options) => (await (await session({}, options)).governedTool('git', args)).error;
  const create = { command: 'branch', name: 'b' };
  const force = { command: 'checkout', ref: 'main', force: true };
  world.write('a.txt', 'mine');
  expect(await errorOf({ command: 'status' }, { mode: 'plan' })).toBe(undefined);
  for (const options of [{ mode: 'plan' }, { mode: 'default' }, { deny: ['bash(git branch:*)'] }])
    expect(await errorOf(create, options)).toBe('denied');
  expect([await errorOf(force), world.read('a.txt'), world.sh('git branch')]).toEqual(['denied', 'mine', '* main\n']);
  expect(await errorOf(force, { permissionPolicy: { allow: ['git(git checkout --force:*)'] } })).toBe(undefined);
  expect(world.read('a.txt')).toBe('one\n');
});

test('a diff leaves out secret and denied files, and keeps to its limits', async () => {
  const names = ['.env', '私 密/a.txt', 'src/b c.txt', 'z.txt'];
  const { world, session } = await open({ files: Object.fromEntries(names.map((name) => [name, 'old\n'])) });
  for (const [n, name] of names.entries()) world.write(name, `new${n} 中文\n`);
  const diff = async (args, remote) =>
    (await (await session(remote, { deny: ['read(私 密/**)'] })).governedTool('git', { command: 'diff', ...args }))
      .output;
  const all = await diff();
  expect([all.match(/new\d/g), all]).toEqual([['new2', 'new3'], has('denied: .env, 私 密/a.txt')]);
  for (const args of [{ target: 'HEAD:私 密' }, { base: 'HEAD:私 密', target: 'HEAD:src' }])
    expect(await diff(args)).toContain('Narrow it with path');
  const narrowed = await diff({ path: 'src' });
  expect(narrowed.match(/new\d/g)).toEqual(['new2']);
  expect(await diff({ path: 'src' }, { maxDiffBytes: Buffer.byteLength(narrowed) - 1 })).toMatch(/中\n\[Cut at/);
  world.sh('git commit -qam second');
  expect((await (await session({ maxLogEntries: 1 })).git('log')).output).toMatch(/^\w+ second .*\n.*maxLogEntries/);
});

test("a diff's files add up to the diff", () => {
  const unit = fc.constantFrom('diff --git ', 'a/x', ' b/x', '\n', '\r\n', '@@', '--- ', '"', '\\303', 'rename to ');
  fc.assert(
    fc.property(
      fc.string({ unit }),
      (diff) =>
        filesIn(diff)
          .map(({ text }) => text)
          .join('') === diff,
    ),
  );
});

test('mutual TLS takes PEM text or files, and each side checks the other', async () => {
  const { world, service, session } = await open();
  for (const name of ['server', 'client'])
    world.sh(
      `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1 -keyout ../${name}.key -out ../${name}.crt`,
    );
  const [key, cert, ca] = ['server.key', 'server.crt', 'client.crt'].map((name) => world.read(`../${name}`));
  const baseUrl = `https://127.0.0.1:${await listen(createTlsServer({ key, cert, ca, requestCert: true }, service))}`;
  const status = async (tls) => (await (await session({ baseUrl, ...tls })).git('status')).output;
  const pair = { clientCertPem: ca, clientKeyPem: world.path('../client.key') };
  expect(await status(pair)).toContain('Check caPem');
  expect(await status({ caPem: cert })).toContain('failed');
  expect(await status({ caPem: cert, clientCertPem: cert, clientKeyPem: key })).toContain('failed');
  expect(await status({ caPem: cert, ...pair, clientKeyPem: 'missing.key' })).toContain('clientKeyPem is neither');
  expect(service.requests).toEqual([]);
  expect(await status({ caPem: cert, ...pair })).toContain('On main');
  // As an editor on Windows saves them.
  const saved = (pem) => `\ufeff${pem.replaceAll('\n', '\r\n')}`;
  expect(await status({ ...pair, caPem: saved(cert), clientCertPem: saved(ca) })).toContain('On main');
});

test('options that cannot work, or would leak the token, are refused at creation', async () => {
  const { session } = await open();
  await expect(session({ clientCertPem: 'a.crt' })).rejects.toThrow('half of a client certificate');
  await expect(session({ baseUrl: 'http://git.invalid' })).rejects.toThrow('unencrypted');
  await expect(session({ bearerToken: 'a\r\nb: c' })).rejects.toThrow('no space or line break');
  await expect(session({ repoId: '..' })).rejects.toThrow('must be a name');
  await expect(session({}, { workspaceBackend: undefined })).rejects.toThrow('in a bucket');
});

test('it works through the bridge, and in remote-git.mjs', async () => {
  const { world, baseUrl, endpoint } = await open();
  const bridge = openBridge(world);
  const session = await bridge.session({
    workspace_backend: { bucket: 'code', endpoint, access_key_id: 'none', secret_access_key: 'none' },
    remote_git: { base_url: baseUrl, repo_id: 'team/app', bearer_token: GIT_TOKEN },
  });
  expect((await bridge.call('session_git', { ...session, request: { command: 'branch' } })).output).toBe('* main');
  const env = { ...world.env, GIT_TOKEN, S3_ENDPOINT: endpoint };
  const example = world.run([join(ROOT, 'examples/remote-git.mjs'), baseUrl, 'team/app'], {
    command: [process.execPath],
    env,
  });
  expect(await example).toEqual({ code: 0, stderr: '', stdout: expect.stringMatching(/^On main .*\n\w+ start /) });
});
