import { describe, expect, test } from 'vitest';
import { isReadOnly } from '../../src/runtime/base/shell-syntax/command-kinds.ts';
import { readShell } from '../../src/runtime/base/shell-syntax/parse.ts';
import { prefixOf } from '../../src/runtime/permissions/commands/command-prefix.ts';
import { lastingAnswer } from '../../src/text/approval.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, runCalls } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });
const write = (file_path) => call('write', { file_path, content: 'new' });

describe("a command's class", () => {
  test.each([
    ['npm test', ['npm test -- -t x', 'npm run test', 'npm -w a t', 'FOO=1 timeout 60 npm --silent test']],
    ['npm run build', ['npm --prefix web run -s build']],
    ['pnpm test', ['pnpm --filter a test', 'pnpm -r test']],
    [
      'pytest',
      ['pytest -x', '.venv/bin/python -m pytest a.py', 'python3.12 -u -m pytest', 'uv run --extra dev pytest $X'],
    ],
    ['pip install', ['.venv/bin/pip3 install -e .', 'python -m pip install x']],
    ['vitest', ['npx vitest run', './node_modules/.bin/vitest', 'pnpm exec vitest']],
    ['cargo test', ['RUST_BACKTRACE=1 cargo +nightly test -p a']],
    ['git commit', ['git -C a commit -m "$(cat <<E\nx\nE\n)"']],
    ['node --test', ['node --test a.js']],
    ['node scripts/a.js', ['node ./scripts/a.js 1']],
    ['./build/unit', ['build/unit -v', './build/unit']],
    ['make', ['make -j4 check', 'PATH=.venv/bin:$PATH make']],
    [
      undefined,
      [
        'python -c "x"',
        'python - <<E\nx\nE',
        'uv run python -Bc x',
        'node -e x',
        'node --require ./x a.js',
        'node /tmp/a.js',
        'npx -c "rm a"',
        'sed -i s/a/b/ f',
        'rm -r a',
        'npm $VERB',
        '$TOOL test',
        'git -c core.editor=x commit',
        'cmake -E rm a',
        'LD_PRELOAD=./a.so npm test',
        'PATH=. npm test',
      ],
    ],
  ])('%s', (prefix, commands) => {
    for (const command of commands) expect([command, prefixOf(readShell(command).parts[0])]).toEqual([command, prefix]);
  });

  test.each([
    [`awk 'NR>=3 && NR<9 {print NR" > "$0}' f`, true],
    [`awk '{print > "x"}' f`, false],
    [`awk 'BEGIN{system("rm f")}'`, false],
    ['git ls-files | xargs grep -n x', true],
    ['find . -exec grep -l x {} +', true],
    ['find . -exec grep -q x {} ";" -exec rm {} ";"', false],
    ['source .venv/bin/activate && python --version && .venv/bin/python -V && pip list', true],
    ['source setup.sh', false],
    [`sed -n '1,20p; /a new one/p' f`, true],
    [`sed 's/a/b/gw out' f`, false],
    ['uniq in out', false],
    ['set -e; export A=1', true],
    ['export BASH_ENV=x', false],
  ])('%s only looks: %s', (command, expected) => {
    expect(readShell(command).parts.every(isReadOnly)).toBe(expected);
  });
});

describeWith('bubblewrap', 'the second answer', () => {
  const files = {
    'package.json': '{"scripts":{"test":"true"}}',
    'x/keep': '',
    '.venv/bin/activate': '',
  };

  /** Gives the second answer to every approval, and lists what each was for. */
  async function answered(world, calls) {
    world.model.script = ({ results }) => (results.length > 0 ? 'Done.' : { calls });
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
    const classes = [];
    session.subscribe(({ type, payload }) => {
      if (type !== 'confirmation_required') return;
      const { label, accepts, saves } = lastingAnswer(payload, session.settings.mode);
      classes.push(label.replace("Yes, and don't ask again for ", ''));
      if (accepts) session.acceptEdits();
      session.confirmToolUse(payload.tool_id, true, undefined, saves ? 'project' : undefined);
    });
    await session.send('go');
    return classes;
  }

  test("covers a model's habits with one question, in later sessions too, and only in the sandbox", async () => {
    const world = await createWorld({ files });
    world.initGit();
    const habits = [
      'cd x && cmake --build b 2>&1 | tail -20',
      'source .venv/bin/activate && FOO=1 cmake -B b > /tmp/log 2>&1; echo $?',
      'set -o pipefail; export A=1; cd x; cmake --build b | tee /tmp/log | awk "NR>1"',
    ].map((command) => bash(command));
    expect(await answered(world, habits)).toEqual(['`cmake` in this project']);
    expect(await answered(world, [...habits, bash('cmake -B b', { unsandboxed: true })])).toEqual([
      'exactly this command, outside the sandbox, in this project',
    ]);
    expect(world.payloads('confirmation_required').map(({ sandboxed }) => sandboxed)).toEqual([true, false]);
    expect(world.sh('git status --short .a3s')).toBe('');
  });

  test("covers all of the project's checks", async () => {
    const world = await createWorld({ files, config: 'verify { commands = ["npm test", "sh .venv/bin/activate"] }' });
    expect(await answered(world, [bash('npm test'), bash('sh .venv/bin/activate')])).toEqual([
      '`npm test` and all checks in this project',
    ]);
  });

  test.each([write('a'), bash('node -e 1'), bash('cmake -B b > log'), bash('echo a > /tmp/../$PWD/a')])(
    'is accept mode where there is no class, and then nothing is saved: %j',
    async (first) => {
      const world = await createWorld();
      expect(await answered(world, [first, write('b'), bash('touch c')])).toEqual([
        'edits or sandboxed commands (accept mode)',
      ]);
      expect([world.exists('c'), world.exists('.a3s/permissions.acl')]).toEqual([true, false]);
    },
  );

  test('takes no workspace under /tmp for scratch space', async () => {
    const world = await createWorld();
    expect(await answered(world, [bash(`echo a > ${world.path('a')}`)])).toHaveLength(1);
  });

  test('that an earlier version stored still matches exactly', async () => {
    const grants = 'version = 1\ngrants = ["bash(cmake -B b)"]';
    const calls = [bash('cmake -B b'), bash('cmake -B c')];
    const world = await createWorld({ script: [{ calls }], files: { '.a3s/permissions.acl': grants } });
    expect((await world.exec('--trust', 'go')).stderr).toMatch(/• bash cmake -B b.*never asks: bash cmake -B c/s);
  });
});

describeWith('bubblewrap', 'with a file of the history denied', () => {
  const options = {
    files: { 'private/a': 'classified 1', 'src/b': 'open 1' },
    config: 'permissions { deny = ["Read(./private/**)"] }',
    prepare(world) {
      world.initGit();
      world.sh('echo classified 2 > private/a; git stash -q; git rm -rq private; git commit -qm gone');
      world.sh('git config alias.lp "log -p"');
    },
  };

  test('git commands that could print it do not run unasked, in any mode', async () => {
    const commands = `git log -p; git show; git show HEAD~:private/a; git diff HEAD~; git cat-file -p HEAD~:private/a
      git grep class HEAD~; git stash show -p; git archive HEAD~; git format-patch -1 --stdout; git lp; git log -p -- .
      git log -pn9 -- '*a'; cd src && git -C .. log --patch -- private; git blame HEAD~ -- private/a; git show --stat -p
      git ls-tree -r --object-only HEAD~ | xargs git show -s; git log -p -G src/b; git diff HEAD~ -- src private
      git checkout -q HEAD~ && cat private/*`;
    const calls = commands.split(/; |\n +/).map((command) => bash(command));
    for (const mode of ['default', 'plan', 'accept', 'auto']) {
      const { world, results } = await runCalls(calls, { ...options, session: { mode } });
      expect(world.payloads('tool_execution_start').map(({ args }) => args.command)).toEqual([]);
      expect(results[0]).toContain('private/a, which the rule Read(./private/**) keeps');
    }
  });

  test('the others run', async () => {
    const commands = `git log --oneline; git status; git show --stat; git diff HEAD~ -- src; git log -p src/b; git grep open
      git show HEAD:src/b; git blame src/b; git log -p -- ':!private'; git diff --name-only HEAD~; git stash list`;
    const calls = commands.split(/; |\n +/).map((command) => bash(command));
    const { results } = await runCalls(calls, { ...options, session: { mode: 'plan' } });
    const restored = await runCalls([bash('git checkout -q HEAD~ -- src && cat src/b')], options);
    expect([...results, ...restored.results].filter((result) => /Not run|classified|Exit code/.test(result))).toEqual(
      [],
    );
  });

  test('a rule that matches nothing in git holds no command back, until such a file is committed', async () => {
    const show = { calls: [bash('git show')] };
    const world = await createWorld({ ...options, files: { b: 'open' }, script: [show, 'One.', show] });
    world.initGit();
    const session = await world.session();
    await session.send('go');
    expect(world.results()[0]).toContain('+open');
    world.sh('mkdir private; echo classified > private/a; git add private; git commit -qm a; git rm -rq private');
    await session.send('go');
    expect(world.results().at(-1)).toContain('Not run');
  });
});

describe('a refusal names the flag that allows the call', () => {
  test.each([[[]], [['--mode', 'auto']]])('with %j', async (mode) => {
    const fetch = ({ results }) =>
      results.length > 0 ? 'Done.' : { calls: [call('web_fetch', { url: `${world.model.url}/page` })] };
    const world = await createWorld({ script: fetch });
    const [, rule] = /--allow '(.+?)'/.exec((await world.exec(...mode, 'go')).stderr);
    expect((await world.exec(...mode, '--allow', rule, 'go')).stderr).toContain('• web_fetch');
  });
});
