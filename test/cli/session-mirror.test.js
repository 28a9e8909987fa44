import { readdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { open, prompts } from '../support/chat.js';
import { describeWith } from '../support/programs.js';
import { A3S, createWorld } from '../support/world.js';

const dataOf = async (running) => JSON.parse((await running).stdout).data;
const mirrors = (world) => join(world.home, '.a3s/state/sessions/v1');
const mirrored = (world) => readdirSync(mirrors(world), { recursive: true }).filter((name) => /\.json/.test(name));
const history = (world) => world.model.requests.at(-1).raw;

test('a session survives git clean with its mode, and deleting it removes both copies', async () => {
  const world = await createWorld({ files: { f: '' } });
  world.initGit();
  const { sessionId } = await dataOf(world.exec('--json', '--mode', 'plan', 'first prompt'));
  world.sh('git clean -xfdq');
  expect((await dataOf(world.run(['code', 'session', 'list', '--json']))).sessions).toMatchObject([
    { id: sessionId, prompt: 'first prompt' },
  ]);
  expect((await world.exec('--resume', 'last', 'second prompt')).stderr).not.toContain('warning');
  expect(history(world)).toMatch(/first prompt.*second prompt/);
  expect(history(world)).not.toContain('Mode: default');
  expect(world.read(world.sessionFiles()[0])).toMatch(/first prompt.*second prompt/s);
  expect(world.sh('git status --short')).toBe('');

  await world.run(['code', 'session', 'delete', '--yes', sessionId]);
  expect([...world.sessionFiles(), ...mirrored(world)]).toEqual([]);
});

test('an open chat goes on after git clean, and is still the only writer', async () => {
  const { world, terminal } = await open({
    files: { f: '' },
    script: ['One.', 'Two.'],
    prepare: (world) => world.initGit(),
  });
  await terminal.enter('first prompt');
  await terminal.sees('One.');
  world.sh('git clean -xfdq');
  expect((await world.exec('--resume', 'last', 'intruder')).stderr).toContain('is open in process');
  await terminal.enter('second prompt');
  await terminal.sees('Two.');
  expect(prompts(world)).toEqual(['first prompt', 'second prompt']);
  expect(world.read(world.sessionFiles()[0])).toMatch(/first prompt.*second prompt/s);
  expect(world.sh('git status --short')).toBe('');
});

describeWith('bubblewrap', 'in a read-only workspace', () => {
  const readOnly = (world, ...args) =>
    world.run(['code', 'exec', ...args], {
      command: ['bwrap', '--dev-bind', '/', '/', '--ro-bind', world.workspace, world.workspace, process.execPath, A3S],
    });

  test('a session starts and resumes', async () => {
    const world = await createWorld();
    expect(await readOnly(world, 'first prompt')).toMatchObject({ code: 0, stderr: '' });
    expect(await readOnly(world, '--resume', 'last', 'second prompt')).toMatchObject({ code: 0, stderr: '' });
    expect(history(world)).toMatch(/first prompt.*second prompt/);
  });

  test("the workspace's copy catches up once it can be written", async () => {
    const world = await createWorld();
    await world.exec('first prompt');
    await readOnly(world, '--resume', 'last', 'second prompt');
    await world.exec('--resume', 'last', 'third prompt');
    expect(history(world)).toMatch(/first prompt.*second prompt.*third prompt/);
    expect(world.read(world.sessionFiles()[0])).toMatch(/first prompt.*second prompt.*third prompt/s);
  });
});

test('only the mirror of a workspace that is long gone is removed', async () => {
  const world = await createWorld({ files: { 'gone/f': '', 'idle/f': '' } });
  const execIn = (folder) => world.run(['-C', folder, 'code', 'exec', 'go']);
  await execIn('gone');
  await execIn('idle');
  rmSync(world.path('gone'), { recursive: true });
  for (const name of readdirSync(mirrors(world))) utimesSync(join(mirrors(world), name, '.leases'), 0, 0);
  await execIn('.');
  const kept = readdirSync(mirrors(world)).map((name) => world.read(join(mirrors(world), name, '.workspace')));
  expect(kept.sort()).toEqual([world.workspace, world.path('idle')]);
});
