import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

const NAMES = Array.from({ length: 8 }, (_, n) => `tests/baseline_${n}.txt`);
const SCRATCH = 'head -c 300000 /dev/zero > /tmp/object$$; rm /tmp/object$$';
const FILES = {
  ...Object.fromEntries(NAMES.map((name) => [name, 'old\n'.repeat(300)])),
  'tests/unittest.sh': `#!/bin/sh\n${NAMES.map((name) => `${SCRATCH}; sleep 0.02; seq 900 > ../${name}`).join('\n')}\n`,
  'test.js': `let n = 0; const timer = setInterval(() => {
    require('fs').writeFileSync('/tmp/cache' + n, 'c'.repeat(50000));
    if (++n > 20) clearInterval(timer);
  }, 10);`,
  'format.js': `const fs = require('fs'); fs.mkdirSync('.cache'); fs.writeFileSync('.cache/x', 'x'.repeat(9000));
    fs.writeFileSync('/tmp/x', 'x'.repeat(9000)); fs.writeFileSync(process.env.FILE ?? 'a' + '.js', 'let b;\\n')`,
  'build.js': `const fs = require('fs'); fs.writeFileSync('/tmp/a.o', 'o'.repeat(900000));
    fs.writeFileSync('tests/' + 'run', fs.readFileSync('/bin/true'), { mode: 0o755 });
    for (const n of [1, 2]) setTimeout(() => fs.appendFileSync('tests/' + 'run', 'x'), n * 30)`,
  'a.js': 'let a\n',
};

describeWith('bubblewrap', "a model's habits leave undo no conflict", () => {
  test.each([
    ['a program that a build leaves among the sources', 'node build.js'],
    [
      'an edit in a here-document, and then a formatter',
      `node - <<'EOF'\nconst p = 'a.js'\nfs.writeFileSync('/tmp/y', 'y'.repeat(9000))\nfs.writeFileSync(p, 'let   b')\nEOF\nnode format.js`,
    ],
    ['a test script that records its baselines', 'cd tests && sh unittest.sh'],
    [
      'a commit straight after the tests',
      'echo 1 >> a.js; node test.js | tail -1 && git add -A && git commit -m x | tail',
    ],
    [
      'a stash around the tests',
      'echo 1 >> a.js; git stash push -q a.js && node test.js; git stash pop -q && node test.js',
    ],
  ])('%s', async (_, command) => {
    const world = await createWorld({ files: FILES, script: [{ calls: [call('bash', { command })] }] });
    world.initGit();
    const state = () => world.sh('git status --short; git log --oneline; git stash list');
    const before = state();
    const session = await world.session();
    const { verification } = await session.send('go');
    const { paths } = await session.undo();
    expect([verification.doubtful_files, paths.filter(({ conflict }) => conflict)]).toEqual([undefined, []]);
    expect(state()).toBe(before);
  });

  test('an index that anyone only refreshed puts no doubt on a commit', async () => {
    const commands = ['sleep 60', 'echo 1 >> a.js', 'git commit -qam x'];
    const script = commands.map((command, n) => ({ calls: [call('bash', { command, background: n === 0 })] }));
    const world = await createWorld({ files: FILES });
    world.initGit();
    world.model.script = () => {
      if (script.length === 1) world.sh('touch -d yesterday test.js; git status');
      return script.shift() ?? 'Done.';
    };
    const session = await world.session();
    await session.send('go');
    expect((await session.undo()).paths).toEqual([
      { path: '.git', action: 'git' },
      { path: 'a.js', action: 'restore' },
    ]);
  });

  test('a build takes a line of the listing, and caches or a refreshed index take none', async () => {
    const command = `echo 1 >> a.js; touch test.js; git status; mkdir -p __pycache__ target/debug/node_modules
      echo x > __pycache__/a.pyc; for n in 1 2 3 4 5; do echo $n > target/debug/$n.o; done`;
    const files = { ...FILES, '.gitignore': 'target\n__pycache__\n', 'target/debug/0.o': '' };
    const world = await createWorld({ files, script: [{ calls: [call('bash', { command })] }] });
    world.initGit();
    const session = await world.session();
    await session.send('go');
    const { paths, notCovered } = await session.undo();
    expect([paths, notCovered].map((list) => list.map(({ path }) => path))).toEqual([['a.js', 'target'], ['target']]);
    expect(world.exists('target/debug/1.o')).toBe(false);
  });
});
