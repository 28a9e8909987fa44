import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld, ROOT } from '../support/world.js';

const TIMEOUT = 600_000;

/** A world with a fresh repository of the files as they are now, so that uncommitted work is tested too. */
async function withClone() {
  const script = [{ calls: [call('grep', { pattern: 'needle' })] }, '```js\nconst found = 1;\n```'];
  const world = await createWorld({ script, files: { f: 'needle' } });
  const clone = join(world.base, 'clone');
  const env = {
    ...world.env,
    ...JSON.parse(process.env.A3S_TEST_NPM_ENV ?? '{}'),
    npm_config_prefix: join(world.base, 'prefix'),
  };
  const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  const names = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
    encoding: 'utf8',
  }).split('\0');
  for (const name of names.filter((each) => each && existsSync(join(ROOT, each))))
    cpSync(join(ROOT, name), join(clone, name));
  run(
    clone,
    'sh',
    '-c',
    'git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test',
  );
  return { world, clone, env, run };
}

/** Search, the terminal UI and the highlighter's thread are what a bad package would lack. */
async function expectWorkingChat(world, command) {
  const terminal = world.terminal([], { command });
  await terminal.sees(/% context|npm error/, command[0] === 'npm' ? TIMEOUT : undefined);
  await terminal.enter('go');
  await terminal.until(() => terminal.raw.includes('\x1b[35mconst'));
  expect(world.results()).toEqual(['f:1:needle']);
}

test('`npm start` in a fresh clone sets up and chats in the folder that it was called from', {
  timeout: TIMEOUT,
}, async () => {
  const { world, clone, env } = await withClone();
  Object.assign(world.env, env);
  await expectWorkingChat(world, ['npm', 'start', '--prefix', clone]);
});

test('a packed tarball installs, and gives the command and the SDK', { timeout: TIMEOUT }, async () => {
  const { world, clone, run } = await withClone();
  const tarball = run(clone, 'npm', 'pack', '--silent').trim();
  run(world.base, 'npm', 'install', '-g', join(clone, tarball));
  rmSync(clone, { recursive: true });
  await expectWorkingChat(world, [join(world.base, 'prefix/bin/a3s')]);

  const program = `import { Agent } from 'a3s-code';
    const agent = await Agent.create();
    console.log((await agent.session('.').send('go')).text);`;
  const command = [process.execPath, '--input-type=module', '-e', program];
  expect(await world.run([], { command, cwd: join(world.base, 'prefix/lib') })).toEqual({
    code: 0,
    stdout: 'Done.\n',
    stderr: '',
  });
});

test('a git URL installs', { timeout: TIMEOUT }, async () => {
  const { world, clone, run } = await withClone();
  run(world.base, 'npm', 'install', '-g', `git+file://${clone}`);
  rmSync(clone, { recursive: true });
  await expectWorkingChat(world, [join(world.base, 'prefix/bin/a3s')]);
});
