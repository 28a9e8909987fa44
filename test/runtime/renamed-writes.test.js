import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { attribute } from '../../src/runtime/workspace/checkpoints/attribution/attribute.ts';
import { createWorld } from '../support/world.js';

const KB = 1024;
const EXT4 = 0xef53;

/**
 * `sed -i` fills a temporary file to 120 KB and renames it, 250 ms after it began. A sample comes each 100 ms.
 * `counts` are the KB that it had written at each, or a range. `seen` gives each name's sightings as [interval, KB].
 */
async function authorOf({ counts, seen, isOpen = true }) {
  const { workspace: root, write, path } = await createWorld();
  write('dump.sql', 'x'.repeat(120 * KB));
  const final = statSync(path('dump.sql'));
  const start = final.ctimeMs - 250;
  const sighting = ([interval, size, other]) => ({
    interval,
    stats: size && { ...final, isFile: () => true, size: size * KB, ...other },
  });
  const meter = { command: 'sed -i 1d dump.sql', startedAt: start, endedAt: start + 260, isComplete: () => true };
  const recording = {
    meters: [meter],
    foreground: [meter],
    samples: counts.map((count, n) => {
      const [low, high = low] = [count].flat().map((kb) => ({ bytes: kb * KB, diskBytes: kb * KB }));
      const open = new Set(isOpen && (n === 1 || n === 2) ? [path('sedAb12')] : []);
      return { at: start + 100 * n, low, high, programs: new Map(), open };
    }),
    observations: new Map(Object.entries(seen).map(([name, all]) => [path(name), all.map(sighting)])),
    histories: new Map(),
  };
  const [before, after] = ['old', 'new'].map((digest) => ({ kind: 'file', mode: 0o644, digest }));
  const change = { path: path('dump.sql'), before, after, oldContent: () => Buffer.from('old') };
  const workspace = { root, fileSystem: EXT4, isIgnored: () => false, isOthers: () => false };
  return attribute([change], recording, workspace).byPath.get(change.path);
}

const temporary = [[0, 40], [1, 80], [2]];

test("a rename that is heard of one sample late is the command's", async () => {
  const seen = { sedAb12: temporary, 'dump.sql': [[3, 120]] };
  expect(await authorOf({ counts: [0, 40, 80, 120, 120], seen })).toBe('command');
});

test("a temporary file that is ahead of the count is the command's only if the command has it open", async () => {
  const late = { counts: [0, 36, [76, 84], 120], seen: { sedAb12: temporary, 'dump.sql': [[2, 120]] } };
  expect([await authorOf(late), await authorOf({ ...late, isOpen: false })]).toEqual(['command', 'unsure']);
});

test('its being open does not explain a save to the file that it replaces', async () => {
  const seen = {
    sedAb12: temporary,
    'dump.sql': [
      [1, 130, { ino: -1 }],
      [2, 120],
    ],
  };
  expect(await authorOf({ counts: [0, 40, 80, 120], seen })).toBe('unsure');
});
