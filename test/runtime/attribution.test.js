import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeName, onDisk } from '../../src/runtime/base/fs/file-names.ts';
import { Meter } from '../../src/runtime/base/process/meter.ts';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { attribute } from '../../src/runtime/workspace/checkpoints/attribution/attribute.ts';
import { kindOf } from '../../src/runtime/workspace/checkpoints/attribution/programs.ts';
import { readIntent } from '../../src/runtime/workspace/checkpoints/attribution/read-intent.ts';
import { Timeline } from '../../src/runtime/workspace/checkpoints/attribution/timeline.ts';
import { withoutNewPrograms } from '../../src/runtime/workspace/checkpoints/git-settings.ts';
import { GitIndex } from '../../src/runtime/workspace/git/git-index.ts';
import { WorkspaceWatcher } from '../../src/runtime/workspace/watcher.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { treeOf } from '../support/tree.js';
import { createWorld, until } from '../support/world.js';

const bash = (command) => call('bash', { command });
const FILES = {
  'src/a.js': 'let a\n',
  'src/b.js': 'let b\n',
  '.gitignore': '.cache\n.env\ncoverage\n',
  '.env': 'A=1\n',
};

/** Scripts that say `ready` and go on until the user has acted. The flag lies in a folder that a3s does not follow. */
const GO = 'node_modules/go';
const looping = (body, ending = '') => `const fs = require('fs'); let n = 0;
const timer = setInterval(() => {
  console.log(++n === 5 ? 'ready' : 'ok ' + n);
  ${body};
  if (fs.existsSync('${GO}')) { clearInterval(timer); ${ending} }
}, 3);`;
const NOISES = {
  prints: looping(''),
  'writes caches, coverage and temporary files': looping(
    `fs.mkdirSync('.cache', { recursive: true }); fs.writeFileSync('.cache/' + (n % 7), 'c'.repeat(n % 90));
     fs.writeFileSync('/tmp/scratch' + process.pid, 't'.repeat(5000)); fs.unlinkSync('/tmp/scratch' + process.pid)`,
    "fs.mkdirSync('coverage'); fs.writeFileSync('coverage/lcov.info', 'TN:')",
  ),
};

async function begin(files, sessionOptions) {
  const world = await createWorld({ files: { ...FILES, 'node_modules/x': '', ...files } });
  const session = await world.session(sessionOptions);
  /** Runs a command, and has the user act once it has said `ready`. */
  const turn = async (command, user) => {
    const replies = [{ calls: [bash(command)] }];
    world.model.script = () => replies.shift() ?? 'Done.';
    const done = session.send('go');
    if (user) {
      await until(() => world.payloads('tool_output_delta').some(({ delta }) => delta.includes('ready')));
      await user();
      await sleep(50);
      world.write(GO, '');
    }
    return done;
  };
  return { world, session, turn };
}

/** As a process of its own, so that a3s, which runs in this one, goes on meanwhile. */
const asUser = (world, command) => () => world.run([command], { command: ['bash', '-c'] });
const waiting = `echo ready; until [ -e ${GO} ]; do echo ok; sleep 0.01; done`;
/** a3s runs in this process, and so takes no sample while the user acts and the command runs from HELD to RELEASED. */
const unsampled = (world, act) => () =>
  world.sh(`${act}; : > node_modules/now; until [ -e node_modules/done ]; do sleep 0.01; done`);
const HELD = 'echo ready; until [ -e node_modules/now ]; do sleep 0.01; done';
const RELEASED = `: > node_modules/done; ${waiting}`;
const restored = ({ paths = [] } = {}) => paths.filter(({ conflict }) => !conflict).map(({ path }) => path);

describeWith('bubblewrap', 'whose change it was', () => {
  const ACTS = `echo 'let mine' > src/a.js; echo 'let yours' > src/b.js~; mv src/b.js~ src/b.js; rm src/c.js
    echo new > src/d.js; echo A=2 > .env`;

  for (const [noise, script] of Object.entries(NOISES)) {
    test.each([
      ['node test.js', 'on'],
      ['node tool.js', 'on'],
      ['node test.js | cat', 'off'],
    ])(`\`%s\` that ${noise} claims none of the user's saves, with the sandbox %s`, async (command, sandbox) => {
      const files = { 'test.js': script, 'tool.js': script, 'src/c.js': 'let c\n' };
      const { world, session, turn } = await begin(files, sandbox === 'off' ? { sandbox } : {});
      const { verification } = await turn(command, asUser(world, ACTS));
      const isSource = (path) => /^(src|\.env)/.test(path);
      const listed = [...(await session.diff()), ...(await session.changedFiles())].map(({ path }) => path);
      expect([...listed, ...(verification?.changed_files ?? [])].filter(isSource)).toEqual([]);
      await session.undo();
      expect(world.sh('cat src/* .env; ls -d coverage .cache 2>/dev/null; :')).toBe('let mine\nlet yours\nnew\nA=2\n');
    });
  }

  test('a save during a command that only prints is known to be no change of the turn', async () => {
    const { world, session, turn } = await begin();
    const { verificationStatus } = await turn(waiting, asUser(world, 'echo mine > src/a.js'));
    expect([verificationStatus, await session.undo()]).toEqual(['unchanged', undefined]);
  });

  test("a slow program's own rewrites are undone, and the user's save among them is not", async () => {
    const names = Array.from({ length: 30 }, (_, n) => `lib/${n}.js`);
    const tool = `(async () => { const fs = require('fs').promises;
      for (const [n, name] of (await fs.readdir('lib')).entries()) {
        await fs.writeFile('lib/' + name, (await fs.readFile('lib/' + name, 'utf8')).toUpperCase() + ';');
        console.log(n === 3 ? 'ready' : name);
        await new Promise((resolve) => setTimeout(resolve, 40));
      } })()`;
    const lib = Object.fromEntries(names.map((name, n) => [name, `let x${'y'.repeat(1000 + n)}`]));
    const { world, session, turn } = await begin({ ...lib, 'tool.js': tool });
    const before = treeOf(world.path('lib'));
    await turn('node tool.js', asUser(world, 'echo mine > src/a.js'));
    await session.undo();
    expect([treeOf(world.path('lib')), world.read('src/a.js')]).toEqual([before, 'mine\n']);
  });

  test.each([
    [
      'a generator that clears its folder',
      'node gen.js',
      {
        'gen.js':
          "const fs = require('fs'); for (const f of fs.readdirSync('src')) fs.rmSync('src/' + f); fs.writeFileSync('src/' + 'z.js', 'z')",
      },
    ],
    [
      'a package script',
      'npm run -s tidy',
      { 'package.json': '{"scripts":{"tidy":"sed -i s/let/var/ src/*.js && rm src/b.js"}}' },
    ],
    ['pipes and computed names', 'for f in src/*; do cat $f | tr a-z A-Z | sort > $f.new; rm $f; done', {}],
    ['find', "sleep 0.6; find . -name 'a.js' -delete", {}],
    [
      'a file that is edited over and over',
      'for n in 1 2 3; do sed -i s/$/$n/ src/a.js; echo $n >> src/b.js; done',
      {},
    ],
    ['an edit in a folder that has just moved', 'mv src lib; sed -i s/let/var/ lib/a.js', {}],
    [
      'a log that a noisy test run adds to now and then',
      'sh test.sh > run.txt',
      { 'test.sh': 'for n in 1 2 3; do echo $n; seq 999 > /tmp/scratch$n; sleep 0.3; done' },
    ],
    ['an edit that keeps a backup', 'sed -i.bak s/let/var/ src/a.js', {}],
    [
      'a log of a test run',
      `node test.js 2>&1 | tee run.txt`,
      { 'test.js': looping('', '').replace(`fs.existsSync('${GO}')`, 'n > 60') },
    ],
  ])('%s is undone by default', async (_, command, files) => {
    const { world, session, turn } = await begin(files);
    const before = treeOf(world.workspace);
    await turn(command);
    expect(treeOf(world.workspace)).not.toEqual(before);
    await session.undo();
    expect(treeOf(world.workspace)).toEqual(before);
  });

  test('a file that the command wrote, and the user then saved during its tests, is a conflict', async () => {
    const { world, session, turn } = await begin({ 'test.js': Object.values(NOISES)[1] });
    await turn('sed -i s/let/var/ src/*.js && node test.js', asUser(world, 'echo mine >> src/a.js'));
    expect((await session.undo()).paths).toContainEqual({
      path: 'src/a.js',
      action: 'restore',
      conflict: expect.any(String),
    });
    expect(world.sh('cat src/*')).toBe('var a\nmine\nlet b\n');
  });

  test.each([
    ['sed -i s/let/var/ src/a.js', 'echo mine >> src/a.js'],
    ['sed -i s/let/var/ src/a.js', '(cat src/a.js; echo mine) > new; mv new src/a.js'],
    ['mv src/a.js src/z.js', 'echo mine >> src/a.js'],
    ['gzip src/a.js', 'echo mine >> src/a.js'],
    ['echo agent >> src/a.js; seq 9999 > /tmp/scratch', 'echo mine >> src/a.js'],
    ['echo agent >> src/a.js; seq 9999 > /tmp/scratch', 'echo mine > src/a.js'],
  ])('`%s` does not claim `%s`, though no sample falls between them', async (command, act) => {
    const { world, session, turn } = await begin();
    await turn(`${HELD}; ${command}; ${RELEASED}`, unsampled(world, act));
    await session.undo();
    expect(world.sh('gzip -cdf src/*')).toContain('mine');
  });

  test('a line that fits in the surplus of a count is not claimed by a later `sed -i`', async () => {
    const { world, session, turn } = await begin();
    const surplus = 'seq 300 > src/b.js; echo surplus > /dev/null';
    const command = `${HELD}; ${surplus}; ${RELEASED}; sed -i s/let/var/ src/a.js`;
    await turn(command, unsampled(world, 'echo mine >> src/a.js'));
    expect(restored(await session.undo())).not.toContain('src/a.js');
    expect(world.read('src/a.js')).toBe('var a\nmine\n');
  });

  test('a save that is heard of late is told from a rewrite by the order of events', async () => {
    const { world, session, turn } = await begin({
      'src/c.js': 'let c\n'.repeat(500),
      'tool.js': `const fs = require('fs');
        for (const name of ['b.js', 'c.js', 'a.js']) {
          const text = fs.readFileSync('src/' + name, 'utf8');
          fs.writeFileSync('src/' + name, text.replaceAll('let', 'const'));
        }`,
    });
    await turn(`${HELD}; node tool.js; ${RELEASED}`, unsampled(world, 'echo mine >> src/a.js'));
    expect(restored(await session.undo())).toEqual(['src/b.js', 'src/c.js']);
    expect(world.read('src/a.js')).toContain('mine');
  });

  test.each(['src/a.js', 'src/new.js'])(
    'a noisy `git checkout` does not claim a line added to %s straight after it',
    async (path) => {
      const { world, session, turn } = await begin();
      world.initGit();
      world.write('src/a.js', 'let draft\n');
      const checkout = 'git checkout -q -- src; seq 9999 > /tmp/scratch';
      await turn(`${HELD}; ${checkout}; ${RELEASED}`, () => {
        unsampled(world, 'true')();
        world.sh(`echo mine >> ${path}`);
      });
      await session.undo();
      expect(world.read(path)).toContain('mine');
    },
  );

  test.each([
    'git commit -qm agent --allow-empty; seq 9999 > /tmp/scratch',
    'echo >> src/a.js; git checkout -q -- src; seq 9999 > /tmp/scratch',
  ])("`%s` does not claim the user's commit, though no sample falls between them", async (command) => {
    const { world, session, turn } = await begin();
    world.initGit();
    world.sh('git config user.name u; git config user.email u@localhost');
    await turn(`${HELD}; ${command}; ${RELEASED}`, unsampled(world, 'git commit -qm mine --allow-empty'));
    await session.undo();
    expect(world.sh('git log --format=%s')).toContain('mine');
  });

  test("`git commit` does not claim the user's clone, though no sample falls between them", async () => {
    const { world, session, turn } = await begin();
    world.initGit();
    world.sh('git config user.name u; git config user.email u@localhost');
    const command = 'git commit -qm agent --allow-empty; seq 99999 > /tmp/scratch';
    await turn(`${HELD}; ${command}; ${RELEASED}`, unsampled(world, 'git clone -q . mine'));
    await session.undo();
    expect(world.exists('mine/.git/config')).toBe(true);
  });

  test('`git clean` claims no deletion of a file that it would have spared', async () => {
    const { world, session, turn } = await begin();
    world.initGit();
    world.write('stray.txt', 'x');
    await turn(
      `git clean -qf -e node_modules; echo ready; until [ -e ${GO} ]; do :; done`,
      asUser(world, 'rm src/a.js .env'),
    );
    expect(restored(await session.undo())).toEqual(['stray.txt']);
  });

  test('a watcher in the background puts no doubt on what a later command deletes', async () => {
    const { world, session, turn } = await begin();
    world.initGit();
    world.model.script = [{ calls: [call('bash', { command: 'sleep 60', background: true })] }];
    await session.send('go');
    world.write('stray.txt', 'x');
    await turn('sleep 0.05; git clean -qf -e node_modules');
    expect(restored(await session.undo())).toEqual(['stray.txt']);
  });

  test("a second a3s's edits and deletions are its own", async () => {
    const { world, session, turn } = await begin({ 'gen.js': Object.values(NOISES)[1] });
    const other = await world.session();
    await turn('node gen.js', async () => {
      await other.writeFile('src/new.js', 'theirs');
      await other.bash('rm src/b.js');
    });
    expect((await session.undo()).paths.filter(({ path }) => path.startsWith('src'))).toEqual([]);
    expect(world.sh('ls src')).toBe('a.js\nnew.js\n');
  });

  test('an edit made after the command ended, while a3s was suspended, is left alone', async () => {
    const command = `touch started; until [ -e ${GO} ]; do sleep 0.01; done; node format.js; touch node_modules/ended`;
    const format =
      "const fs = require('fs'); fs.writeFileSync('/tmp/x', 'x'.repeat(9000)); fs.writeFileSync(process.env.F ?? 'src/' + 'a.js', 'let a;')";
    const files = { ...FILES, 'node_modules/x': '', 'format.js': format };
    const world = await createWorld({ files, script: [{ calls: [bash(command)] }] });
    const { child } = world.start(['code', 'exec', '--mode', 'auto', 'go']);
    await until(() => world.exists('started'));
    child.kill('SIGSTOP');
    world.write(GO, '');
    await until(() => world.exists('node_modules/ended'));
    await sleep(500);
    world.sh('echo mine > src/b.js; rm .env');
    child.kill('SIGCONT');
    await once(child, 'exit');
    const sessionStore = new FileSessionStore(world.path('.a3s/tui/sessions/v1/sessions'));
    const [{ sessionId }] = await sessionStore.listSessions('');
    await (await (await world.agent()).resumeSession(sessionId, { sessionStore })).undo();
    expect([world.sh('cat src/*'), world.exists('.env')]).toEqual(['let a\nmine\n', false]);
  });

  describe('writes that raise no event', () => {
    test("the user's write through a hard link outside is seen before an undo, and not lost by a later one", async () => {
      const { world, session, turn } = await begin();
      world.sh('ln src/a.js ../outside');
      await turn('echo 1 >> src/b.js');
      world.sh('echo mine >> ../outside');
      await turn('echo 2 >> src/a.js');
      await session.undo();
      expect(world.read('src/a.js')).toBe('let a\nmine\n');
    });

    test("a command's write through mmap is a change of the turn", async () => {
      const { world, session, turn } = await begin();
      const code = "import mmap; f = open('src/a.js', 'r+b'); mmap.mmap(f.fileno(), 0)[:3] = b'var'";
      const { verificationStatus } = await turn(`python3 -c "${code}"`);
      expect([world.read('src/a.js'), verificationStatus]).toEqual(['var a\n', 'unverified']);
      await session.undo();
      expect(world.read('src/a.js')).toBe('let a\n');
    });
  });

  test('files and folders whose names are not UTF-8 are deleted, and come back', async () => {
    const { world, session, turn } = await begin();
    world.sh("mkdir $'d\\xff'; echo 1 > $'caf\\xe9.txt'; echo 2 > $'d\\xff/\\xfe'");
    const { verificationStatus } = await turn("rm -r caf* d?; echo 3 > $'new\\xe9'");
    await session.undo();
    expect([verificationStatus, world.sh("cat $'caf\\xe9.txt' $'d\\xff/\\xfe'; ls | grep -c new; :")]).toEqual([
      'unverified',
      '1\n2\n0\n',
    ]);
  });

  test('a FIFO named .gitignore is skipped', async () => {
    const { world, session } = await begin();
    world.initGit();
    world.sh('mkfifo src/.gitignore; rm .gitignore; mkfifo .gitignore');
    const replies = [
      { calls: [bash('echo 1 > new'), call('grep', { pattern: 'let a' }), call('glob', { pattern: '**/b.js' })] },
    ];
    world.model.script = () => replies.shift() ?? 'Done.';
    await session.send('go');
    expect(world.results().slice(1)).toEqual([
      expect.stringContaining('src/a.js'),
      expect.stringContaining('src/b.js'),
    ]);
    expect(restored(await session.undo())).toEqual(['new']);
  });
});

describeWith('bubblewrap', 'the git guard', () => {
  const nested = (folder) =>
    `git init -q ${folder} && cd ${folder} && git config alias.hi '!echo hi' && echo : > .git/hooks/pre-commit`;

  test('a nested repository that is moved keeps its config and hooks', async () => {
    const { world, session, turn } = await begin();
    world.sh(nested('api'));
    const before = treeOf(world.path('api/.git'));
    await turn('mkdir services && mv api services/api');
    expect([treeOf(world.path('services/api/.git')), world.results()]).toEqual([before, ['[No output.]']]);
    await session.undo();
    expect(treeOf(world.path('api/.git'))).toEqual(before);
  });

  test.each(Object.keys(NOISES))("the user's clone and new remote stay, during a test run that %s", async (noise) => {
    const { world, session, turn } = await begin({ 'test.js': NOISES[noise] });
    world.sh(`${nested('api')} && git -c user.name=u -c user.email=u@localhost commit -qnm 1 --allow-empty`);
    let saved;
    await turn('node test.js', async () => {
      const acts =
        'git clone -q -c core.hooksPath=.husky api lib; echo : > lib/.git/hooks/pre-push; git -C api remote add up ../lib';
      await asUser(world, acts)();
      saved = ['api', 'lib'].map((name) => treeOf(world.path(`${name}/.git`)));
    });
    await session.undo();
    expect(['api', 'lib'].map((name) => treeOf(world.path(`${name}/.git`)))).toEqual(saved);
  });

  test.each(['sh plant.sh', 'sh test.sh'])('what `%s` plants is named, and kept beside its place', async (command) => {
    const plant =
      'cd api; git config user.name kept; git config core.fsmonitor ./x; echo planted > .git/hooks/pre-push';
    const { world, turn } = await begin({ 'plant.sh': plant, 'test.sh': plant.replace(/git config.*x;/, '') });
    world.sh(nested('api'));
    await turn(command);
    expect([world.exists('api/.git/hooks/pre-push'), world.read('api/.git/hooks/pre-push.disabled')]).toEqual([
      false,
      'planted\n',
    ]);
    expect(world.results()[0]).toContain('api/.git/hooks/pre-push.disabled');
    if (command === 'sh test.sh') return;
    expect(world.sh('git -C api config --local --get-regexp "alias|user|fsmonitor"')).toBe(
      'alias.hi !echo hi\nuser.name kept\n',
    );
    expect(world.read('api/.git/config.disabled')).toContain('fsmonitor');
  });
});

test.each([
  '[core]\n\tfsmonitor = x\n',
  '[core] hooksPath = x\n',
  '[user][alias]x = y\n',
  '\ufeff[ALIAS]\r\nx = y\r\n',
  '[remote "a]"]\nuploadpack = x\n',
  '[diff.a]\ntextconv = x\n',
  '[user]\n# a comment \\\n[alias]\nx = y\n',
  '[submodule "a"]\nupdate = \\\n!x\n',
])('a new setting that runs a program is left out of %j, unless it was there before', (config) => {
  expect(withoutNewPrograms(config, '')).not.toMatch(/[x!]\s*(=|$)/);
  expect(withoutNewPrograms(config, config)).toBe(config);
});

test.each([
  ['npm test', 'check'],
  ['python -m pytest tests/test_format.py', 'check'],
  ['npx prettier --check .', 'check'],
  ['make', 'check'],
  ['npx eslint --fix .', 'formatter'],
  ['uv run ruff format', 'formatter'],
  ['npm run lint:fix', 'formatter'],
  ['go generate ./...', 'generator'],
  ['pnpm add left-pad', 'installer'],
  ['python tool.py', 'unknown'],
])('`%s` is a %s', (command, kind) => {
  expect(kindOf(command.split(' '))).toBe(kind);
});

test.each([
  ['sed -i s/a/b/ a.js', 'command', 'unsure'],
  ['npx prettier --write .', 'command', 'command'],
  ['npx prettier --write . && npm test', 'unsure', 'unsure'],
  ['npm test', 'unsure', 'unsure'],
  ['node tool.js', 'unsure', 'unsure'],
])('where the system gives no counts, `%s` makes a.js %s and b.js %s', async (command, ...expected) => {
  const { workspace: root, write, path } = await createWorld();
  const meter = new Meter(command, () => 0);
  const timeline = new Timeline((listener) => {
    listener(meter);
    return () => {};
  });
  meter.ended('');
  timeline.stop();
  const changes = ['a.js', 'b.js', '.cache/c'].map((name) => {
    write(name, 'new');
    const [before, after] = ['old', 'new'].map((digest) => ({ kind: 'file', mode: 0o644, digest }));
    return { path: path(name), before, after, oldContent: () => Buffer.from('old') };
  });
  const { byPath } = attribute(changes, timeline.take(), { root, isIgnored: () => false, isOthers: () => false });
  expect([...byPath.values()]).toEqual([...expected, 'command']);
});

test('a command names what it writes, and not what it reads', () => {
  const intent = readIntent('/none', ['cat a > "out/$n.txt"; cd lib && cp b.js old; pytest t.py; rm -r gen']);
  const paths = ['a', 'out/1.txt', 'lib/b.js', 'lib/old/b.js', 'lib/old/c.js', 'lib/t.py'];
  expect(paths.filter((path) => intent.names(`/none/${path}`, 'write'))).toEqual(['out/1.txt', 'lib/old/b.js']);
  expect(intent.names('/none/lib/gen/x', 'remove')).toBe(true);
});

test.each([
  ['gzip dump.sql', 'dump.sql.gz', 'dump.sql'],
  ['gunzip dump.sql.gz', 'dump.sql', 'dump.sql.gz'],
  ['git restore -s HEAD~ -- src', 'src/a.js', 'src/b.js'],
])('`%s` may write %s and remove %s, and nothing that it does not name', (command, written, removed) => {
  const intent = readIntent('/none', [command]);
  expect([intent.names(`/none/${written}`, 'write'), intent.names(`/none/${removed}`, 'remove')]).toEqual([true, true]);
  expect([intent.names('/none/notes', 'remove'), ...intent.unnamed, ...intent.kinds]).toEqual([false]);
});

test('code that computes a name says in which folder it writes', () => {
  const intent = readIntent('/none', [
    `node -e "fs.writeFileSync('src/' + name, text); fs.readFileSync('lib/' + name)"`,
  ]);
  expect(['src/a.js', 'lib/a.js'].map((path) => intent.writesBeside(`/none/${path}`))).toEqual([true, false]);
  expect(['src/deep/a.js', 'todo.md'].map((path) => intent.writesElsewhere(`/none/${path}`))).toEqual([false, true]);
});

test('any command can be read for what it names', () => {
  const word = fc.oneof(
    fc.constantFrom(...'rm cp mv cd find -exec git sh node > | ; $x * [ { ( \\ " -r ..'.split(' ')),
    fc.string(),
  );
  fc.assert(
    fc.property(fc.array(word, { maxLength: 8 }), (words) => {
      expect(readIntent('/none', [words.join(' ')]).names('/none/a', 'write')).toBeTypeOf('boolean');
    }),
  );
});

test('any name survives being held as text', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 12 }), (bytes) => {
      const name = JSON.parse(JSON.stringify(decodeName(Buffer.from(bytes))));
      expect(Buffer.from(onDisk(`/é😀/${name}`))).toEqual(Buffer.concat([Buffer.from('/é😀/'), bytes]));
    }),
  );
});

test.runIf(process.platform === 'linux')('with / as the workspace, /proc and /sys are not followed', async () => {
  const excludes = (path) => !/^\/(proc|sys)(\/|$)/.test(path);
  const tree = new WorkspaceWatcher({ roots: ['/'], index: new GitIndex('/'), excludes });
  await tree.refresh();
  tree.close();
  expect([[...tree.paths()].sort(), [...tree.skipped.keys()].sort()]).toEqual(Array(2).fill(['/proc', '/sys']));
});
