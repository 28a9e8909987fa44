import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { bash, begin, resumeAfterKill, write } from '../support/undo.js';
import { createWorld, uniqueSleep, until } from '../support/world.js';

const IGNORE = { '.gitignore': 'data\n*.sql\n*.gz\n*.db*\nnode_modules\nbuild\ntarget\n' };
/** Anything over 1,000 bytes is too large for the workspace's copy. */
const SMALL_LIMIT = 'checkpoints { max_file_bytes = 1000 }';
const random = (size, ...names) => names.map((name) => `head -c ${size} /dev/urandom > ${name}`).join('; ');
const sums = (world, where = '.') =>
  world.sh(
    `find ${where} \\( -name .git -o -name .a3s \\) -prune -o -type f -exec cksum {} + -printf '%p %m %n\\n' -o -print | sort`,
  );
const warnings = (world) =>
  world.payloads('notice').flatMap(({ level, message }) => (level === 'warning' ? message : []));
const conflicts = ({ paths }) =>
  Object.fromEntries(paths.flatMap(({ path, conflict }) => (conflict ? [[path, conflict]] : [])));
/** A folder with more entries than are followed. */
const hugeFolder = (name) => `mkdir -p ${name}; (cd ${name}; seq 10001 | xargs touch; echo precious > 7)`;

async function expectRoundTrip({ world, session, turn }, calls, where) {
  const before = sums(world, where);
  await turn(...calls);
  const after = sums(world, where);
  expect(after, world.results().join()).not.toEqual(before);
  expect(warnings(world)).toEqual([]);
  for (let n = 0; n < 2; n++) {
    expect(conflicts(await session.undo())).toEqual({});
    expect(sums(world, where)).toEqual(before);
    await session.redo();
    expect(sums(world, where)).toEqual(after);
  }
}

describeWith('bubblewrap', 'what a command visibly destroys is saved first', () => {
  test.each([
    'gzip dump.sql',
    'gzip dump.sql && rm dump.sql.gz',
    'rm -r data',
    'cd data && rm *.bin',
    'rm data/{a,b}.bin',
    'd=data; for f in "$d"/*.bin; do rm "$f"; done',
    'rm "$(cat list)"',
    'mv data/a.bin data/b.bin',
    'mv data old && rm -r old',
    'mv dump.sql /tmp/',
    'cp list dump.sql',
    'cp -r data/sub/. data',
    'echo x > dump.sql',
    'echo x >> dump.sql',
    'echo x | tee dump.sql',
    'truncate -s 0 dump.sql',
    'dd if=/dev/zero of=dump.sql bs=1 count=9 conv=notrunc',
    'sed -i 1d dump.sql',
    'chmod 600 dump.sql',
    'ln -sf list dump.sql',
    "find . -name '*.bin' -delete",
    "find data -type f -exec rm {} ';'",
    'find data -name a.bin -print0 | xargs -0 rm -f',
    "timeout 9 sh -c 'rm dump.sql'",
    'git clean -qfdx',
    'git reset -q --hard',
    'git checkout -q -- model.dat',
  ])('%s', async (command) => {
    const prepare = (world) => {
      world.sh(
        `mkdir -p data/sub; ${random(2000, 'model.dat', 'data/a.bin')}; ${random(2001, 'data/b.bin', 'data/sub/a.bin')}`,
      );
      world.initGit();
      world.sh(random(3000, 'dump.sql', 'model.dat'));
    };
    const files = { ...IGNORE, list: 'dump.sql' };
    await expectRoundTrip(await begin({ files, prepare, config: SMALL_LIMIT }), [bash(command)]);
  });

  test('at the default limits: a 2 MB ignored file, a 17 MB file and 501 ignored files', async () => {
    const prepare = (world) =>
      world.sh(`${random('2M', 'dump.sql')}; ${random('17M', 'video')}; mkdir data; cd data; seq 501 | xargs touch`);
    await expectRoundTrip(await begin({ files: IGNORE, prepare }), [bash('gzip -1 dump.sql; rm -r data video')]);
  });

  test('a file larger than all the room is saved by a link, and moved back', async () => {
    const prepare = (world) => world.sh('truncate -s 5G huge');
    const { world, session, turn } = await begin({ prepare });
    const { ino } = statSync(world.path('huge'));
    await turn(bash('rm huge'));
    expect(world.results()[0]).toContain('5.0 GiB');
    await session.undo();
    await session.redo();
    expect(world.exists('huge')).toBe(false);
    await session.undo();
    expect(statSync(world.path('huge'))).toMatchObject({ ino, nlink: 1, size: 5 * 1024 ** 3 });
  });

  test('in a folder too large to follow, from workdir', async () => {
    const prepare = (world) => world.sh(hugeFolder('data'));
    const calls = [bash('rm 1*1; echo x > 7; mv 8 ../eight; mv 9 nine; cp 7 new', { workdir: 'data' })];
    await expectRoundTrip(await begin({ files: IGNORE, prepare }), calls);
  });

  test('in an added folder', async () => {
    const files = { '../lib/a': 'a', '../lib/sub/b': 'b', '../lib/c': 'c', mine: 'm' };
    const context = await begin({ files, config: 'sandbox { writable = ["../lib"] }' });
    await expectRoundTrip(context, [bash('cd ../lib; rm -r sub; echo x >> a; gzip c; mv ../work/mine .')], '. ../lib');
  });

  test('a patch to one file of a dependency', async () => {
    const context = await begin({ files: { ...IGNORE, 'node_modules/p/i.js': 'a' } });
    await expectRoundTrip(context, [bash('sed -i s/a/b/ node_modules/p/i.js')]);
  });

  test('renames and changes go back in order', async () => {
    const prepare = (world) => world.sh(random(2000, 'a', 'b'));
    const calls = ['echo 1 >> a', 'mv a c', 'echo 2 >> c', 'mv b a', 'rm c'].map((command) => bash(command));
    await expectRoundTrip(await begin({ prepare, config: SMALL_LIMIT }), calls);
  });

  test('file tools and commands take turns on a large ignored file', async () => {
    const context = await begin({
      files: { ...IGNORE, 'dump.sql': 'row\n'.repeat(400_000), 'old.sql': 'x\n'.repeat(800_000) },
    });
    await expectRoundTrip(context, [
      bash('echo last >> dump.sql'),
      call('edit', { file_path: 'dump.sql', old_string: 'last', new_string: 'final' }),
      bash('sed -i 1d dump.sql'),
      call('read', { file_path: 'dump.sql', limit: 1 }),
      write('dump.sql', 'short'),
      call('apply_patch', { patch: '*** Begin Patch\n*** Delete File: old.sql\n*** End Patch' }),
    ]);
    expect(context.world.read('dump.sql')).toBe('short');
  });

  test('no link outlasts a command that deleted nothing, or one name of two', async () => {
    const prepare = (world) => world.sh(`${random(2000, 'a', 'b')}; ln b twin`);
    const { world, session, turn } = await begin({ prepare, config: SMALL_LIMIT });
    const content = world.read('b', 'hex');
    await turn(bash('false && rm a; rm b'));
    expect(world.sh('stat -c %h a twin; echo changed > twin')).toBe('1\n1\n');
    await session.undo();
    expect(world.read('b', 'hex')).toBe(content);
  });

  test('after kill -9, a deleted file comes back, and no link to one that survived is left', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({
      config: SMALL_LIMIT,
      script: [{ calls: [bash(`rm a; ${sleep.command}; rm b`)] }],
    });
    world.sh(random(2000, 'a', 'b'));
    const before = sums(world);
    await (await resumeAfterKill(world, sleep)).undo({ overwrite: ['a'] });
    expect(sums(world)).toBe(before);
  });

  test('what a background command deletes later is saved, or the command is refused', async () => {
    const config = `${SMALL_LIMIT}\nsandbox { writable = ["../cache"] }`;
    const { world, session, turn } = await begin({ config, files: { a: 'x'.repeat(2000), '../cache/b': 'b' } });
    await turn(
      bash('rm ../cache/b', { background: true }),
      bash('until [ -e go ]; do sleep 0.02; done; rm a go; sleep 60', { background: true }),
      () => world.write('go', ''),
      () => until(() => !world.exists('go')),
    );
    expect(world.results()[0]).toMatch(/^Not run.*in the background/);
    await session.undo({ overwrite: ['a'] });
    expect(world.read('a')).toBe('x'.repeat(2000));
  });

  test('dependencies and build output are neither saved nor asked about', async () => {
    const folders = ['node_modules', 'build', 'target'];
    const prepare = (world) => world.sh(folders.map((name) => `mkdir ${name}; truncate -s 3G ${name}/out`).join(';'));
    const { world, session, turn } = await begin({ files: { ...IGNORE, a: 'a' }, prepare });
    await turn(bash('echo > build/out; rm -rf node_modules build target; echo b > a'));
    expect([world.results(), warnings(world), world.sh('find ~ -name "*.backup"')]).toEqual([['[No output.]'], [], '']);
    await session.undo();
    expect(world.read('a')).toBe('a');
  });

  const tooLarge = {
    prepare: (world) => world.sh(random('2M', 'dump.sql')),
    files: IGNORE,
    config: 'checkpoints { max_total_bytes = 1000000 }',
  };

  test('auto refuses what cannot be saved', async () => {
    const { world, turn } = await begin(tooLarge);
    await turn(bash('echo x > dump.sql'));
    expect(world.results()[0]).toMatch(/^Not run.*cannot be undone.*dump\.sql.*max_total_bytes.*accept mode/);
    expect(statSync(world.path('dump.sql')).size).toBe(2 * 1024 * 1024);
  });

  test.each([true, false])('accept asks, and the answer %s holds', async (answer) => {
    const { world, session, turn } = await begin(tooLarge, { mode: 'accept', confirmationPolicy: { enabled: true } });
    session.subscribe(
      ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, answer),
    );
    await turn(bash('echo x > dump.sql'));
    expect(world.payloads('confirmation_required')).toMatchObject([
      { reason: expect.stringContaining('cannot be undone') },
    ]);
    expect(statSync(world.path('dump.sql')).size === 2).toBe(answer);
  });

  test.each([
    ['auto', 'rm -rf .git'],
    ['auto', 'sh run.sh'],
    ['off', 'rm -rf .git'],
  ])('rm -rf .git loses no LFS object and no large pack, with the sandbox %s: %s', async (sandbox, command) => {
    const prepare = (world) => {
      world.sh(`${random(5000, 'blob')}; echo rm -rf .git > run.sh`);
      world.initGit();
      world.sh(`git gc -q; mkdir -p .git/lfs/objects/ab/cd; ${random(3000, '.git/lfs/objects/ab/cd/abcd')}`);
    };
    const { world, session, turn } = await begin(
      { prepare, config: SMALL_LIMIT },
      sandbox === 'off' ? { sandbox } : {},
    );
    const state = () => world.sh('git fsck; git log --format=%H; git status --porcelain; cksum .git/lfs/objects/*/*/*');
    const before = state();
    await turn(bash(command));
    if (sandbox === 'off') await session.undo();
    expect([state(), warnings(world)]).toEqual([before, []]);
  });
});

describeWith('bubblewrap', 'what a script destroys unseen', () => {
  const GZIP_AND_EMPTY = 'gzip -k dump.sql; : > dump.sql; rm dump.sql';
  const withScript = (script, prepare, files) =>
    begin({
      files: { ...IGNORE, 'run.sh': script, ...files },
      prepare: (world) => world.sh(prepare),
      config: SMALL_LIMIT,
    });

  test('is told at once, and its only copy and the rest of its step stay', async () => {
    const { world, session, turn } = await withScript(`${GZIP_AND_EMPTY}; echo 2 > a`, random(2000, 'dump.sql'), {
      a: '1',
      b: '1',
    });
    await turn(write('b', '2'), bash('sh run.sh'));
    expect(warnings(world)).toEqual([expect.stringMatching(/deleted dump\.sql.*cannot be undone/)]);
    expect(world.results().at(-1)).toContain(warnings(world)[0]);
    const result = await session.undo();
    expect([Object.keys(conflicts(result)), result.notCovered]).toMatchObject([
      ['a', 'dump.sql.gz'],
      [{ path: 'dump.sql' }],
    ]);
    expect(world.sh('cat a b; gzip -t dump.sql.gz')).toBe('2\n1');
  });

  test('if the user has the rest undone all the same, redo brings it back', async () => {
    const { world, session, turn } = await withScript(GZIP_AND_EMPTY, random(2000, 'dump.sql'));
    await turn(bash('sh run.sh'));
    const after = sums(world);
    await session.undo({ overwrite: ['dump.sql.gz'] });
    expect(world.exists('dump.sql.gz')).toBe(false);
    await session.redo();
    expect(sums(world)).toEqual(after);
  });

  test('in a folder that is not followed is told too, and undo does not pass on to the turn before', async () => {
    const { world, session, turn } = await withScript('rm data/7', hugeFolder('data'));
    await turn(write('a', '1'));
    await turn(bash('sh run.sh'));
    expect(warnings(world)).toEqual([expect.stringContaining('deleted files in data')]);
    expect(await session.undo()).toMatchObject({ prompt: 'turn 2', paths: [], notCovered: [{ path: 'data' }] });
    expect(await session.undo()).toMatchObject({ prompt: 'turn 1' });
  });

  test('a file that it moved in from there is not deleted as new', async () => {
    const { world, session, turn } = await withScript('mv data/7 seven', hugeFolder('data'));
    await turn(bash('sh run.sh'));
    await session.undo();
    expect(world.read('seven')).toBe('precious\n');
  });

  test.each(['gzip dump.sql', 'rm dump.sql', 'echo new > next; mv next dump.sql'])(
    'a large file that it unlinks is still saved: %s',
    async (script) => expectRoundTrip(await withScript(script, random(2000, 'dump.sql')), [bash('sh run.sh')]),
  );

  test('an ignored 2 MB file that it rewrites is covered by default', async () => {
    const files = { ...IGNORE, 'run.sh': 'echo x > dump.sql' };
    const prepare = (world) => world.sh(random('2M', 'dump.sql'));
    await expectRoundTrip(await begin({ files, prepare }), [bash('sh run.sh')]);
  });

  test('in an added folder is undone', async () => {
    const script = `node -e "fs.writeFileSync('../lib/b', 'formatted')"; rm ../lib/sub/a`;
    const files = { '../lib/sub/a': 'a', '../lib/b': 'b', 'run.sh': script };
    const context = await begin({ files, config: 'sandbox { writable = ["../lib"] }' });
    await expectRoundTrip(context, [bash('sh run.sh')], '. ../lib');
    expect(warnings(context.world)).toEqual([]);
  });

  test('a subagent in a worktree, which undo does not reach, cannot change an added folder', async () => {
    const files = { a: 'a', '../lib/a': 'a', '../cache/a': 'a' };
    const config = 'sandbox { writable = ["~/../lib", "~/../cache"] }';
    const { world, turn } = await begin({ files, config, prepare: (world) => world.initGit() });
    const task = call('task', { agent: 'general', prompt: 'x', description: 'x', worktree: true });
    await turn(task, bash(`cd ${world.base}; cp lib/a cache/b; rm lib/a`));
    expect(['../lib/a', '../cache/b'].map(world.exists)).toEqual([true, true]);
  });

  test("in a tool's own folder is told", async () => {
    const files = { '../cache/sub/a': 'a', 'run.sh': 'rm ../cache/sub/a' };
    const { world, turn } = await begin({ files, config: 'sandbox { writable = ["../cache"] }' });
    await turn(bash('sh run.sh'));
    expect(warnings(world)).toEqual([expect.stringMatching(/deleted files in .*cache\/sub/)]);
  });

  test('through a hard link is told', async () => {
    const prepare = (world) => world.sh('echo a > ../outside; ln ../outside a; echo b > b');
    const { world, turn } = await begin({ prepare });
    await turn(bash('echo x >> a; echo x >> b'), bash('ln b c; chmod +x a'));
    expect(world.results()).toEqual([
      expect.stringContaining('The other hard links of a changed too.'),
      '[No output.]',
    ]);
  });

  test('an archive from an earlier call stays, unless what it was made from comes back', async () => {
    const { session, turn } = await withScript(': > b.sql', random(2000, 'a.sql', 'b.sql'));
    await turn(bash('tar cf all.tar b.sql'), bash('gzip a.sql'), bash('sh run.sh'));
    expect(conflicts(await session.undo())).toEqual({ 'all.tar': 'it may be the only copy of b.sql' });
  });

  test('501 ignored files are covered', async () => {
    await expectRoundTrip(await withScript('rm -r data', 'mkdir data; cd data; seq 501 | xargs touch'), [
      bash('sh run.sh'),
    ]);
  });

  test('source has first claim on the room', async () => {
    const files = Object.fromEntries(
      Array.from({ length: 40 }, (_, n) => [`src/deep/${n}.js`, `// ${n}\n`.repeat(200)]),
    );
    const prepare = (world) => world.sh(`mkdir assets; cd assets; ${random('2M', 'all')}; split -b 1000 all; rm all`);
    const context = await begin({
      files: { ...files, 'run.sh': 'rm -r src' },
      prepare,
      config: 'checkpoints { max_total_bytes = 2000000 }',
    });
    await expectRoundTrip(context, [bash('sh run.sh')], 'src run.sh 2>/dev/null');
  });
});

describeWith('bubblewrap', 'files that belong together', () => {
  test('a renamed file is not deleted while its old name is in conflict', async () => {
    const { world, session, turn } = await begin({ files: { a: 'original' } });
    await turn(bash('mv a b'));
    world.write('a', 'mine');
    expect(conflicts(await session.undo())).toMatchObject({ b: 'it may be the only copy of a' });
    expect(world.sh('cat a b')).toBe('mineoriginal');
  });

  test('a lock file stays with its manifest, and an undo of both says to install again', async () => {
    const files = { ...IGNORE, 'package.json': '{}', 'package-lock.json': '1', 'node_modules/x/i.js': '' };
    const { world, session, turn } = await begin({ files });
    await turn(bash('echo "{ }" > package.json; echo 2 > package-lock.json'));
    expect((await session.undo({ dryRun: true })).notCovered).toEqual([
      { path: 'node_modules', reason: 'install again to make it match package-lock.json' },
    ]);
    world.write('package.json', '{"mine":1}');
    await session.undo();
    expect(world.read('package-lock.json')).toBe('2\n');
  });

  test("a database's folder goes back whole or not at all", async () => {
    const { world, session, turn } = await begin({ files: { 'db/CURRENT': '1', 'db/LOCK': '', 'db/1.log': 'a' } });
    await turn(bash('echo 2 > db/CURRENT; mv db/1.log db/2.ldb'));
    world.sh('sleep 0.05; echo newer > db/3.log');
    const after = sums(world);
    expect((await session.undo()).paths).toEqual([]);
    expect(sums(world)).toEqual(after);
  });
});

describeWith('sqlite3', 'SQLite', () => {
  const rows = (count) =>
    `with recursive n(i) as (select 1 union all select i + 1 from n limit ${count}) insert into t select randomblob(1000) from n`;
  /** As after a crash, or beside a running program, the log is not yet folded into the database. */
  const leavingWal = (sql) => `sqlite3 app.db '.dbconfig no_ckpt_on_close on' '${sql}'`;
  const create = (count) => `sqlite3 app.db 'pragma journal_mode=wal; create table t(x); ${rows(count)}'`;
  const check = (world) =>
    world.sh(
      "rm -rf ../look; mkdir ../look; cp app.db* ../look; sqlite3 ../look/app.db 'pragma integrity_check; select count(*) from t'",
    );
  const start = (prepare, script = '', config = 'checkpoints { max_file_bytes = 1000000 }') =>
    begin({ files: { ...IGNORE, 'run.sh': script }, prepare: (world) => world.sh(prepare), config });

  test('a 2 MB database that a command names goes back with its log', async () => {
    const { world, session, turn } = await start(`${create(2000)}; ${leavingWal(rows(5))}`);
    await turn(bash(`sqlite3 app.db '${rows(500)}'`));
    await session.undo();
    expect(check(world)).toBe('ok\n2005\n');
    await session.redo();
    expect(check(world)).toBe('ok\n2505\n');
  });

  test('by default, so does one that a script changed', async () => {
    const { world, session, turn } = await start(
      `${create(2000)}; ${leavingWal(rows(5))}`,
      `sqlite3 app.db '${rows(500)}'`,
      '',
    );
    await turn(bash('sh run.sh'));
    await session.undo();
    expect(check(world)).toBe('ok\n2005\n');
  });

  test('one too large to keep that a script changed does not get its old log, even by force', async () => {
    const { world, session, turn } = await start(
      `${create(2000)}; ${leavingWal(rows(5))}`,
      `sqlite3 app.db '${rows(500)}'`,
    );
    await turn(bash('sh run.sh'));
    const { paths, notCovered } = await session.undo({ overwrite: ['app.db', 'app.db-wal', 'app.db-shm'] });
    expect([paths, notCovered.map(({ path }) => path).sort()]).toEqual([[], ['app.db', 'app.db-shm', 'app.db-wal']]);
    expect(check(world)).toBe('ok\n2505\n');
  });

  test("a small one is not put under the user's newer log", async () => {
    const { world, session, turn } = await start(create(5));
    await turn(bash(`sqlite3 app.db '${rows(50)}'`));
    world.sh(`sleep 0.05; ${leavingWal(rows(1))}`);
    await session.undo();
    expect(check(world)).toBe('ok\n56\n');
  });

  test('one that a program has open is a conflict', async () => {
    const { world, session, turn } = await start(create(5));
    await turn(bash(`sqlite3 app.db '${rows(50)}'`));
    const reader = spawn('sqlite3', ['app.db'], { cwd: world.workspace, env: world.env });
    onTestFinished(() => reader.kill());
    reader.stdin.write('select count(*) from t;\n');
    await once(reader.stdout, 'data');
    expect(conflicts(await session.undo())).toEqual({ 'app.db': 'a running program has this database open' });
  });
});

test('checkpoints in the first stored format are undone, redone and reverted', async () => {
  const stored = JSON.parse(readFileSync(new URL('../fixtures/checkpoints-format-1.json', import.meta.url), 'utf8'));
  const files = { '.gitignore': '*.db\n', edited: 'two\n', script: 'x\n' };
  const world = await createWorld({ files });
  world.sh(`chmod 644 edited; chmod 755 script; ln -s edited link
    truncate -s 1100000 large.db renamed.db; chmod 600 large.db; touch -d @1798889285.526091682 large.db`);
  const copy = createHash('sha256').update(world.workspace).digest('hex').slice(0, 24);
  for (const [name, text] of Object.entries(stored))
    world.write(
      `../home/.a3s/state/${name.replace(/workspaces\/\w+/, `workspaces/${copy}`)}`,
      text.replaceAll('$WORKSPACE', world.workspace),
    );
  const sessionStore = new FileSessionStore(`${world.home}/.a3s/state/store`);
  const [{ sessionId }] = await sessionStore.listSessions('');
  const session = await (await world.agent()).resumeSession(sessionId, { sessionStore });
  const start = sums(world);

  await session.redo();
  expect(world.sh('cat edited made')).toBe('three\nnew\n');
  await session.undo();
  expect(await session.undo()).toMatchObject({ prompt: 'first', notCovered: [] });
  expect(world.sh('ls; cat edited dir/gone; stat -c %a script large.db')).toBe(
    'dir\nedited\nlarge.db\nmoved.db\nscript\none\ngone\n644\n644\n',
  );
  await session.redo();
  expect(sums(world)).toBe(start);

  const [{ promptId, prompt }] = await session.changes();
  await session.revert({ promptId, paths: ['edited'] });
  expect([prompt, world.read('edited')]).toEqual(['first', 'one\n']);
});
