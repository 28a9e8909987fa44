import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { describeWith } from '../support/programs.js';
import { treeOf } from '../support/tree.js';
import { bash, begin, resumeAfterKill, write } from '../support/undo.js';
import { createWorld, uniqueSleep, until } from '../support/world.js';

describeWith('bubblewrap', 'undo', () => {
  test('takes back all that commands and edits did, without git, and redo brings it back', async () => {
    const files = {
      changed: Buffer.of(0xff, 0, 1),
      deleted: 'x',
      script: 'x',
      'dir/deep/f': 'x',
      swapped: 'x',
      edited: 'x',
    };
    const { session, turn, tree } = await begin({
      files,
      prepare: (world) => world.sh('mkdir empty; ln -s script link; chmod 700 dir'),
    });
    const before = tree();
    await turn(
      bash(
        'echo y >> changed; rm deleted link swapped; chmod +x script; mv dir moved; rmdir empty; mkdir -p swapped/a; ln -s /etc link',
      ),
      write('edited', 'y'),
      write('new/file', 'y'),
    );
    const after = tree();

    const { paths, prompt } = await session.undo({ dryRun: true });
    expect([prompt, tree()]).toEqual(['turn 1', after]);
    expect(paths.map(({ action, path }) => `${action} ${path}`)).toEqual([
      'restore changed',
      'recreate deleted',
      'recreate dir/deep/f',
      'restore edited',
      'restore link',
      'delete moved/deep/f',
      'delete new/file',
      'restore script',
      'restore swapped',
    ]);
    await session.undo();
    expect([tree(), await session.undo()]).toEqual([before, undefined]);
    await session.redo();
    expect([tree(), await session.redo()]).toEqual([after, undefined]);
    await session.undo();
    expect(tree()).toEqual(before);
  });

  test("leaves the user's edits, those saved between two calls too", async () => {
    const { world, session, turn } = await begin({ files: { a: 'a', b: 'b', c: 'c' } });
    await turn(bash('echo 1 > a'), () => world.sh('echo mine > b; echo mine > c; echo mine > d'), bash('echo 2 >> c'));
    world.write('e', 'mine');
    expect((await session.undo()).paths).toEqual([
      { path: 'a', action: 'restore' },
      { path: 'c', action: 'restore' },
    ]);
    expect(world.sh('cat a b c d e')).toBe('amine\nmine\nmine\nmine');
  });

  test('leaves a file that the user saved while a long command ran', async () => {
    const { world, session, turn } = await begin({ files: { a: 'a', b: 'b' } });
    const done = turn(bash('echo 1 > a; sleep 2; echo 2 > c'));
    await until(() => world.read('a') === '1\n');
    await new Promise((resolve) => setTimeout(resolve, 700));
    world.write('b', 'mine');
    await done;
    await session.undo();
    expect(world.sh('cat *')).toBe('amine');
  });

  test('a conflict is kept unless it is overwritten, and that too can be taken back', async () => {
    const { world, session, turn } = await begin({ files: { a: 'a', b: 'b' } });
    await turn(write('a', '1'), write('b', '1'));
    world.write('a', 'mine');
    expect((await session.undo()).paths).toMatchObject([{ path: 'a', conflict: expect.any(String) }, { path: 'b' }]);
    expect(world.sh('cat a b')).toBe('mineb');
    await session.redo();
    await session.rewind((await session.prompts())[0].id, { conversation: false, overwrite: ['a'] });
    expect(world.sh('cat a b')).toBe('ab');
    await session.redo();
    expect(world.sh('cat a b')).toBe('mine1');
  });

  test('an edit of the user between two of the agent is a conflict', async () => {
    const { world, session, turn } = await begin({ files: { a: 'a\n' } });
    await turn(bash('echo 1 >> a'), () => world.sh('echo mine >> a'), bash('echo 2 >> a'));
    await session.undo();
    expect(world.read('a')).toBe('a\n1\nmine\n2\n');
  });

  test("a folder with the user's file in it stays, and nothing is written through a link", async () => {
    const { world, session, turn } = await begin({ files: { 'old/f': 'x', '../outside/keep': '' } });
    await turn(bash('mkdir new; touch new/a; rm old/f'));
    world.sh('touch new/mine; rmdir old; ln -s ../outside old');
    expect((await session.undo()).notCovered.map(({ path }) => path).sort()).toEqual(['new', 'old/f']);
    expect(world.sh('ls new ../outside')).toBe('../outside:\nkeep\n\nnew:\nmine\n');
  });

  test('git clean -fdx and reset --hard lose nothing, and what is not covered is named', async () => {
    const prepare = (world) => {
      world.initGit();
      world.sh(
        'echo 2 > f; git commit -qam second; echo stashed > f; git stash -q; echo staged > g; git add g; echo dirty > f; echo u > untracked; echo s > local.cfg; mkdir -p node_modules/p cache; touch node_modules/p/i cache/small; head -c 2M /dev/zero > big.cfg',
      );
    };
    const { world, session, turn } = await begin({
      files: { f: '1', '.gitignore': '*.cfg\nnode_modules\ncache\n' },
      prepare,
    });
    const state = () =>
      world.sh(
        'git status --porcelain -b; git log --all --format=%s; git stash list; cat f g untracked local.cfg cache/small; cksum big.cfg',
      );
    const before = state();
    await turn(bash('git reset -q --hard HEAD~ && git clean -qfdx && git stash clear && git checkout -qb other'));
    world.sh('git status');
    const { paths, notCovered } = await session.undo();
    expect([state(), paths.filter(({ conflict }) => conflict)]).toEqual([before, []]);
    expect(notCovered.map(({ path }) => path).sort()).toEqual(['node_modules']);
  });

  test("taking checkpoints never touches the repository, and undo leaves the user's later commit", async () => {
    const { world, session, turn } = await begin({ files: { f: '1' }, prepare: (world) => world.initGit() });
    const repository = () => treeOf(world.path('.git'));
    const before = repository();
    await turn(bash('echo 2 > f'));
    await session.undo();
    expect(repository()).toEqual(before);

    await turn(bash('echo 3 > f; git commit -qam agent'));
    world.sh('git commit -q --allow-empty -m mine');
    expect((await session.undo()).paths[0]).toMatchObject({
      path: '.git',
      action: 'git',
      conflict: expect.any(String),
    });
    expect(world.sh('git log --format=%s')).toBe('mine\nagent\nstart\n');
  });

  test('moves back what is too large to keep, instead of deleting its only copy', async () => {
    const prepare = (world) =>
      world.sh(
        'mkdir -p data pkg/node_modules; (cd data; seq 600 | xargs touch); head -c 2M /dev/urandom > app.db; touch pkg/a pkg/node_modules/b',
      );
    const { session, turn, tree } = await begin({ files: { '.gitignore': 'data\n*.db\n' }, prepare });
    const before = tree();
    await turn(bash('mv data old; mv app.db app.bak; mv pkg lib'));
    const after = tree();
    await session.undo();
    expect(tree()).toEqual(before);
    await session.redo();
    expect(tree()).toEqual(after);
  });

  test.each(['git init -q', 'git init -q; git add -A'])(
    "`%s` is not taken back from under the user's commit",
    async (command) => {
      const { world, session, turn } = await begin({ files: { f: 'x' } });
      await turn(bash(command));
      world.initGit();
      expect((await session.undo()).paths).toEqual([{ path: '.git', action: 'git', conflict: expect.any(String) }]);
      expect(world.sh('git log --format=%s; git status --porcelain')).toBe('start\n');
    },
  );

  test('an edit that was refused is no change', async () => {
    const { world, session, turn } = await begin(
      { files: { f: 'a' } },
      { mode: 'default', confirmationPolicy: { enabled: true } },
    );
    session.subscribe(
      ({ type, payload }) =>
        type === 'confirmation_required' && (world.write('f', 'mine') ?? session.confirmToolUse(payload.tool_id, true)),
    );
    expect([(await turn(write('f', 'b'))).verificationStatus, await session.undo(), await session.diff()]).toEqual([
      'unchanged',
      undefined,
      [],
    ]);
  });

  test('a conflict that was left stays in the diff, and within reach of rewind', async () => {
    const { world, session, turn } = await begin({ files: { f: 'a\n' } });
    await turn(bash('echo agent >> f'));
    world.sh('echo mine >> f');
    await session.undo();
    expect(await session.diff()).toHaveLength(1);
    await session.rewind((await session.prompts())[0].id, { overwrite: ['f'] });
    expect(world.read('f')).toBe('a\n');
  });

  test('rewind takes back a later undo too, and redo drops no newer prompt', async () => {
    const { world, session, turn } = await begin({ files: { f: '0' } });
    await turn(write('f', '1'));
    await turn();
    await session.undo();
    await session.rewind((await session.prompts())[1].id);
    expect(world.read('f')).toBe('1');
    await turn();
    await session.redo();
    expect((await session.prompts()).map(({ text }) => text)).toEqual(['turn 1', 'turn 3']);
  });

  test('more changes than the kernel will queue events for are all found', async () => {
    const { session, turn, tree } = await begin({ files: { 'keep/f': 'x' } });
    const before = tree();
    await turn(bash('mkdir many'), bash('cd many && seq 9000 | xargs touch && cd .. && echo y > keep/f'));
    await session.undo();
    expect(tree()).toEqual(before);
  });

  test('what a background process changes is offered, not assumed', async () => {
    const { world, session, turn } = await begin({ files: { f: 'x' } });
    await turn(
      bash('until [ -e ../work/go ]; do sleep 0.02; done; rm f go; sleep 60', { background: true }),
      () => world.write('go', ''),
      () => until(() => !world.exists('go')),
    );
    expect((await session.undo({ dryRun: true })).paths).toEqual([
      { path: 'f', action: 'recreate', conflict: expect.stringContaining('yourself') },
    ]);
    await session.undo({ overwrite: ['f'] });
    expect(world.read('f')).toBe('x');
  });

  test('removes the temporary file of a write that was killed before its rename', async () => {
    const { world, session, turn, tree } = await begin({ files: { 'dir/f': 'old' } });
    const before = tree();
    await turn(write('dir/f', 'new'));
    // What the kill leaves: the step is in the journal, and the file has not changed yet.
    world.write('dir/f', 'old');
    world.write(`dir/.a3s-${spawnSync('true').pid}-${randomUUID()}.tmp`, 'new');
    await session.undo();
    expect(tree()).toEqual(before);
  });

  test('works after kill -9 in the middle of a command', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({
      files: { f: 'precious' },
      script: [{ calls: [bash(`rm f; ${sleep.command}`)] }],
    });
    await (await resumeAfterKill(world, sleep)).undo({ overwrite: ['f'] });
    expect(world.read('f')).toBe('precious');
  });

  test('rewind takes back code, conversation or both, and lasts through a resume', async () => {
    const sessionStore = new FileSessionStore(`${(await createWorld()).base}/store`);
    const { world, session, turn } = await begin({}, { sessionStore });
    for (const n of [1, 2, 3]) await turn(bash(`echo ${n} >> f`));
    const second = (await session.prompts())[1].id;
    const state = async (each) => [
      world.read('f'),
      (await each.prompts()).length,
      JSON.stringify(each.history()).includes('turn 2'),
    ];

    for (const [what, expected] of [
      [{ conversation: false }, ['1\n', 3, true]],
      [{ code: false }, ['1\n2\n3\n', 1, false]],
      [{}, ['1\n', 1, false]],
    ]) {
      await session.rewind(second, what);
      expect(await state(session)).toEqual(expected);
      await session.redo();
      expect(await state(session)).toEqual(['1\n2\n3\n', 3, true]);
    }
    await session.rewind(second);
    await session.close();
    const resumed = await (await world.agent()).resumeSession(session.id, { sessionStore });
    expect(await state(resumed)).toEqual(['1\n', 1, false]);
    expect(await resumed.diff()).toMatchObject([{ path: 'f', action: 'create', hunks: [{ lines: ['+1'] }] }]);
    await resumed.undo();
    await resumed.send('next');
    expect([world.exists('f'), world.model.requests.at(-1).steps.at(-1).text]).toEqual([
      false,
      expect.stringContaining('undid changes to f'),
    ]);
  });

  test('checkpoints stay outside the workspace and within their bound, and say what they have dropped', async () => {
    const { world, session, turn } = await begin({ config: 'checkpoints { max_total_bytes = 1000000 }' });
    for (let n = 0; n < 20; n++) await turn(bash('head -c 100000 /dev/urandom > f'));
    await session.undo();
    const { notCovered } = await session.rewind((await session.prompts())[1].id, { dryRun: true });
    await session.close();
    expect(notCovered).toEqual([{ path: 'f', reason: 'its old content is no longer kept' }]);
    expect(Number.parseInt(world.sh('du -sb ~/.a3s/state/checkpoints'), 10)).toBeLessThan(1_200_000);
    expect(world.sh('ls -A')).toBe('f\n');
  });

  test('with nowhere to write a checkpoint, nothing is changed', async () => {
    const { world, turn } = await begin({ files: { f: 'x', '../home/.a3s/state/checkpoints': '' } });
    await turn(write('f', 'y'), bash('rm f'));
    expect([world.read('f'), world.results()]).toEqual([
      'x',
      Array(2).fill(expect.stringContaining('no checkpoint could be written')),
    ]);
  });

  test('any sequence of turns is undone and redone byte for byte', async () => {
    const name = fc.constantFrom('a', 'b', 'a/a', 'a/b', 'b/a', 'a/a/a', "'é x'");
    const command = fc
      .tuple(
        fc.constantFrom(
          'echo $RANDOM >> 1',
          'rm -rf 1',
          'mkdir -p 1',
          'mv 1 2',
          'cp -r 1 2',
          'chmod 750 1',
          'ln -s 2 1',
          'rm -rf 1; mkdir 1; echo x > 1/a',
        ),
        name,
        name,
      )
      .map(([shape, one, two]) => shape.replace(/[12]/g, (n) => (n === '1' ? one : two)));
    const step = fc.oneof(
      { weight: 3, arbitrary: fc.array(command, { minLength: 1, maxLength: 3 }).map((all) => bash(all.join('; '))) },
      name.map((path) => write(path, 'written')),
    );
    const world = await createWorld({ config: 'duplicate_tool_call_threshold = 100' });
    const agent = await world.agent();
    let count = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.array(step, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 }),
        async (turns) => {
          const folder = world.path(String(count++));
          mkdirSync(folder);
          const session = agent.session(folder, { mode: 'auto' });
          const trees = [treeOf(folder)];
          for (const calls of turns) {
            const replies = [{ calls }, 'Done.'];
            world.model.script = () => replies.shift();
            await session.send('go');
            trees.push(treeOf(folder));
          }
          const prompts = await session.prompts();
          for (const [n, { id }] of [...prompts.entries()].reverse()) {
            await session.rewind(id);
            expect(treeOf(folder)).toEqual(trees[n]);
          }
          for (const tree of trees.slice(1)) {
            await session.redo();
            expect(treeOf(folder)).toEqual(tree);
          }
          await session.close();
        },
      ),
      { numRuns: Number(process.env.RUNS ?? 300) / 6 },
    );
  });
});

test.each(['.gitignore', 'requirements.txt'])('a %s that cannot be opened stops no turn and no undo', async (name) => {
  const { world, session, turn } = await begin({ prepare: (w) => w.sh(`ln -s ${name} ${name}`) }, { sandbox: 'off' });
  await turn(bash('echo made > new.txt'));
  expect(world.read('new.txt')).toBe('made\n');
  await session.undo();
  expect(world.exists('new.txt')).toBe(false);
});

describeWith('bubblewrap', "a command's build output", () => {
  test('is not listed as changed, and is still undone', async () => {
    const { world, session, turn } = await begin({
      files: { '.gitignore': 'target/\nlib/\ndata/\n', 'data/rows': '1' },
      prepare: (world) => world.initGit(),
    });
    await turn(
      bash('mkdir target lib && echo 1 > target/a && echo 1 > lib/a.js && echo 1 > new.js && rm data/rows'),
      write('lib/edited.js', '1'),
    );
    const expected = ['data/rows', 'lib/edited.js', 'new.js'];
    expect((await session.changedFiles()).map(({ path }) => path).sort()).toEqual(expected);
    expect((await session.diff()).map(({ path }) => path)).toEqual(expected);
    await session.undo();
    expect([world.exists('target/a'), world.exists('lib/a.js')]).toEqual([false, false]);
  });
});

describeWith('bubblewrap', "the user's edit of a file that the agent made and then moves", () => {
  test.each([
    ['mv new.js moved.js', 'cat moved.js'],
    ['mv new.js old.js', 'cat old.js'],
    ['gzip new.js', 'zcat new.js.gz'],
  ])('outlives an undo of %s', async (command, reading) => {
    const { world, session, turn } = await begin({ files: { 'old.js': 'old\n' } });
    await turn(write('new.js', 'agent\n'), () => world.write('new.js', 'mine\n'), bash(command));
    await session.undo();
    expect(world.sh(reading)).toBe('mine\n');
  });
});
