import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld, ROOT, scratchFolder, until } from '../support/world.js';

const start = (world, name) => world.start([join(ROOT, 'examples', name)], { command: [process.execPath] });
const write = (file_path) => call('write', { file_path, content: 'x' });

test("the examples and a user's TypeScript type-check against the built package, with none of its development dependencies", () => {
  const folder = scratchFolder();
  cpSync(join(ROOT, 'examples'), folder, { recursive: true });
  cpSync(join(ROOT, 'test/sdk/typed-user.ts'), join(folder, 'user.mts'));
  for (const each of ['package.json', 'dist/types'])
    cpSync(join(ROOT, each), join(folder, 'node_modules/a3s-code', each), { recursive: true });
  mkdirSync(join(folder, 'node_modules/@types'));
  symlinkSync(join(ROOT, 'node_modules/@types/node'), join(folder, 'node_modules/@types/node'));
  const { stdout, status } = spawnSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], {
    cwd: folder,
    encoding: 'utf8',
  });
  expect([stdout, status]).toEqual(['', 0]);
});

test.each([
  ['stream.mjs', [{ calls: [call('glob', { pattern: '*' })] }, 'Long.', 'Short.'], /\[glob\]\nLong\.\nShort\./],
  [
    'query.mjs',
    ({ raw }) => (raw.includes('Which word') ? /"(\w+)\\"\./.exec(raw)[1] : 'Kept.'),
    /^Kept\.\npineapple\n$/,
  ],
  [
    'steer.mjs',
    ({ raw }) => (raw.includes('only at the tests') ? 'Tests.' : 'All.'),
    /^Tests\.\nThe steer was applied/,
  ],
  ['approve.mjs', [{ calls: [write('NOTES.md'), write('a.js')] }], /^Approved: write NOTES\.md\nDeclined: write a\.js/],
  [
    'orchestrate.mjs',
    ({ raw }) => (raw.includes('Is this true') ? 'Yes.' : raw.includes('in README.md,') ? 'A typo.' : 'None'),
    /^README\.md: Yes\.\npackage\.json: None\n$/,
  ],
  ['priorities.mjs', [], /^((background|urgent) \(\d active, \d waiting\): Done\.\n){7}$/],
])('%s runs', async (name, script, output) => {
  const world = await createWorld({ script });
  expect(await start(world, name).finished).toEqual({ code: 0, stderr: '', stdout: expect.stringMatching(output) });
});

test('service-session.mjs writes in a worktree, and nowhere else', async () => {
  const world = await createWorld({ files: { 'a.js': '' }, script: [{ calls: [write('FAQ.md')] }] });
  world.initGit();
  const stdout = expect.stringMatching(/Changed files: FAQ\.md\nThe work is in .*\.a3s-worktrees/);
  expect(await start(world, 'service-session.mjs').finished).toEqual({ code: 0, stderr: '', stdout });
  expect(world.exists('FAQ.md')).toBe(false);
});

test('durable.mjs goes on after a kill, and does nothing once it is done', async () => {
  const world = await createWorld({
    script: [{ calls: [call('glob', { pattern: '*' })] }, () => new Promise(() => {}), 'Summary.'],
  });
  const killed = start(world, 'durable.mjs');
  await until(() => world.model.requests.length === 2);
  killed.child.kill('SIGKILL');
  await killed.finished;
  const second = await start(world, 'durable.mjs').finished;
  expect(second).toMatchObject({ code: 0, stdout: expect.stringMatching(/agent_end\ncompleted: Summary\.\n$/) });
  expect([await start(world, 'durable.mjs').finished, world.model.requests.length]).toEqual([second, 3]);
});
