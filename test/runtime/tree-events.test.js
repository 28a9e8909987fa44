// The way in which macOS and Windows follow a large workspace. inotify plays their recursive watch, with its faults.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { GitIndex } from '../../src/runtime/workspace/git/git-index.ts';
import { RecursiveWatch } from '../../src/runtime/workspace/recursive-watch.ts';
import { WorkspaceWatcher } from '../../src/runtime/workspace/watcher.ts';
import { bash, begin } from '../support/undo.js';
import { scratchFolder } from '../support/world.js';

/** `alter` gives the events that a real one is delivered as. */
const system = vi.hoisted(() => ({}));
beforeEach(() => {
  system.alter = (kind, name) => [[kind, name]];
});

vi.mock('../../src/runtime/base/platform.ts', async (original) => ({ ...(await original()), PLATFORM: 'darwin' }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  function watch(root, _options, listener) {
    const watchers = [];
    const deliver = (kind, name) => {
      for (const event of system.alter(kind, name)) setTimeout(listener, 5, ...event);
    };
    const add = (folder) => {
      const path = join(root, folder);
      if (!fs.existsSync(path) || !fs.lstatSync(path).isDirectory()) return;
      const onEvent = (kind, name) => {
        if (kind === 'rename') add(join(folder, name));
        deliver(kind, join(folder, name));
      };
      watchers.push(fs.watch(path, { persistent: false }, onEvent));
      for (const entry of fs.readdirSync(path, { withFileTypes: true }))
        if (entry.isDirectory()) add(join(folder, entry.name));
    };
    add('');
    return { on() {}, close: () => watchers.map((each) => each.close()) };
  }
  return process.platform === 'linux' ? { ...fs, watch } : fs;
});

const FILES = 2100;
const onLinux = test.runIf(process.platform === 'linux');
const alterFiles = (alter) => {
  system.alter = (kind, name) => (name.endsWith('.tmp') ? [[kind, name]] : alter(kind, name));
};

function fill(root) {
  for (let n = 0; n < FILES; n++) {
    if (n < 30) mkdirSync(join(root, `src/d${n}`), { recursive: true });
    writeFileSync(join(root, `src/d${n % 30}/f${n}.txt`), 'old');
  }
}

async function follow() {
  const root = scratchFolder();
  fill(root);
  const watcher = new WorkspaceWatcher({ roots: [root], index: new GitIndex(root), excludes: () => false });
  onTestFinished(() => watcher.close());
  const reported = new Set();
  watcher.onPath((path) => reported.add(relative(root, path).replaceAll('\\', '/')));
  const refresh = async () => {
    reported.clear();
    await watcher.refresh();
    return [...reported].filter((path) => path.endsWith('.txt')).sort();
  };
  // The watch starts once the workspace is known to be large, and is believed once it has been seen to work.
  await vi.waitUntil(async () => (await refresh()).length === 0, { timeout: 20_000, interval: 1 });
  return { root, refresh, write: (name) => writeFileSync(join(root, name), 'new') };
}

test('only what changed is scanned, though its events come late', async () => {
  const { root, refresh, write } = await follow();
  write('src/d1/f1.txt');
  mkdirSync(join(root, 'a/b'), { recursive: true });
  write('a/b/new.txt');
  expect(await refresh()).toEqual(['a/b/new.txt', 'src/d1/f1.txt']);
  renameSync(join(root, 'a'), join(root, 'c'));
  expect(await refresh()).toEqual(['a/b/new.txt', 'c/b/new.txt']);
});

onLinux('a change is found under another case or a short name, and a folder’s own event scans nothing', async () => {
  const { refresh, write } = await follow();
  alterFiles((kind, name) => [
    [kind, name.replace('f1.txt', 'F1.TXT')],
    ['change', 'src'],
  ]);
  write('src/d1/f1.txt');
  expect(await refresh()).toEqual(['src/d1/f1.txt']);
  for (const alias of ['src/d1/F1~1.TXT', 'src/D1/f1.txt']) {
    alterFiles((kind) => [[kind, alias]]);
    write('src/d1/f1.txt');
    const paths = await refresh();
    expect([paths.includes('src/d1/f1.txt'), paths.length]).toEqual([true, FILES / 30]);
  }
});

onLinux('any sign of lost events means a full scan', async () => {
  const { refresh, write } = await follow();
  const { alter } = system;
  const faults = {
    overflow: () => (system.alter = () => [['change', null]]),
    burst: () => alterFiles(() => Array(1000).fill(['change', 'other'])),
    silence: () => (system.alter = () => []),
    restart: () => new RecursiveWatch(scratchFolder()).close(),
  };
  for (const [name, cause] of Object.entries(faults)) {
    cause();
    write('src/d1/f1.txt');
    expect((await refresh()).length, name).toBe(FILES);
    system.alter = alter;
    await vi.waitUntil(async () => (await refresh()).length === 0, { timeout: 20_000, interval: 1 });
  }
});

onLinux.each([
  ['that arrive', (kind, name) => [[kind, name]]],
  ['that are lost without a sign', () => []],
])('a command is undone, with events %s', async (_, alter) => {
  const { session, turn, tree } = await begin({ prepare: (world) => fill(world.workspace) }, { sandbox: 'off' });
  const before = tree();
  await turn(
    bash('touch warm && rm warm'),
    () => alterFiles(alter),
    bash('echo new >src/d1/f1.txt; rm src/d2/f2.txt; echo new >src/d3/new.txt; find . -name f4.txt -delete'),
  );
  expect(tree()).not.toEqual(before);
  await session.undo({ overwrite: ['src/d1/f1.txt', 'src/d2/f2.txt', 'src/d3/new.txt', 'src/d4/f4.txt'] });
  expect(tree()).toEqual(before);
});

onLinux('the user’s edit is saved before a command deletes it, though its event was lost', async () => {
  const { world, session, turn } = await begin({ prepare: (world) => fill(world.workspace) }, { sandbox: 'off' });
  const editUnseen = () => {
    alterFiles((kind, name) => (kind === 'change' ? [] : [[kind, name]]));
    world.write('src/d1/f1.txt', 'mine');
  };
  await turn(bash('touch warm && rm warm'), editUnseen, bash('rm -r src/d1'));
  expect(world.exists('src/d1')).toBe(false);
  await session.undo();
  expect(world.read('src/d1/f1.txt')).toBe('mine');
});
