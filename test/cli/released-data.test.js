// The fixture is a home and a workspace as a build of commit 50c0675 left them, after a research run, a flow that was
// killed, a chat of two turns, and a goal that was interrupted. Never edit it: a later release adds one of its own.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { write } from '../support/chat.js';
import { bash, roles } from '../support/goals.js';
import { describeWith } from '../support/programs.js';
import { researcher } from '../support/research.js';
import { KEYS } from '../support/terminal.js';
import { createWorld, ROOT } from '../support/world.js';

const STORED = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/stored-by-50c0675.json'), 'utf8'));
/** What is stored is keyed by the workspace's path, so it goes back to where it was made. */
const BASE = '/tmp/a3s-released';
const CHAT = '7e3dfed9-793c-48c1-aafd-86d9b89c567e';
const GOAL = '1514f1fd-c8f5-401c-9c81-12719d4b03db';

async function upgraded(script) {
  const clear = () => rmSync(BASE, { recursive: true, force: true, maxRetries: 5 });
  clear();
  mkdirSync(BASE, { mode: 0o700 });
  onTestFinished(clear);
  const world = await createWorld({ base: BASE, script });
  for (const [name, text] of Object.entries(STORED)) world.write(join(BASE, name), text);
  return world;
}

describeWith('bubblewrap', 'what commit 50c0675 stored', () => {
  test('a chat resumes with its transcript, mode and prompt history', async () => {
    const world = await upgraded(['Still here.']);
    const terminal = world.terminal(['--resume', CHAT]);
    await terminal.sees(/change things.*Changed both\..*write c 你好.*Wrote c\..*auto/s);
    terminal.type(KEYS.up);
    await terminal.sees('/goal make out.txt say ok');
    terminal.type('\x15');
    await terminal.enter('go on');
    await terminal.sees('Still here.');
    expect(world.model.requests[0].raw).toMatch(/change things.*echo new > a.*Changed both.*你好.*Wrote c.*go on/s);
  });

  test('its turns are undone and redone, by file tool and by command', async () => {
    const world = await upgraded();
    const terminal = world.terminal(['--resume', CHAT]);
    const confirm = async (command, isDone) => {
      await terminal.enter(command);
      await terminal.until(() => /1\. /.test(terminal.text().split('\n').slice(-10).join('\n')));
      terminal.type('1');
      await terminal.until(isDone);
      await terminal.idle();
    };
    await confirm('/undo', () => !world.exists('c'));
    await confirm('/undo', () => world.exists('b'));
    expect([world.read('a'), world.read('b')]).toEqual(['old\n', 'b\n']);
    await confirm('/redo', () => !world.exists('b'));
    expect(world.read('a')).toBe('new\n');
  });

  test('trust, a grant, a memory and a note hold', async () => {
    const world = await upgraded([bash('echo new > a; rm b'), 'Done.']);
    world.write('b', '');
    const { code, stderr } = await world.exec('When are releases cut?');
    expect([code, stderr.includes('trust'), world.exists('b')]).toEqual([0, false, false]);
    expect(world.read('../home/hook.log')).toBe('started\n');
    expect(world.model.requests[0].raw).toContain('Releases are cut on Thursdays');
    const terminal = world.terminal();
    await terminal.enter('/kb search wiki');
    await terminal.sees('The wiki lives in Zanzibar');
  });

  test('a goal goes on to its end, under the check that was approved', async () => {
    const world = await upgraded(roles([write('out.txt', 'ok')]));
    const terminal = world.terminal(['--resume', GOAL, '--mode', 'auto']);
    await terminal.sees(/Resume goal.*Leave paused/s);
    terminal.type('1');
    await terminal.sees('Goal achieved after 2 iterations');
  });

  test('a flow goes on without repeating its finished steps', async () => {
    const world = await upgraded(['B']);
    const { stdout } = await world.run(['code', 'flow', 'run', 'f.js', '--json', '--mode', 'auto']);
    expect(JSON.parse(stdout).data).toMatchObject({ value: ['A', 'B'], reused: 2 });
    expect(world.read('count')).toBe('x\n');
  });

  test('research writes evidence that a reader of the stored one understands', async () => {
    const world = await upgraded(researcher());
    await world.run(['code', 'deepresearch', '--local-only', '--report-dir', 'out', 'cache entries']);
    const timeless = (path) => JSON.parse(world.read(path), (key, value) => (key.endsWith('At') ? '' : value));
    expect(timeless('out/cache-entries/evidence.json')).toEqual(timeless('.a3s/research/cache-entries/evidence.json'));
  });
});
