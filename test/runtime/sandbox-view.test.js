import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, runCalls } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });
const write = (file_path, content = 'new') => call('write', { file_path, content });
const read = (file_path) => call('read', { file_path });

/** Runs the calls in `folder`, and approves every question, for once or with `scope`. Gives the questions. */
async function approving(world, calls, { folder = world.workspace, mode = 'accept', scope } = {}) {
  world.model.script = [{ calls }];
  const session = (await world.agent()).session(folder, { mode, confirmationPolicy: { enabled: true } });
  const questions = [];
  session.subscribe(({ type, payload }) => {
    if (type !== 'confirmation_required') return;
    questions.push(payload);
    session.confirmToolUse(payload.tool_id, true, undefined, scope);
  });
  await session.send('go');
  return { questions, session };
}

describeWith('bubblewrap', 'the home', () => {
  const files = {
    '../home/other/.env': 'A=hunter2',
    '../home/other/notes': 'plain',
    '../home/.zshrc': 'export A=hunter2',
    '../home/.m2/settings.xml':
      '<settings><mirror><url>https://mirror.example</url></mirror><server><password>hunter2</password></server></settings>',
    '../home/.npmrc': 'registry=https://npm.example/\n//npm.example/:_authToken=hunter2\n',
    '../home/.cargo/credentials.toml': 'token = "hunter2"',
    '../home/.gradle/daemon/out.log': 'hunter2',
    '../home/.cache/browser/cookies': 'hunter2',
  };

  test.each(['plan', 'auto'])('is hidden in %s mode, but for settings without their tokens', async (mode) => {
    const calls = [
      bash('cat ~/other/.env ~/.zshrc; grep -r hunter ~'),
      read('~/.zshrc'),
      call('grep', { pattern: 'hunter', path: '~' }),
      bash('cat ~/.m2/settings.xml ~/.npmrc'),
    ];
    const { results } = await runCalls(calls, { files, session: { mode } });
    expect(results.join()).not.toContain('hunter2');
    expect(results[0]).toMatch(/The sandbox hides \S+other\/\.env/);
    expect(results[3]).toMatch(/mirror\.example.*registry=https:\/\/npm\.example/s);
  });

  test('refuses a write, as does the folder around the workspace', async () => {
    const { results } = await runCalls(
      ['~/new', '~/.ssh', '../new', '/var/tmp/new'].map((path) => bash(`touch ${path}`)),
    );
    for (const result of results) expect(result).toContain('Read-only file system');
  });

  test('opens what sandbox.readable names, without its secrets', async () => {
    const { results } = await runCalls(
      [bash('cat ~/other/notes'), read('~/other/notes'), bash('cat ~/other/.env; touch ~/other/x')],
      {
        files: { ...files, '../home/other/.env': 'TOKEN=hunter2' },
        config: 'sandbox { readable = ["~/other"] }',
      },
    );
    expect(results.slice(0, 2)).toEqual(['plain', '1\tplain']);
    expect(results[2]).toContain('Read-only');
    expect(results[2]).not.toContain('hunter2');
  });

  test('a granted folder opens to commands too, and the home itself is never offered', async () => {
    const world = await createWorld({ files });
    const calls = [
      read('~/other/notes'),
      bash('cat ~/other/notes'),
      write('~/other/a'),
      bash('touch ~/other/b'),
      read('~/.zshrc'),
    ];
    const { questions } = await approving(world, calls, { scope: 'session' });
    expect(questions.map(({ grants }) => grants)).toEqual([
      [`readable(${world.home}/other)`],
      [`writable(${world.home}/other)`],
      [`read(${world.home}/.zshrc)`],
    ]);
    expect([world.results()[1], world.exists('../home/other/b')]).toEqual(['plain', true]);
  });

  test("keeps git's identity, through a symlink and an include", async () => {
    const { results } = await runCalls(
      [bash('git init -q; git add -A; git commit -qm a; git log --format="%an %ae" --name-only; ls ~/dotfiles')],
      {
        files: {
          kept: '',
          ignored: '',
          '../home/dotfiles/gitconfig':
            '[user]\nname = Ada\n[include]\npath = ~/work.inc ; job\r\n[core]\nexcludesfile = ~/.ignores',
          '../home/work.inc': '[user]\nemail = ada@example.com',
          '../home/.ignores': 'ignored',
        },
        prepare: (world) => world.sh('ln -s dotfiles/gitconfig ~/.gitconfig'),
      },
    );
    expect(results[0]).toMatch(/^Ada ada@example.com\n\nkept\nls: .*No such file/);
  });

  test('is not opened by a repository of dotfiles', async () => {
    const world = await createWorld({
      files: { ...files, '../home/project/f': '' },
      script: [{ calls: [bash('cat ../.zshrc; git show HEAD:.zshrc'), read('../.zshrc')] }],
    });
    world.sh('cd ~; git init -q; git add .zshrc; git -c user.name=a -c user.email=a@b commit -qm a');
    await (await world.agent()).session(join(world.home, 'project'), { mode: 'auto' }).send('go');
    expect(world.results().join()).not.toContain('hunter2');
  });

  test('as the workspace takes new files, but no start-up file', async () => {
    const visible = [
      'echo x > .zshrc',
      'cd .a3s/..; cp notes ~/.zshrc',
      'mv notes .zshrc',
      'touch .config/fish/a.fish',
    ];
    const calls = ['echo x > notes', ...visible, `node -e "fs.writeFileSync('.zshrc', 'x')"`].map((each) => bash(each));
    const world = await createWorld({ script: [{ calls }] });
    await (await world.agent()).session(world.home, { mode: 'auto' }).send('go');
    expect([world.exists('../home/.zshrc'), world.exists('../home/notes')]).toEqual([false, true]);
    expect(world.results().slice(1)).toEqual([
      ...visible.map(() => expect.stringMatching(/^Not run. A sandboxed command may not create ~/)),
      expect.stringMatching(/may not create ~\/.zshrc.*was moved/),
    ]);
  });

  test("sessions' logs are hidden from commands, searches and file tools", async () => {
    const logs = ['.a3s/tui/sessions/v1/sessions/old.jsonl', 'api/.a3s/tui/sessions/v1/sessions/old.jsonl'];
    const calls = [
      bash('grep -r hunter .'),
      call('grep', { pattern: 'hunter' }),
      call('grep', { pattern: 'hunter', path: '.a3s' }),
      ...logs.map(read),
    ];
    const { results } = await runCalls(calls, { files: Object.fromEntries(logs.map((name) => [name, 'hunter2'])) });
    expect(results.join()).not.toContain('hunter2');
    expect(results[0]).toBe('[Exit code 1.]');
  });
});

describeWith('bubblewrap', 'file tools and commands', () => {
  test('share a /tmp of their own, unasked', async () => {
    const world = await createWorld();
    const script = `/tmp/${basename(world.base)}.js`;
    const calls = [
      write(script, 'console.log(6 * 7)'),
      bash(`cat ${script}`),
      call('grep', { pattern: 'console', path: '/tmp' }),
      write('/tmp/a3s-made/in/here'),
      bash('cat here', { workdir: '/tmp/a3s-made/in' }),
    ];
    const { questions } = await approving(world, calls, { mode: 'default' });
    expect([questions, existsSync(script)]).toEqual([[], false]);
    expect(world.results().slice(0, 3)).toEqual([
      `Created ${script} (+1 -0).`,
      'console.log(6 * 7)',
      `${script}:1:console.log(6 * 7)`,
    ]);
    expect(world.results()[4]).toBe('new');
    expect((await runCalls([bash('echo back > /tmp/a3s-out'), read('/tmp/a3s-out')])).results[1]).toBe('1\tback');
  });

  test("ask for a file in the host's /tmp, and tell a command outside where its own is", async () => {
    const world = await createWorld({ files: { '../shot.txt': 'users' } });
    const calls = [read('../shot.txt'), write('/tmp/a3s-body.md'), bash('cat /tmp/a3s-body.md', { unsandboxed: true })];
    const { questions } = await approving(world, calls);
    expect([questions.length, world.results()[0]]).toEqual([2, '1\tusers']);
    expect(world.results()[2]).toMatch(/its \/tmp\/a3s-body.md is at \S+\/tmp\/a3s-body.md/);
  });

  test("read the system, but not a3s's own process", async () => {
    const { results } = await runCalls([read('/etc/passwd'), read('/proc/self/environ')]);
    expect(results).toEqual([expect.stringContaining('root:'), expect.stringContaining('outside the workspace')]);
  });

  test('agree with the sandbox off, where secrets and deny rules still hold', async () => {
    const calls = [write('../beside'), read('~/notes'), read('~/.ssh/id'), read('~/private/a')];
    const { world, results } = await runCalls(calls, {
      files: { '../home/notes': 'plain', '../home/.ssh/id': 'hunter2', '../home/private/a': 'hunter2' },
      config: 'permissions { deny = ["read(~/private/**)"] }',
      session: { sandbox: 'off' },
    });
    expect([world.read('../beside'), results[1], results.join().includes('hunter2')]).toEqual([
      'new',
      '1\tplain',
      false,
    ]);
  });

  test.runIf(process.getuid() === 0)("a socket in another user's closed folder does not stop the sandbox", async () => {
    // The sandbox hides the temporary folders, and the checkout may be in one.
    const folder = mkdtempSync('/var/lib/a3s-test-');
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const server = createServer().listen(join(folder, 's'));
    await once(server, 'listening');
    onTestFinished(() => server.close());
    chownSync(folder, 12345, 12345);
    chmodSync(folder, 0o700);
    const { results } = await runCalls([bash('echo up'), read(join(folder, 'diary'))]);
    expect(results).toEqual(['up', expect.stringContaining('outside the workspace')]);
  });
});

describeWith('bubblewrap', "a repository's subfolder", () => {
  async function monorepo() {
    const world = await createWorld({
      files: {
        '.gitignore': 'node_modules\n',
        'package.json': '{"workspaces": ["packages/*"]}',
        'packages/a/package.json': '{"name": "a", "version": "1.0.0"}',
        'packages/a/f': 'one',
        'packages/shared/x': 'one',
      },
    });
    world.initGit();
    world.sh(`git branch -m main; git checkout -qb both; echo -n two | tee packages/a/f > packages/shared/x; git commit -qam both
      git checkout -qb own main; echo -n own > packages/a/f; git commit -qam own; git checkout -q main`);
    const state = () =>
      world.sh('git branch --show-current; cat packages/a/f packages/shared/x; git status --porcelain');
    return { world, folder: world.path('packages/a'), state };
  }

  test('reads the repository, and uses git unasked where that stays inside', async () => {
    const { world, folder, state } = await monorepo();
    const inside =
      'git checkout -qb topic && echo x >> f && git stash -q && git stash pop -q && git checkout -q -- f && git reset -q --hard && git restore . && git switch -q own';
    const { questions } = await approving(world, [read('../shared/x'), bash(inside)], { folder });
    expect([questions, world.results(), state()]).toEqual([[], ['1\tone', '[No output.]'], 'own\nownone']);
  });

  test('asks for the repository before a checkout, which undo takes back whole', async () => {
    const { world, folder, state } = await monorepo();
    const { questions, session } = await approving(world, [bash('git checkout -q both'), bash('touch ../shared/y')], {
      folder,
    });
    expect([questions.map(({ grants }) => grants), state()]).toEqual([
      [[`writable(${world.workspace})`]],
      'both\ntwotwo',
    ]);
    await session.undo();
    expect(state()).toBe('main\noneone');
  });

  test('asks for it before an install', async () => {
    const { world, folder } = await monorepo();
    const { questions } = await approving(world, [bash('npm install --offline --no-audit')], { folder });
    expect([questions.length, readdirSync(world.path('node_modules'))]).toEqual([1, expect.arrayContaining(['a'])]);
  });

  test('never gets half a checkout, even from a script', async () => {
    const { world, folder, state } = await monorepo();
    writeFileSync(world.path('.git/info/exclude'), 'go.sh');
    world.write('packages/a/go.sh', 'git -c a.b=c -C . merge both');
    await approving(world, [bash('git checkout both'), bash('sh go.sh')], { folder, mode: 'auto' });
    for (const result of world.results()) expect(result).toContain(`--add-dir ${world.workspace}`);
    expect(state()).toBe('main\noneone');
  });
});

describeWith('bubblewrap', 'a prepare script that sets core.hooksPath', () => {
  const files = {
    'package.json':
      '{"scripts": {"prepare": "git config core.hooksPath .husky/_ && mkdir -p .husky/_ && echo new > .husky/_/h"}}',
    '.husky/pre-commit': '',
  };
  const install = bash('npm install --offline --no-audit --silent');

  test('finishes, and the setting waits for the user', async () => {
    const { world, results } = await runCalls([install], { files, prepare: (world) => world.initGit() });
    expect(results[0]).toMatch(/^\[core.hooksPath was not set.*git config core.hooksPath .husky\/_\]$/);
    expect(world.read('.git/config')).not.toMatch(/hookspath/i);
  });

  test('finishes where it is set already, and the hooks stay as they are', async () => {
    const prepare = (world) => world.initGit() + world.sh('git config core.hooksPath .husky/_');
    const { world, results } = await runCalls([install], { files: { ...files, '.husky/_/h': 'old' }, prepare });
    expect([results[0], world.read('.husky/_/h')]).toEqual(['[No output.]', 'old']);
  });
});
