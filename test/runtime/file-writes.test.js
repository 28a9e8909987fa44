import { expect, test } from 'vitest';
import { writesOf } from '../../src/runtime/workspace/checkpoints/attribution/writes.ts';

const samples = [1000, 1100, 1200, 1300, 1400].map((at) => ({ at }));
const file = (ino, size, time) => ({
  isFile: () => true,
  ino,
  size,
  blocks: 8,
  birthtimeMs: time,
  mtimeMs: time,
  ctimeMs: time,
});
const writes = (history) => writesOf('/index', history, samples, () => 'rewritten');

test('a file and the one that replaces it are one write each, though they are seen in turns', () => {
  const [first, second] = [file(1, 100, 1050), file(2, 200, 1150)];
  const history = [
    { interval: 0, stats: first },
    { interval: 1, stats: second },
    { interval: 1, stats: first },
    { interval: 2, stats: second },
  ];
  expect(writes(history).map(({ bytes }) => bytes)).toEqual([100, 200]);
});

test('a write in the millisecond of a sample may belong to either side of it', () => {
  expect(writes([{ stats: file(1, 100, 1200.4) }])).toMatchObject([{ first: 1, last: 2 }]);
});
