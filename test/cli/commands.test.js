import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { checkCompletion } from '../support/completion.js';
import { createWorld, KEY, ROOT } from '../support/world.js';

test('config init writes a private, valid file, and never over another', async () => {
  const world = await createWorld();
  const before = world.read(world.configPath);
  expect((await world.run(['config', 'init'])).code).toBe(1);
  expect(world.read(world.configPath)).toBe(before);

  rmSync(world.configPath);
  await world.run(['config', 'init']);
  expect(statSync(world.configPath).mode & 0o777).toBe(0o600);
  expect((await world.run(['config', 'path'])).stdout).toBe(`${world.configPath}\n`);
  // Its examples must be valid too.
  world.write(world.configPath, world.read(world.configPath).replace(/^# (?=\w+ [="{]|\s|\})/gm, ''));
  expect(await world.run(['config', 'validate'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('MY_API_KEY, which is not set'),
  });
});

test('config show masks keys, headers and passwords, and prints valid ACL', async () => {
  const config =
    'providers "o" { base_url = "https://u:hunter2@h.example/v1?key=hunter2" headers = { "X-Token" = "hunter2" } }';
  const world = await createWorld({ config });
  const shown = [(await world.run(['config', 'show'])).stdout, (await world.run(['config', 'show', '--json'])).stdout];
  for (const text of shown)
    expect([text.includes('h.example'), text.includes(KEY), text.includes('hunter2')]).toEqual([true, false, false]);
  world.write('shown.acl', shown[0]);
  expect((await world.run(['--config', 'shown.acl', 'config', 'validate'])).code).toBe(0);
});

test('config validate names a variable that is not set, and fails on a mistake', async () => {
  const world = await createWorld({ config: 'flow_dir = env("FLOWS")' });
  expect((await world.run(['config', 'validate'])).stderr).toContain('flow_dir reads FLOWS, which is not set');
  world.write(world.configPath, 'efort = low');
  expect(await world.run(['config', 'validate'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Did you mean effort?'),
  });
});

test('config edit runs the editor on the active file, then checks it', async () => {
  const world = await createWorld({ env: { EDITOR: 'echo "efort = low" >>' } });
  expect(await world.run(['config', 'edit'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Did you mean effort?'),
  });
});

test.each([
  ['doctr', 'no command `a3s doctr`.\nDid you mean `a3s doctor`?'],
  ['-q login', 'Did you mean `a3s auth login`?'],
  ['code exce hello', 'Did you mean `a3s code exec`? See `a3s code --help`.'],
  ['fix the bug', 'A prompt goes in quotes: a3s "…"'],
  ['code exec fix the bug', 'A prompt goes in quotes'],
  ['code session delete', "argument 'id'\nSee `a3s code session delete --help`."],
])('`a3s %s` is told what was probably meant', async (words, advice) => {
  const outcome = await (await createWorld()).run(words.split(' '));
  expect(outcome).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(advice) });
});

test('help names headless runs, and has a page for each command', async () => {
  const world = await createWorld();
  expect(await world.run(['help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('code exec PROMPT') });
  expect((await world.run(['help', 'config'])).stdout).toContain('Usage: a3s config');
});

test('bash completes commands, flags, choices, files, sessions and models', () =>
  checkCompletion(['bash', '--norc'], 'eval "$(a3s completion bash)"'));

test('doctor reports what is true', async () => {
  const world = await createWorld();
  const examine = async () => {
    const { code, stdout } = await world.run(['doctor', '--json']);
    return {
      code,
      ...Object.fromEntries(
        JSON.parse(stdout).data.checks.map(({ name, status, message }) => [name, `${status}: ${message}`]),
      ),
    };
  };
  expect(await examine()).toMatchObject({
    code: 0,
    model: expect.stringMatching(/^ok: test\/m/),
    search: expect.stringMatching(/^ok: ripgrep/),
  });
  world.model.listStatus = 401;
  world.env.PATH = world.workspace;
  expect(await examine()).toMatchObject({
    code: 1,
    model: expect.stringContaining('refuses the key'),
    sandbox: expect.stringMatching(/^warning/),
  });
});

test('instances that each save trust at once lose none of it', async () => {
  const world = await createWorld();
  const contents = `import { TrustStore } from './config/trust.ts'; import { locateHome } from './base/home.ts';
    for (let n = 0; n < 50; n++) for (const path of [process.argv[1] + n, 'shared']) new TrustStore(locateHome(process.env)).add(path, 'text');`;
  const stdin = { contents, resolveDir: join(ROOT, 'src/runtime') };
  const [{ text: program }] = buildSync({
    stdin,
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  }).outputFiles;
  await Promise.all(
    ['a', 'b', 'c'].map((name) =>
      world.run([name], { command: [process.execPath, '--input-type=module', '-e', program] }),
    ),
  );
  const folder = join(world.home, '.a3s/state/trust/v1');
  expect(
    new Set(readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).path)).size,
  ).toBe(151);
});

test('a code cache that is stale or cannot be written does no harm', async () => {
  const world = await createWorld();
  await world.exec('go');
  const [build] = readdirSync(join(world.home, '.cache/a3s/code'));
  world.write(join(world.home, '.cache/a3s/code', build, 'a3s.js'), 'not a cache');
  expect((await world.exec('go')).stdout).toBe('Done.\n');
  world.env.A3S_CACHE_HOME = world.configPath;
  expect((await world.exec('go')).stdout).toBe('Done.\n');
});

test.each([
  ['src/runtime/x.ts', 'react'],
  ['src/hosts/x.ts', 'ink'],
])('the linter stops %s importing %s', async (file, target) => {
  const world = await createWorld({ files: { [file]: `import '${target}';\n` } });
  cpSync(join(ROOT, 'biome.json'), world.path('biome.json'));
  const lint = () =>
    execFileSync(join(ROOT, 'node_modules/.bin/biome'), ['lint', '--vcs-enabled=false', 'src'], {
      cwd: world.workspace,
      env: world.env,
      stdio: 'pipe',
    });
  expect(lint).toThrow('noRestrictedImports');
});
