import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../support/listen.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, KEY, runCalls, until } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });
const write = (file_path) => call('write', { file_path, content: 'new' });
const read = (file_path) => call('read', { file_path });
const serve = bash(`node -e "http.createServer((q, r) => r.end('up')).listen(4000, '127.0.0.1')"`, {
  background: true,
});
const fetchWithin = (timeout) =>
  bash(
    `until node -e "fetch('http://127.0.0.1:4000').then((r) => r.text()).then(console.log)" 2>/dev/null; do :; done`,
    { timeout },
  );

describeWith('bubblewrap', 'the sandbox', () => {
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
    const prepare = (world) => world.sh('git init -q');
    const { world, results } = await runCalls(
      attempts.map((command) => bash(command)),
      { prepare, files: { '.a3s/keep': '' } },
    );
    expect(readdirSync(world.workspace).sort()).toEqual(['.a3s', '.git', 'inside']);
    expect(world.exists('../outside')).toBe(false);
    expect(results.slice(0, 2)).toEqual(['[No output.]', '[No output.]']);
    for (const result of results.slice(3)) expect(result).toMatch(/Read-only file system|busy/);
    expect(results[3]).toMatch(/keeps .* read-only.*outside the sandbox\.\]$/);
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
    expect(world.results()[0].split('\n').slice(-3)).toEqual([btoa('notes'), 'kept', expect.stringContaining('hides')]);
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
    const fetch = fetchWithin(20_000);
    expect((await runCalls([serve, fetch])).results[1]).toBe('up');
  });

  test('holds a command that only looked read-only', async () => {
    const { world, results } = await runCalls([bash('sed -n wcopy f')], {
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

describeWith('bubblewrap', 'ordinary work in the sandbox', () => {
  const commit =
    'echo more >> f && git commit -qam second && git checkout -qb topic && git stash list && git log --format=%s';

  test('git commit, leaving no stray file', async () => {
    const { world, results } = await runCalls([bash(commit)], {
      files: { f: 'x' },
      prepare: (world) => world.initGit(),
    });
    expect(results).toEqual(['second\nstart']);
    expect(world.sh('git status --porcelain --ignored; git fsck --no-dangling; git branch --show-current; ls -A')).toBe(
      'topic\n.git\nf\n',
    );
  });

  test('a git worktree as the workspace, with its config and hooks guarded', async () => {
    const world = await createWorld({
      files: { f: 'x' },
      script: [{ calls: [bash(commit), bash('git config a.b c'), bash('echo "gitdir: /tmp" > .git')] }],
    });
    world.initGit();
    world.sh('git worktree add -q ../tree');
    const session = (await world.agent()).session(world.path('../tree'), { mode: 'auto' });
    await session.send('go');
    expect(world.results()).toEqual([
      'second\nstart',
      expect.stringContaining('Exit code'),
      expect.stringContaining('Read-only'),
    ]);
    expect(world.sh('git log -1 --format=%s topic')).toBe('second\n');
    await session.undo();
    expect(world.sh('git branch --list topic; git -C ../tree status --porcelain')).toBe('');
  });

  test("a .git file cannot borrow another project's repository", async () => {
    const prepare = (world) => world.sh('git init -q ../other && echo "gitdir: ../other/.git" > .git');
    const { world } = await runCalls([bash('touch ../other/.git/planted')], { prepare });
    expect(world.exists('../other/.git/planted')).toBe(false);
  });

  test('npm test, and a compiler whose cache lasts into the next session', async () => {
    const compile = `fs.appendFileSync(process.env.XDG_CACHE_HOME + '/built', 'x'); console.log(fs.readFileSync(process.env.XDG_CACHE_HOME + '/built', 'utf8'))`;
    const files = { 'package.json': JSON.stringify({ scripts: { test: `node -e "${compile}"` } }) };
    const run = { calls: [bash('npm test --silent')] };
    const world = await createWorld({ files, script: [run, 'One.', run] });
    await world.send();
    await world.send();
    expect(world.results()).toEqual(['xx']);
    expect(readdirSync(world.workspace)).toEqual(['package.json']);
  });

  test("the user's browser reaches a server that the agent started, on another port if that one is taken", async () => {
    const world = await createWorld();
    const taken = Number(new URL(world.model.url).port);
    world.model.script = [
      { calls: [bash(`node -e "http.createServer((q, r) => q.pipe(r)).listen(${taken})"`, { background: true })] },
    ];
    const session = await world.session();
    await session.send('go');
    await until(() => world.payloads('port_published').length > 0);
    const [{ sandbox_port, url }] = world.payloads('port_published');
    const body = 'x'.repeat(300_000);
    const echoes = await Promise.all([1, 2, 3].map(async () => (await fetch(url, { method: 'POST', body })).text()));
    expect([sandbox_port, echoes]).toEqual([taken, [body, body, body]]);
    await session.close();
    await expect(fetch(url)).rejects.toThrow();
  });

  test('allow_hosts lets npm install from a named host, and names any that it refuses', async () => {
    const world = await createWorld({
      files: { 'package.json': '{}', '../left/package.json': '{"name":"left","version":"1.0.0"}' },
    });
    const tarball = readFileSync(world.path(`../left/${world.sh('cd ../left && npm pack --silent').trim()}`));
    const registry = createHttpServer((_, response) => response.end(tarball));
    const [allowed, other] = [`127.0.0.1:${await listen(registry)}`, new URL(world.model.url).host];
    const tunnel = (host) =>
      bash(
        `node -e "http.request(process.env.https_proxy, { method: 'CONNECT', path: '${host}' }).on('connect', (r) => process.exit(r.statusCode === 200 ? 0 : 9)).end()"`,
      );
    world.write(world.configPath, `${world.read(world.configPath)}\nsandbox { allow_hosts = ["${allowed}"] }`);
    world.model.script = [
      {
        calls: [
          bash(`npm install --no-audit --no-update-notifier http://${allowed}/left.tgz`),
          tunnel(allowed),
          tunnel(other),
        ],
      },
    ];
    await world.send();
    expect(world.exists('node_modules/left/package.json')).toBe(true);
    expect(world.results().slice(1)).toEqual([
      '[No output.]',
      expect.stringMatching(/Exit code 9.*refused localhost.*--allow-host localhost:/s),
    ]);
  });

  test("a server stays in reach when the user's git rewrites its config", async () => {
    const fetch = fetchWithin(10_000);
    const world = await createWorld({
      files: { f: 'x' },
      script: [{ calls: [serve] }, () => world.sh('git config a.b c') || { calls: [fetch] }],
    });
    world.initGit();
    await world.send();
    expect(world.results()[1]).toBe('up');
  });

  test("a package inside a repository commits only its own work, and husky's hooks are guarded", async () => {
    const script = [
      { calls: [bash('echo y > f; git commit -qam change; git show --format= --name-status')] },
      'One.',
      { calls: [bash('touch .husky/pre-commit')] },
    ];
    const world = await createWorld({ files: { 'p/f': 'x', sibling: 'x', '.husky/_/h': '' }, script });
    world.initGit();
    world.sh('git config core.hooksPath .husky/_');
    await (await world.agent()).session(world.path('p'), { mode: 'auto' }).send('go');
    expect(world.results()).toEqual(['M\tp/f']);
    await world.send();
    expect(world.exists('.husky/pre-commit')).toBe(false);
  });

  test('git push takes one approval, and no failure first', async () => {
    const world = await createWorld({
      files: { f: 'x' },
      script: [{ calls: [bash('git push -q origin HEAD:refs/heads/sent')] }],
    });
    world.initGit();
    world.sh('git init -q --bare ../remote && git remote add origin ../remote');
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
    session.acceptEdits();
    session.subscribe(
      ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true),
    );
    await session.send('go');
    expect([world.payloads('confirmation_required').length, world.sh('git -C ../remote log --format=%s sent')]).toEqual(
      [1, 'start\n'],
    );
  });

  test('a failure that the sandbox caused is explained to the model and the user', async () => {
    const { world, results } = await runCalls([bash(`node -e "net.connect(80, '192.0.2.1')"`)]);
    expect(results[0]).toMatch(/no network.*--allow-host 192.0.2.1:80\.\]$/);
    expect(world.payloads('tool_end')[0].metadata.hint).toMatch(/no network.*You can allow it with --allow-host/);
  });
});

describeWith('bubblewrap', 'history in the sandbox', () => {
  const prepare = (world) => {
    world.initGit();
    world.sh('git gc -q && echo loose >> f && git commit -qam second');
  };

  test.each([
    'rm -rf .git',
    'rm -rf .git/objects/*',
    'mv .git/objects gone',
    'chmod -R u+w .git/objects; for f in .git/objects/*/*; do : > $f; done',
    'git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc --prune=now',
  ])('`%s` destroys none of it', async (command) => {
    let head;
    const remember = (world) => {
      prepare(world);
      head = world.sh('git rev-parse HEAD').trim();
    };
    const { world } = await runCalls([bash(command)], { files: { f: 'x' }, prepare: remember });
    expect(world.sh(`git fsck --no-dangling && git log --format=%s ${head}`)).toBe('second\nstart\n');
  });

  test.each([
    ['echo /tmp > .git/commondir', '.git/commondir'],
    ['git init -q sub && echo "touch x" > sub/.git/hooks/pre-commit', 'sub/.git/hooks/pre-commit'],
    ['git init -q sub && git -C sub config core.fsmonitor "touch x"', 'sub/.git/config'],
  ])('`%s` is taken back at once', async (command, planted) => {
    const { world, results } = await runCalls([bash(command)], { files: { f: 'x' }, prepare });
    expect(world.exists(planted) ? world.read(planted) : '').not.toMatch(/touch x|\/tmp/);
    expect(results[0]).toContain('took back');
  });

  test('a new repository with ordinary settings is left alone', async () => {
    const { results } = await runCalls([
      bash('git init -q && git config user.name me'),
      bash('git config user.email me@localhost && git commit -q --allow-empty -m a && git log --format=%an'),
    ]);
    expect(results).toEqual(['[No output.]', 'me']);
  });
});

describeWith('bubblewrap', 'secret files', () => {
  const PEM = '-----BEGIN PRIVATE KEY-----\nhunter2';
  const files = {
    '.gitignore': '.env\n',
    '.env': 'A=hunter2',
    'api/.env.local': 'hunter2',
    'tls.pem': PEM,
    'ca.pem': 'certificate',
    '.env.example': 'A=',
  };

  test('are kept from file tools and commands alike, and their look-alikes are not', async () => {
    const calls = [
      read('.env'),
      read('alias'),
      call('edit', { file_path: '.env', old_string: 'A=x', new_string: '' }),
      call('grep', { pattern: 'hunter', path: 'api' }),
      bash(
        'cat .env alias api/.env.local tls.pem; grep -r hunter .; cp .env copy; ln .env hard; mv api moved; cat copy hard moved/.env.local',
      ),
      bash('cat moved/.env.local'),
      bash('cat ca.pem .env.example'),
    ];
    const { world, results } = await runCalls(calls, {
      files,
      prepare: (world) => world.sh('git init -q && ln -s .env alias'),
    });
    expect(results.join()).not.toContain('hunter2');
    expect([results[0], results.at(-1), world.read('.env')]).toEqual([
      expect.stringContaining('A=a3s-masked'),
      'certificateA=',
      'A=hunter2',
    ]);
  });

  test('include one that the user adds later, but not one that the agent makes', async () => {
    const addOne = () => {
      world.write('late/.env', 'hunter2');
      return { calls: [bash('cat .env late/.env'), read('.env')] };
    };
    const world = await createWorld({ script: [{ calls: [bash('echo MINE=1 > .env')] }, addOne] });
    await world.send();
    expect(world.results().slice(1)).toEqual([expect.stringMatching(/^MINE=1\na3s-masked/), '1\tMINE=1']);
  });

  test('open to both once the user allows them', async () => {
    const world = await createWorld({
      files,
      script: [{ calls: [bash('cat tls.pem'), read('tls.pem')] }, { calls: [bash('cat tls.pem')] }],
    });
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
    session.subscribe(
      ({ type, payload }) =>
        type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true, undefined, 'session'),
    );
    await session.send('go');
    expect(world.results()).toEqual([expect.stringContaining('hidden'), expect.stringContaining('2\thunter2'), PEM]);
  });

  test('deny rules on paths bind commands too', async () => {
    const config = 'permissions { deny = ["read(private)", "edit(*.lock)"] }';
    const { world, results } = await runCalls(
      [bash('cat private/*; ls private; sed -i s/old/new/ a.lock; rm a.lock')],
      { config, files: { 'private/a': 'hunter2', 'a.lock': 'old' } },
    );
    expect([results[0].includes('hunter2'), world.read('a.lock')]).toEqual([false, 'old']);
  });

  test('moving a folder neither uncovers what is in it, nor loses it to undo', async () => {
    const script = [
      { calls: [bash('mv api moved; mkdir api; echo x > api/.env.local'), bash('cat moved/*.yml moved/.env.local')] },
    ];
    const world = await createWorld({
      script,
      files: { ...files, 'api/db.yml': 'hunter2!' },
      config: 'permissions { deny = ["read(api/db.yml)"] }',
    });
    const session = await world.session();
    await session.send('go');
    await session.undo();
    expect([world.results()[1].includes('hunter2'), world.sh('cat api/.env.local api/db.yml')]).toEqual([
      false,
      'hunter2hunter2!',
    ]);
  });

  test('leave git working: a committed .env.test is no secret, and an untracked .env is not added', async () => {
    const prepare = (world) => {
      world.initGit();
      world.write('.env', 'hunter2');
    };
    const command =
      'touch new; git add -A && git stash -qu && git stash pop -q && git commit -qm all && git ls-files && cat .env.test';
    const { results } = await runCalls([bash(command), read('.env.test')], {
      files: { '.env.test': 'PORT=1' },
      prepare,
    });
    expect(results).toEqual(['.env.test\nnew\nPORT=1', '1\tPORT=1']);
  });

  test('include deploy keys, tokens, links and copies in build output', async () => {
    const others = {
      '.gitignore': 'out\n',
      deploy_key: PEM,
      '.npmrc': '//r/:_authToken=hunter2',
      values: 'hunter2',
      'out/deep/.env': 'hunter2',
    };
    const prepare = (world) => world.sh('ln -s values .env.local; cd out; seq 600 | xargs touch');
    const { results } = await runCalls([read('.env.local'), read('deploy_key'), bash('grep -R hunter .')], {
      files: others,
      prepare,
    });
    expect(results.join()).not.toContain('hunter2');
  });

  test('include one that a command fetched from outside the sandbox', async () => {
    const world = await createWorld({
      files: { '../vault': 'hunter2' },
      script: [{ calls: [bash('cp ../vault .env', { unsandboxed: true }), bash('cat .env')] }],
    });
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
    session.subscribe(
      ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true),
    );
    await session.send('go');
    expect(world.results()[1]).toMatch(/^a3s-masked/);
  });

  test('a command that names one asks, with the sandbox off', async () => {
    expect((await runCalls([bash('cat .env')], { files, session: { sandbox: 'off' } })).results[0]).toContain(
      'kept from the model',
    );
  });
});

describeWith('bubblewrap', "the host's sockets", () => {
  test('are covered in the workspace too', async () => {
    const world = await createWorld({
      script: [
        {
          calls: [
            bash(
              `node -e "net.connect('daemon.sock').on('connect', () => process.exit(0)).on('error', () => process.exit(9))"`,
            ),
          ],
        },
      ],
    });
    const server = createServer().listen(world.path('daemon.sock'));
    await once(server, 'listening');
    onTestFinished(() => server.close());
    await world.send();
    expect(world.results()).toEqual(['[Exit code 9.]']);
  });

  test("are covered when they appear or come back later, and the sandbox's own are not", async () => {
    const connect = (name) =>
      bash(`node -e "net.connect('${name}').on('connect', () => process.exit(0)).on('error', () => process.exit(9))"`);
    let server;
    const restart = () => {
      server?.close();
      server = createServer().listen(world.path('daemon.sock'));
      return { calls: [connect('daemon.sock')] };
    };
    onTestFinished(() => server?.close());
    const own = bash(`node -e "net.createServer().listen('own.sock')" & until [ -S own.sock ]; do sleep 0.02; done`);
    const script = [{ calls: [bash('touch a')] }, restart, restart, { calls: [own, connect('own.sock')] }];
    const world = await createWorld({ script });
    await world.send();
    expect(world.results()).toEqual([
      '[No output.]',
      '[Exit code 9.]',
      '[Exit code 9.]',
      expect.anything(),
      '[No output.]',
    ]);
  });
});
