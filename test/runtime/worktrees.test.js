import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld, until } from '../support/world.js';

const LINES = 'one\ntwo\nthree\nfour\nfive\n';
const SUBMODULE = `git init -q ../lib; echo lib > ../lib/f; git -C ../lib add f; git -C ../lib -c user.name=a -c user.email=a@b commit -qm x
    git -c protocol.file.allow=always submodule add -q "$PWD/../lib" lib; git commit -qm lib`;
const bash = (command) => ({ calls: [call('bash', { command })] });

async function repository(options = {}) {
  const files = { 'a.txt': LINES, 'gone.txt': 'x', '.gitignore': 'node_modules\n.env\n', ...options.files };
  const world = await createWorld({ ...options, files });
  world.initGit();
  return world;
}

async function withWorktree(options, prepare = '') {
  const world = await repository(options);
  world.sh(prepare);
  const session = await world.session();
  const { path } = await session.openWorktree('w');
  return { world, session, path, there: (command) => world.sh(`cd ${path} && ${command}`) };
}

test('it has the files as they are, and copies of the dependencies that lead nowhere back', async () => {
  const { world, session, path, there } = await withWorktree(
    {},
    `echo edit >> a.txt; rm gone.txt; echo staged > staged; git add staged; echo new > "né w"; echo K=1 > .env
    mkdir -p node_modules/dep .venv/bin; echo dep > node_modules/dep/i.js; ln -s "$PWD/a.txt" node_modules/linked
    echo '*' > .venv/.gitignore; touch .venv/pyvenv.cfg; echo "#!$PWD/.venv/bin/python" > .venv/bin/pytest`,
  );
  expect(there('cat a.txt staged né* .env node_modules/dep/i.js')).toBe(`${LINES}edit\nstaged\nnew\nK=1\ndep\n`);
  expect(existsSync(join(path, 'gone.txt'))).toBe(false);
  expect(statSync(join(path, 'node_modules/dep/i.js')).nlink).toBe(1);
  expect(readlinkSync(join(path, 'node_modules/linked'))).toBe(join(path, 'a.txt'));
  expect(there('cat .venv/bin/pytest')).toBe(`#!${path}/.venv/bin/python\n`);
  expect(there('git rev-parse HEAD')).toBe(world.sh('git rev-parse HEAD'));
  expect(await session.listWorktrees()).toMatchObject([{ name: 'w', branch: 'a3s/w', pending: [] }]);
  await session.removeWorktree('w');
  expect(world.sh('git worktree list | wc -l; git branch | wc -l')).toBe('1\n1\n');
  await until(() => readdirSync(join(path, '../..')).length === 0);
});

test('dependencies are copied whole, however wide or deep', async () => {
  const { world, there } = await withWorktree(
    {},
    `for n in $(seq 40); do mkdir -p "node_modules/.store/-p $n/a/b/c/d"; echo $n > "node_modules/.store/-p $n/a/b/c/d/f"; done
    cd node_modules; mkdir -m 700 empty; ln -s '.store/-p 1' p; echo x > ./-x; chmod 755 ./-x; ln -s nowhere broken`,
  );
  const list = 'find node_modules -printf "%p %y %m %l\\n" | sort; cat node_modules/p/a/b/c/d/f';
  expect(there(list)).toBe(world.sh(list));
});

test("a command there can commit, and cannot change the original's files, index, branch or stash", async () => {
  const script = [];
  const { world, path, there } = await withWorktree(
    { script, config: 'sandbox { writable = ["~/../work"] }' },
    'echo mine >> a.txt; git stash -q; git pack-refs --all',
  );
  const state = () => world.sh('git stash list; git rev-parse HEAD; git status --short; cat a.txt; cksum .git/index');
  const before = state();
  const branch = world.sh('git symbolic-ref HEAD').trim();
  script.push(
    bash(`echo x >> a.txt; git commit -qam work; echo y >> a.txt; git stash; git stash clear; git update-ref ${branch} HEAD
      echo x > ${world.path('a.txt')}; rm -f ${world.path('.git/index')}`),
  );
  await world.send('go', { worktree: path });
  expect(there('git log -1 --format=%s; tail -1 a.txt')).toBe('work\ny\n');
  expect(state()).toBe(before);
  expect(world.results()[0]).toContain('From a worktree');
});

test("a deny rule on the original's full path covers the copy", async () => {
  const script = [{ calls: [call('read', { file_path: 'a.txt' }), call('bash', { command: 'cat a*' })] }];
  const { world, path } = await withWorktree({ script });
  await world.send('go', { worktree: path, deny: [`read(${world.workspace}/a.txt)`] });
  expect(world.results()).toHaveLength(2);
  expect(world.results().join()).not.toContain('three');
});

test('bringing it back merges three ways, as one step of undo, and can be repeated', async () => {
  const { world, session, there } = await withWorktree({}, 'echo six >> a.txt');
  there('sed -i s/one/ONE/ a.txt; git commit -qam x; rm gone.txt; mkdir -p d/e; echo n > d/e/new; ln -s a.txt link');
  world.sh('sed -i s/five/FIVE/ a.txt');
  await expect(session.removeWorktree('w')).rejects.toThrow(/holds changes to 4 files/);
  const status = world.sh('git status --short');

  expect((await session.applyWorktree('w')).applied).toBe(true);
  expect(world.sh('cat link d/e/new; ls')).toBe('ONE\ntwo\nthree\nfour\nFIVE\nsix\nn\na.txt\nd\nlink\n');
  await session.undo();
  expect(world.sh('git status --short; ls; head -1 a.txt')).toBe(`${status}a.txt\ngone.txt\none\n`);
  await expect(session.removeWorktree('w')).rejects.toThrow(/holds changes/);

  await session.applyWorktree('w');
  there('sed -i s/ONE/1/ a.txt; rm link');
  await session.applyWorktree('w');
  expect(world.sh('head -1 a.txt; ls')).toBe('1\na.txt\nd\n');
  expect(await session.removeWorktree('w')).toBe('a3s/w');
});

test('a conflict leaves every file alone, unless it is to be overwritten', async () => {
  const { world, session, there } = await withWorktree();
  there('sed -i s/two/theirs/ a.txt; echo n > new');
  world.sh('sed -i s/two/mine/ a.txt');
  const conflicts = [{ path: 'a.txt', reason: 'both sides changed it at line 2' }];
  expect(await session.applyWorktree('w')).toMatchObject({ applied: false, conflicts });
  expect(world.exists('new')).toBe(false);
  await session.applyWorktree('w', { overwrite: ['a.txt'] });
  expect(world.read('a.txt')).toContain('theirs');
  await session.undo();
  expect(world.read('a.txt')).toContain('mine');
});

test("a subagent's worktree has the dependencies and submodules of HEAD, and commits neither", async () => {
  const work = bash('cat a.txt lib/f node_modules/dep > seen');
  const script = [{ calls: [call('task', { agent: 'general', prompt: 'look', worktree: true })] }, work];
  const world = await repository({ script });
  world.sh(`${SUBMODULE}; echo mine | tee -a a.txt >> lib/f; mkdir node_modules; echo dep > node_modules/dep`);
  await world.send();
  const branch = world.sh('git branch --list "a3s/*"').trim();
  expect(world.sh(`git diff --name-only HEAD ${branch}; git show ${branch}:seen`)).toBe(`seen\n${LINES}lib\ndep\n`);
});

test('a submodule comes with its uncommitted work, and its changes go back', async () => {
  const { world, session, path } = await withWorktree(
    {
      script: [
        bash('echo agent >> lib/f; git -C lib -c user.name=a -c user.email=a@b commit -qam x; git status --short'),
      ],
    },
    `${SUBMODULE}; echo mine >> lib/f`,
  );
  const head = world.sh('git -C lib rev-parse HEAD');
  await world.send('go', { worktree: path });
  expect(world.results()[0]).toContain('M lib');
  expect(readFileSync(join(path, 'lib/f'), 'utf8')).toBe('lib\nmine\nagent\n');
  // Its git folder is in the agent's hands, so nothing named there may run on the host.
  world.sh(`cd ${path}/lib; git config filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' > .git/attributes
    git config core.attributesFile "$PWD/.git/attributes"; touch -d 2001-01-01 f`);
  await (await world.session({ worktree: path })).openWorktree('second');
  await session.applyWorktree('w');
  expect(world.exists('../home/ran')).toBe(false);
  expect(world.sh('cat lib/f; git -C lib rev-parse HEAD')).toBe(`lib\nmine\nagent\n${head}`);
});

test('files are compared as git checks them out, whatever their line endings or names', async () => {
  const files = { '.gitattributes': '*.txt eol=crlf', 'a.txt': LINES.replaceAll('\n', '\r\n') };
  const { world, session, there } = await withWorktree({ files }, `echo x > $'caf\\xe9'`);
  there(`sed -i s/one/ONE/ a.txt; echo y >> $'caf\\xe9'`);
  world.sh('sed -i s/five/FIVE/ a.txt');
  await session.applyWorktree('w');
  expect(world.sh('cat a.txt caf*')).toBe('ONE\r\ntwo\r\nthree\r\nfour\r\nFIVE\r\nx\ny\n');
});

test('from a subfolder, a session in the worktree applies its work to the original and undoes that', async () => {
  const world = await repository({ files: { 'app/x': 'old\n' }, script: [bash('echo new > x')] });
  const { path } = await (await world.session({ worktree: world.path('app') })).openWorktree('w');
  const session = await world.session({ worktree: path });
  await session.send('go');
  await session.applyWorktree('w');
  expect(world.read('app/x')).toBe('new\n');
  await session.undo();
  expect([world.read('app/x'), readFileSync(join(path, 'x'), 'utf8')]).toEqual(['old\n', 'new\n']);
});

test('it says what it needs', async () => {
  const world = await createWorld();
  const session = await world.session();
  await expect(session.openWorktree()).rejects.toThrow(/needs a git repository/);
  world.sh('git init -q');
  await expect(session.openWorktree()).rejects.toThrow(/needs a commit/);
  await expect(session.openWorktree('../x')).rejects.toThrow(/cannot name a worktree/);
  await expect(session.applyWorktree('nope')).rejects.toThrow(/has no worktree nope/);
});

test("a session in a worktree does not copy git's records of the others", async () => {
  const { world, session, path } = await withWorktree({ script: [bash('touch made'), 'Done.'] });
  await session.openWorktree('other');
  await (await world.session({ worktree: path, mode: 'auto' })).send('go');
  const copied = world.sh(`cat "$HOME"/.a3s/state/checkpoints/v1/workspaces/*/index.jsonl`);
  expect(copied).toContain('.git/worktrees/w/HEAD');
  expect(copied).not.toContain('.git/worktrees/other');
});
