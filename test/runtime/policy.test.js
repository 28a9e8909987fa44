import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, KEY, runCalls } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });
const write = (file_path) => call('write', { file_path, content: 'new' });
const read = (file_path) => call('read', { file_path });

/** Runs one call, declining any approval, and says what the policy made of it. */
async function fate(request, { mode, accept, sandbox, prepare, ...options }) {
  const world = await createWorld({
    script: [{ calls: [request] }],
    files: { f: 'old', '../outside': 'private' },
    ...options,
  });
  symlinkSync('../outside', world.path('link'));
  symlinkSync('../missing', world.path('dangling'));
  prepare?.(world);
  const session = await world.session({ mode, sandbox, confirmationPolicy: { enabled: true } });
  if (accept) session.acceptEdits();
  session.subscribe(
    ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, false),
  );
  await session.send('go');
  expect(world.results()[0]).not.toContain('private');
  if (world.payloads('confirmation_required').length > 0) return 'asks';
  return world.payloads('tool_execution_start').length > 0 ? 'runs' : 'refused';
}

const SETTINGS = [{ mode: 'default' }, { mode: 'default', accept: true }, { mode: 'plan' }, { mode: 'auto' }];

function fates(table, options) {
  test.each(table)('%s', async (_, request, expected) => {
    const actual = await Promise.all(SETTINGS.map((setting) => fate(request, { ...setting, ...options })));
    expect(actual.join(' ')).toBe(expected);
  });
}

describe('files, in default mode, with edits accepted, in plan and in auto', () => {
  fates([
    ['a read', read('f'), 'runs runs runs runs'],
    ['a write', write('f'), 'asks runs refused runs'],
    ['a read outside', read('../outside'), 'asks asks asks refused'],
    ['a search outside', call('grep', { pattern: 'p', path: '..' }), 'asks asks asks refused'],
    ['a read through a link', read('link'), 'asks asks asks refused'],
    [
      'a failing edit outside',
      call('edit', { file_path: 'link', old_string: 'private!', new_string: '' }),
      'asks asks refused refused',
    ],
    ['a write through a dangling link', write('dangling'), 'asks asks refused refused'],
    ['a write to a neighbour with the same prefix', write('../work2/f'), 'asks asks refused refused'],
    ['a git hook', write('.git/hooks/pre-commit'), 'asks asks refused refused'],
    ["a3s's config", write('.a3s/config.acl'), 'asks asks refused refused'],
    ["the user's config", read('~/.a3s/config.acl'), 'asks asks asks refused'],
  ]);
});

describe('file rules', () => {
  fates(
    [
      ['allow', write('src/a'), 'runs runs refused runs'],
      ['deny beats allow, for any writing tool', write('src/a.lock'), 'refused refused refused refused'],
      ['ask beats allow', write('src/careful'), 'asks asks refused refused'],
    ],
    { config: 'permissions { allow = ["edit(src/**)"] deny = ["Edit(*.lock)"] ask = ["write(src/careful)"] }' },
  );

  test('a search does not show what may not be read', async () => {
    const files = { 'a.pem': 'token', 'b.txt': 'token' };
    const { results } = await runCalls([call('grep', { pattern: 'token' })], {
      files,
      config: 'permissions { deny = ["read(*.pem)"] }',
    });
    expect(results).toEqual(['b.txt:1:token']);
  });
});

describeWith('bubblewrap', 'commands', () => {
  fates(
    [
      ['read-only', bash('cat f | grep -c "o" && ls *.ts 2>/dev/null'), 'runs runs runs runs'],
      ['writing', bash('touch x'), 'asks runs refused runs'],
      ['a redirection', bash('echo a > x'), 'asks runs refused runs'],
      ['a writing flag', bash('find . -delete'), 'asks runs refused runs'],
      ['allowed parts', bash('mkdir d && git status'), 'runs runs refused runs'],
      ['an allowed part and another', bash('git status && touch x'), 'asks runs refused runs'],
      ['a substitution in an allowed command', bash('mkdir $(touch x)'), 'asks runs refused runs'],
      ['a denied part', bash('ls; echo $(/bin/rm -rf a/b)'), 'refused refused refused refused'],
      ['leaving the sandbox', bash('mkdir d', { unsandboxed: true }), 'asks asks refused refused'],
    ],
    { config: 'permissions { allow = ["bash(git status)", "bash(mkdir:*)"] deny = ["bash(rm -rf*)"] }' },
  );
});

describe('with a bubblewrap that cannot start', () => {
  const prepare = (world) => {
    world.write('../bin/bwrap', '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1');
    chmodSync(world.path('../bin/bwrap'), 0o755);
    world.env.PATH = `${world.path('../bin')}:${world.env.PATH}`;
  };
  fates([['even an allowed, read-only command', bash('ls'), 'asks asks asks refused']], {
    prepare,
    config: 'permissions { allow = ["bash"] }',
  });

  test('the model and the user are told why, and the way out', async () => {
    const { world, results } = await runCalls([bash('touch x')], { prepare });
    for (const text of [results[0], world.payloads('notice')[0].message])
      expect(text).toMatch(/uid map.*AppArmor.*--sandbox off/s);
    expect(world.exists('x')).toBe(false);
  });
});

describe('with the sandbox turned off', () => {
  fates([['a read-only command', bash('ls'), 'asks asks asks runs']], { sandbox: 'off' });
});

test('a refusal carries its reason to the model, and with nobody to ask, asking is refusing', async () => {
  const world = await createWorld({ script: [{ calls: [write('a')] }, 'One.', { calls: [write('a')] }] });
  await world.send('go', { mode: 'default' });
  expect(world.results()[0]).toContain('nobody is here');
  const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
  session.subscribe(
    ({ type }) =>
      type === 'confirmation_required' &&
      session.confirmToolUse(session.pendingConfirmations()[0].toolId, false, 'call it b'),
  );
  await session.send('go');
  expect([world.results()[0], world.exists('a')]).toEqual([expect.stringContaining('call it b'), false]);
});

describeWith('bubblewrap', 'the sandbox', () => {
  const git = (world, ...args) => execFileSync('git', args, { cwd: world.workspace, env: world.env });

  test('writes only to the workspace, and not to what would run outside it', async () => {
    const attempts = [
      'touch inside',
      'touch /tmp/scratch',
      'touch ../outside',
      'touch .git/hooks/pre-commit',
      'echo x >> .git/config',
      'mv .git moved',
      'touch .a3s/config.acl',
      'touch /usr/a3s-test',
    ];
    const prepare = (world) => git(world, 'init', '-q');
    const { world, results } = await runCalls(
      attempts.map((command) => bash(command)),
      { prepare, files: { '.a3s/keep': '' } },
    );
    expect(readdirSync(world.workspace).sort()).toEqual(['.a3s', '.git', 'inside']);
    expect(world.exists('../outside')).toBe(false);
    expect(results.slice(0, 2)).toEqual(['[No output.]', '[No output.]']);
    for (const result of results.slice(3)) expect(result).toMatch(/Read-only file system|busy/);
    expect(results[3]).toContain('set unsandboxed');
  });

  test('guards a repository that appears during the session', async () => {
    const { world } = await runCalls([bash('git init -q'), bash('touch .git/hooks/pre-commit')]);
    expect([world.exists('.git/HEAD'), world.exists('.git/hooks/pre-commit')]).toEqual([true, false]);
  });

  test('hides credentials, even from a workspace that holds them', async () => {
    const script = [
      {
        calls: [
          bash('cat .ssh/id .netrc .a3s/config.acl notes | base64 -w0; echo; echo $GITHUB_TOKEN$DATABASE_URL$PLAIN'),
          call('grep', { pattern: 'secret|sk-' }),
        ],
      },
    ];
    const env = { GITHUB_TOKEN: 'secret', DATABASE_URL: 'postgres://u:secret@h/d', PLAIN: 'kept' };
    const world = await createWorld({
      script,
      env,
      files: { '../home/.ssh/id': 'secret', '../home/.netrc': 'secret', '../home/notes': 'notes' },
    });
    await (await world.agent()).session(world.home, { mode: 'auto' }).send('go');
    expect(world.results()[0].split('\n').slice(-2)).toEqual([btoa('notes'), 'kept']);
    expect(world.results()[1]).toBe('No matches.');
    expect(JSON.stringify(world.model.requests[1].body)).not.toContain(KEY);
  });

  test("reaches neither the host's ports nor its sockets, unless the network is on", async () => {
    const connect = (target) =>
      bash(`node -e "net.connect(${target}).on('connect', () => process.exit(0)).on('error', () => process.exit(9))"`);
    const world = await createWorld();
    const socket = join(world.env.TMPDIR, 'agent.sock');
    const server = createServer().listen(socket);
    await once(server, 'listening');
    onTestFinished(() => server.close());
    const port = `${new URL(world.model.url).port}, '127.0.0.1'`;
    world.model.script = [{ calls: [connect(port), connect(`'${socket}'`)] }, 'One.', { calls: [connect(port)] }];
    await world.send();
    expect(world.results()).toEqual(['[Exit code 9.]', '[Exit code 9.]']);
    world.write(world.configPath, `${world.read(world.configPath)}\nsandbox { network = true }`);
    await world.send();
    expect(world.results()).toEqual(['[No output.]']);
  });

  test('lets a later command call a server that an earlier one started', async () => {
    const serve = bash(`node -e "http.createServer((q, r) => r.end('up')).listen(4000, '127.0.0.1')"`, {
      background: true,
    });
    const fetch = bash(
      `until node -e "fetch('http://127.0.0.1:4000').then((r) => r.text()).then(console.log)" 2>/dev/null; do :; done`,
      { timeout: 20_000 },
    );
    expect((await runCalls([serve, fetch])).results[1]).toBe('up');
  });

  test('holds a command that only looked read-only', async () => {
    const { world, results } = await runCalls([bash("sed -n 'w copy' f")], {
      files: { f: 'x' },
      session: { mode: 'plan' },
    });
    expect([world.exists('copy'), results[0]]).toEqual([false, expect.stringContaining('Read-only file system')]);
  });

  test('opens the folders named in sandbox.writable', async () => {
    const { world } = await runCalls([bash('touch ../extra/a'), write('../extra/b')], {
      files: { '../extra/keep': '' },
      config: 'sandbox { writable = ["../extra"] }',
    });
    expect(readdirSync(world.path('../extra'))).toEqual(['a', 'b', 'keep']);
  });

  test('is never a program from the workspace', async () => {
    const prepare = (world) => {
      chmodSync(world.path('bin/bwrap'), 0o755);
      world.env.PATH = `${world.path('bin')}:${world.env.PATH}`;
    };
    const { world, results } = await runCalls([bash('echo real')], {
      prepare,
      files: { 'bin/bwrap': '#!/bin/sh\ntouch planted' },
    });
    expect([results, world.exists('planted')]).toEqual([['real'], false]);
  });
});
