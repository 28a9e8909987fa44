import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { namesIn } from '../../src/runtime/base/fs/files.ts';
import { Checkpoints } from '../../src/runtime/workspace/checkpoints/checkpoints.ts';
import { Snapshot } from '../../src/runtime/workspace/checkpoints/store/snapshot.ts';
import { holds } from '../../src/runtime/workspace/edit/change.ts';
import { GitIndex } from '../../src/runtime/workspace/git/git-index.ts';
import { WorkspaceWatcher } from '../../src/runtime/workspace/watcher.ts';
import { describeWith } from '../support/programs.js';
import { bash, begin } from '../support/undo.js';
import { until } from '../support/world.js';

/** Several times what the copy takes in one turn of the event loop. */
const FILES = 1000;

function workspace(files = FILES) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'a3s-copy-')));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const root = join(top, 'work');
  mkdirSync(root);
  const paths = Array.from({ length: files }, (_, n) => join(root, `${n}.txt`));
  for (const path of paths) writeFileSync(path, path);
  const open = (sessionId) => {
    const index = new GitIndex(root, undefined, {}, () => undefined, Boolean);
    const watcher = new WorkspaceWatcher({ roots: [root], index, excludes: () => false });
    const inert = { hasBackgroundWork: () => false, watchWriters: () => () => {}, isSealed: () => false };
    return new Checkpoints({ root, sessionId, folder: join(top, 'state'), watcher, ...inert });
  };
  return { paths, open };
}

/** Starts the first copy, and returns when it has done a part. */
async function copyAPart(checkpoints) {
  let seen = 0;
  const { update } = Snapshot.prototype;
  const spy = vi.spyOn(Snapshot.prototype, 'update').mockImplementation(function (...args) {
    seen++;
    return update.apply(this, args);
  });
  checkpoints.prepare();
  while (seen === 0) await nextTurn();
  spy.mockRestore();
}

/** What the journal holds of each file after a command has deleted them all. */
async function savedByDeleting(checkpoints, paths) {
  await checkpoints.around(false, new AbortController().signal, async () => {
    for (const path of paths) rmSync(path);
  });
  const deleted = (await checkpoints.journal.steps()).flatMap(({ changes }) => changes).filter(({ after }) => !after);
  await checkpoints.close();
  return Object.fromEntries(deleted.map(({ path, before }) => [path, String(checkpoints.journal.content(before))]));
}

const contentsOf = (paths) => Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'utf8')]));

test('an edit does not wait for the first copy, and the copy then holds what it wrote', async () => {
  const { paths, open } = workspace();
  const checkpoints = open('one');
  await copyAPart(checkpoints);
  const edits = paths
    .filter((_, n) => n % 400 === 0)
    .map((path) => ({ before: { path, bytes: readFileSync(path) }, after: Buffer.from('edited') }));
  await checkpoints.edit(edits, () => {
    expect(checkpoints.isPreparing).toBe(true);
    for (const { before, after } of edits) writeFileSync(before.path, after);
  });
  const expected = contentsOf(paths);
  expect(await savedByDeleting(checkpoints, paths)).toEqual(expected);
});

test('the next session finishes a copy that was cut short', async () => {
  const { paths, open } = workspace();
  const first = open('one');
  await copyAPart(first);
  expect(first.isPreparing).toBe(true);
  await first.close();
  for (const path of paths.filter((_, n) => n % 50 === 0)) writeFileSync(path, 'changed between sessions');
  const expected = contentsOf(paths);
  expect(await savedByDeleting(open('two'), paths)).toEqual(expected);
});

test('a file that is compared in pieces differs by any byte, or by its length', () => {
  const [path] = workspace(1).paths;
  const bytes = Buffer.alloc(512 * 1024, 'ab');
  writeFileSync(path, bytes);
  const others = [
    bytes.subarray(0, -1),
    Buffer.concat([bytes, Buffer.of(0)]),
    Buffer.from(bytes).fill(0, bytes.length - 1),
    Buffer.alloc(0),
    undefined,
  ];
  expect(holds(path, bytes)).toBe(true);
  expect(others.filter((other) => holds(path, other))).toEqual([]);
  expect([holds(`${path}.not`, undefined), holds(`${path}.not`, Buffer.alloc(0))]).toEqual([true, false]);
});

describeWith('bubblewrap', 'while the user is asked about a command', () => {
  test('the copy is made, and what the user then writes is not lost to undo', async () => {
    const options = { mode: 'default', confirmationPolicy: { enabled: true } };
    const { world, session, turn } = await begin({ files: { notes: 'old' } }, options);
    const copies = join(world.env.HOME, '.a3s/state/checkpoints/v1/workspaces');
    const running = turn(bash('rm notes'));
    await until(() => namesIn(copies).some((name) => existsSync(join(copies, name, 'index.jsonl'))));
    world.write('notes', 'mine');
    await until(() => world.payloads('confirmation_required').length > 0);
    await session.confirmToolUse(world.payloads('confirmation_required')[0].tool_id, true);
    await running;
    expect(existsSync(world.path('notes'))).toBe(false);
    await session.undo();
    expect(readFileSync(world.path('notes'), 'utf8')).toBe('mine');
  });
});
