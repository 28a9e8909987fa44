import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

/** Stored in capitals, and checked out in small letters. */
const FILTER =
  '[ -f "$2" ] || [ "$1" = smudge ] || exit 1\nif [ "$1" = clean ]; then tr a-z A-Z; else tr A-Z a-z; fi\n';
const NAME = "it's 100%f.txt";

async function repository(edit, options = {}) {
  const script = [];
  const files = { 'filter.sh': FILTER, '.gitattributes': '*.txt filter=case\n', '.gitignore': '.env\n' };
  const world = await createWorld({ files, script });
  world.initGit();
  world.write(NAME, 'one\n');
  world.write('.env', 'API_TOKEN=q8Zr2LmX0vB7nK4tYw9s\n');
  world.sh(`git config user.name Ann; git config user.email ann@example.com
    for kind in clean smudge; do git config filter.case.$kind "sh $PWD/filter.sh $kind %f"; done
    git add -A; git commit -qm text`);
  const outside = join(world.home, 'outside');
  const session = await world.session({ mode: 'auto', ...options });
  script.push(
    { calls: [call('bash', { command: `sed -i '1i ${edit(outside)}' filter.sh; echo two | tee -a *.txt` })] },
    'Done.',
  );
  await session.send('change it');
  return { world, session, hasWrittenOutside: () => existsSync(outside) };
}

test('a filter that the agent has edited does its work for a commit, in the sandbox', async () => {
  const { world, session, hasWrittenOutside } = await repository((outside) => `touch ${outside}; grep -s TOKEN .env`);
  await session.commit({ message: 'm' });
  expect(hasWrittenOutside()).toBe(false);
  expect(world.sh(`git cat-file blob "HEAD:${NAME}"`)).toBe('ONE\nTWO\n');
});

test('so it does when a worktree is made and applied', async () => {
  const { world, session, hasWrittenOutside } = await repository((outside) => `touch ${outside}; grep -s TOKEN .env`);
  world.write(NAME, 'one\n');
  const { path } = await session.openWorktree('w');
  expect(readFileSync(join(path, NAME), 'utf8')).toBe('one\n');
  world.sh(`cd ${path}; echo three | tee -a *.txt`);
  expect((await world.run(['worktree', 'list'])).stdout).toContain('1 file to apply');
  expect((await session.applyWorktree('w')).applied).toBe(true);
  expect([world.read(NAME), hasWrittenOutside()]).toEqual(['one\nthree\n', false]);
});

test('one that fails in the sandbox stops the commit, and runs if the sandbox is off', async () => {
  const edit = (outside) => `touch ${outside} || exit 1`;
  const error = await (await repository(edit)).session.commit({ message: 'm' }).catch((error) => error);
  expect(error).toMatchObject({
    message: expect.stringMatching(/touch: .*filter 'case' failed$/s),
    suggestion: expect.stringContaining('--sandbox off'),
  });
  expect(error.message).not.toMatch(/--ro-bind|A3S_FILTER/);

  const { session, hasWrittenOutside } = await repository(edit, { sandbox: 'off' });
  expect((await session.commit({ message: 'm' })).commits).toHaveLength(1);
  expect(hasWrittenOutside()).toBe(true);
});
