import fc from 'fast-check';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { treeOf } from '../support/tree.js';
import { createWorld } from '../support/world.js';

const LINES = Array.from({ length: 12 }, (_, n) => `line ${n + 1}.\n`).join('');
const bash = (command) => call('bash', { command });
const edit = (from, to, file_path = 'a.txt') => call('edit', { file_path, old_string: from, new_string: to });

async function open(files = {}) {
  const script = [];
  const world = await createWorld({ files: { 'a.txt': LINES, ...files }, script });
  const session = await world.session({ mode: 'auto' });
  const turn = async (...calls) => {
    script.push({ calls }, 'Done.');
    await session.send('change it');
    return (await session.prompts()).at(-1).id;
  };
  return { world, session, turn };
}

test("a turn goes, a command's edits too, and later changes stay; undo brings it back, and the model is told", async () => {
  const { world, session, turn } = await open();
  const promptId = await turn(edit('line 2.', 'two'), bash('sed -i "s/line 5./five/" a.txt; mkdir d; echo x > d/new'));
  world.sh('sed -i "s/line 8./mine/" a.txt');
  await turn(edit('line 11.', 'eleven'), bash('echo y > d/later'));
  const before = treeOf(world.workspace);
  const plan = await session.revert({ promptId, dryRun: true });
  expect(plan.diffs.map(({ path, action }) => `${action} ${path}`).sort()).toEqual(['delete d/new', 'update a.txt']);
  expect(treeOf(world.workspace)).toEqual(before);

  expect((await session.revert({ promptId })).notCovered).toEqual([]);
  expect(world.read('a.txt')).toBe(LINES.replace('line 8.', 'mine').replace('line 11.', 'eleven'));
  expect(world.sh('ls d')).toBe('later\n');
  expect(JSON.stringify(session.history())).toContain('The user reverted changes');
  expect((await session.revert({ promptId })).paths).toEqual([]);
  await session.undo();
  expect(treeOf(world.workspace)).toEqual(before);
  await session.undo();
  expect(world.read('a.txt')).toMatch(/two.*five.*mine.*line 11/s);
});

test('one call, or one file, with the files that belong with it', async () => {
  const { world, session, turn } = await open();
  await turn(edit('line 2.', 'two'), bash('echo end >> a.txt; echo {} | tee b package.json > package-lock.json'));
  const [{ calls }] = await session.changes();
  expect(calls).toMatchObject([{ tool: 'edit', subject: 'a.txt', paths: ['a.txt'] }, { tool: 'bash' }]);
  await session.revert({ callId: calls[0].callId });
  expect(world.read('a.txt')).toBe(`${LINES}end\n`);
  await session.revert({ paths: ['package.json'] });
  expect(world.sh('ls')).toBe('a.txt\nb\n');
  for (const options of [{}, { callId: 'none' }, { paths: ['other'] }, { promptId: 1 }])
    await expect(session.revert(options)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
});

test('a conflict is shown, and is written only on request', async () => {
  const { world, session, turn } = await open();
  const promptId = await turn(edit('line 2.', 'first'));
  await turn(edit('first', 'second'));
  const { paths, clashes } = await session.revert({ promptId });
  expect(paths).toMatchObject([{ path: 'a.txt', conflict: 'it was changed again at line 2' }]);
  expect(clashes[0].hunks[0].lines).toContain('+=======');
  expect(world.read('a.txt')).toBe(LINES.replace('line 2.', 'second'));
  await session.revert({ promptId, markers: ['./a.txt'] });
  expect(world.read('a.txt')).toMatch(/<<<<<<< .*\nsecond\n=======\nline 2.\n>>>>>>>/);
  await session.undo();
  await session.revert({ promptId, overwrite: ['a.txt'] });
  expect(world.read('a.txt')).toBe(LINES);
});

test('property: whichever edits are reverted, in any order, exactly the others stay', async () => {
  const change = fc.record({ slot: fc.nat(7), lines: fc.nat(3), byUser: fc.boolean(), rank: fc.nat(9) });
  const changes = fc.uniqueArray(change, { selector: ({ slot }) => slot, minLength: 3 });
  const { world, session, turn } = await open();
  let count = 0;
  const property = fc.asyncProperty(changes, fc.constantFrom('\n', '\r\n'), async (all, end) => {
    const name = `${count++}.txt`;
    const slotOf = (slot, made) => {
      const { lines } = made.find((each) => each.slot === slot) ?? {};
      return lines === undefined ? [`old ${slot}`] : Array.from({ length: lines }, (_, n) => `né ${slot}.${n}`);
    };
    const textOf = (made) =>
      Array.from({ length: 8 }, (_, slot) => [`fixed ${slot}`, ...slotOf(slot, made), ''].join(end)).join('');
    world.write(name, textOf([]));
    const ids = new Map();
    for (const [n, each] of all.entries()) {
      const piece = (made) => [`fixed ${each.slot}`, ...slotOf(each.slot, made), ''].join('\n');
      if (each.byUser) world.write(name, textOf(all.slice(0, n + 1)));
      else ids.set(each, await turn(edit(piece([]), piece([each]), name)));
    }
    let left = all;
    for (const each of [...ids.keys()].sort((a, b) => a.rank - b.rank)) {
      await session.revert({ promptId: ids.get(each) });
      if (each.rank % 3 === 0) await session.undo();
      else left = left.filter((other) => other !== each);
      expect(world.read(name)).toBe(textOf(left));
    }
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 10) });
});
