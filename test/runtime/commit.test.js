import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const LINES = Array.from({ length: 12 }, (_, n) => `${n + 1}\n`).join('');
const set = (line, text, file = 'a.txt') => `sed -i '${line}s/^[^\\r]*/${text}/' ${file}`;
const IDENTITY = 'git config user.name Ann; git config user.email ann@example.com';
const hook = (body) =>
  `mkdir -p .git/hooks; printf '#!/bin/sh\\n%s\\n' '${body}' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`;

async function open(prepare = '') {
  const script = [];
  const world = await createWorld({ files: { 'a.txt': LINES, gone: 'x\n', '.gitignore': '*.log\n' }, script });
  world.initGit();
  world.sh(`${IDENTITY}; ${prepare}`);
  const session = await world.session({ mode: 'auto' });
  const turn = (command) => {
    script.push({ calls: [call('bash', { command })] }, 'Done.');
    return session.send('change it');
  };
  const changed = (args) =>
    world.sh(`git ${args} -U0 | grep '^[-+]' | grep -v '^[-+][-+]' | tr -d '\\r' | xargs`).trim();
  return { world, session, turn, changed, script };
}

test("only the session's lines are committed, and the user's staged and unstaged work stays so", async () => {
  const { world, session, turn, changed, script } = await open(
    `${set(1, 'staged')}; echo s > s; git add .; ${set(4, 'before')}`,
  );
  await turn(`${set(7, 'agent')}; rm gone; echo new > 'né w'; echo x > x.log`);
  world.sh(`${set(10, 'after')}; echo u > untracked`);
  const [file, status] = [world.read('a.txt'), world.sh('git status --short')];
  script.push('Change the seventh line');
  const { commits } = await session.commit();
  expect(world.sh('git log -1 --format="%H %an %s"')).toBe(`${commits[0].id} Ann Change the seventh line\n`);
  expect(changed('show')).toBe('-7 +agent -x +new');
  expect(changed('diff --cached')).toBe('-1 +staged +s');
  expect(changed('diff')).toBe('-4 +before -10 +after');
  expect(world.read('a.txt')).toBe(file);
  expect((await session.commit()).commits).toEqual([]);
  await session.undo();
  expect(world.sh('git status --short')).toBe(status);
});

test('later commits take only what is new: an edit of the same line, a revert, and not what the user took out', async () => {
  const { world, session, turn, changed } = await open(set(1, 'mine'));
  const commit = async () => (await session.commit({ message: 'm' })).commits.length && changed('show');
  await turn(set(5, 'one'));
  expect(await commit()).toBe('-5 +one');
  await turn(`${set(5, 'two')}; ${set(9, 'nine')}; ${set(12, 'unwanted')}`);
  world.sh(set(12, '12'));
  expect(await commit()).toBe('-one +two -9 +nine');
  await turn(set(9, '9'));
  expect(await commit()).toBe('-nine +9');
  expect(changed('diff HEAD')).toBe('-1 +mine');
});

test("a change on top of the user's is a conflict, until the file is asked for whole", async () => {
  const { session, turn, changed } = await open(set(5, 'mine'));
  await turn(`${set(5, 'agent')}; echo b > b`);
  expect(await session.commit({ message: 'm' })).toMatchObject({ commits: [], conflicts: [{ path: 'a.txt' }] });
  await session.commit({ message: 'm', paths: ['b'] });
  expect(changed('show')).toBe('+b');
  await session.commit({ message: 'm', whole: ['a.txt'] });
  expect([changed('show'), changed('diff HEAD')]).toEqual(['-5 +agent', '']);
});

test("the user's work does not become the session's by a stash and a pop", async () => {
  const { session, turn, changed } = await open(`${set(1, 'mine')}; ${set(2, 'too')}`);
  await turn('git stash -q');
  await turn('git stash pop -q');
  for (const line of [5, 9]) {
    await turn(set(line, 'agent'));
    await session.commit({ message: 'm' });
    expect(changed('show')).toBe(`-${line} +agent`);
  }
});

test('line ends go through git', async () => {
  const { world, session, turn, changed } = await open(
    `git config core.autocrlf input; sed -i 's/$/\\r/' a.txt; ${set(1, 'mine')}`,
  );
  await turn(set(5, 'agent'));
  await session.commit({ message: 'm' });
  expect(world.sh('git show HEAD:a.txt')).toBe(LINES.replace('5', 'agent'));
  expect(changed('diff')).toBe('-1 +mine');
});

test('hooks see only the commit, and leave the sandbox only on request', async () => {
  const { world, session, turn } = await open(
    `echo s > s; git add s; ${hook('git diff --cached --name-only; cat "$HOME/outside"')}`,
  );
  world.sh('touch "$HOME/outside"');
  await turn(set(5, 'agent'));
  const before = world.sh('git rev-parse HEAD; git status --short; ls .git');
  const error = await session.commit({ message: 'm' }).catch((error) => error);
  expect(error).toMatchObject({ code: 'HOOK_DENIED', message: expect.stringMatching(/failed:\na.txt\ncat: /) });
  expect(world.sh('git rev-parse HEAD; git status --short; ls .git')).toBe(before);
  expect(await session.commit({ message: 'm', unsandboxed: true })).toMatchObject({
    hooks: ['pre-commit'],
    commits: [{}],
  });
});

test('the next commit completes one that moved HEAD and could not update the index', async () => {
  const { world, session, turn } = await open(hook('touch .git/index.lock'));
  await turn(set(5, 'agent'));
  await expect(session.commit({ message: 'm' })).rejects.toThrow('HEAD has moved');
  world.sh('rm -f .git/index.lock');
  expect(world.sh('git status --short')).toBe('MM a.txt\n');
  expect((await session.commit()).commits).toEqual([]);
  expect(world.sh('git status --short; ls .git | grep a3s || true')).toBe('');
});

test('what a hook adds is reported, and the index follows', async () => {
  const { world, session, turn } = await open(hook('echo formatted >> a.txt; git add a.txt'));
  await turn(set(5, 'agent'));
  expect((await session.commit({ message: 'm' })).changedByHooks).toEqual(['a.txt']);
  expect(world.sh('git status --short')).toBe('');
});

test.each(['true', 'false'])(
  'a submodule is committed first, and then recorded, also after a hook that is `%s`',
  async (body) => {
    const { world, session, turn } = await open(
      `git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q "$PWD/../lib" sub; git commit -qm sub
    (cd sub; ${IDENTITY}; ${set(1, 'mine')}); ${hook(body)}`,
    );
    await turn(set(5, 'agent', 'sub/a.txt'));
    if (body === 'false') {
      await expect(session.commit({ message: 'm' })).rejects.toThrow('Only sub has its commit');
      world.sh(hook('true'));
    }
    const { commits } = await session.commit({ message: 'm' });
    expect(commits.map(({ repository }) => repository)).toEqual(body === 'true' ? ['sub', '.'] : ['.']);
    expect(world.sh('git rev-parse HEAD:sub :sub')).toBe(world.sh('git -C sub rev-parse HEAD').repeat(2));
    expect(world.sh('git -C sub show HEAD:a.txt')).toBe(LINES.replace('5', 'agent'));
    expect(world.sh('git -C sub status --short')).toBe(' M a.txt\n');
  },
);

test('it says what it needs outside git, and makes a first commit', async () => {
  const world = await createWorld({ script: [{ calls: [call('write', { file_path: 'a', content: 'a' })] }, 'Done.'] });
  const session = await world.session({ mode: 'auto' });
  await session.send('write');
  await expect(session.commit()).rejects.toThrow('needs a git repository');
  world.sh(`git init -q; ${IDENTITY}`);
  await session.commit({ message: '$(first)' });
  expect(world.sh('git show --name-only --format=%s')).toBe('$(first)\n\na\n');
});
