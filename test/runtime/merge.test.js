import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeFile } from '../../src/runtime/workspace/merge.ts';

const file = (text, mode = 0o644) => ({ kind: 'file', mode, bytes: Buffer.from(text, 'latin1') });
const merge = (...texts) => mergeFile(...texts.map((text) => (text === null ? null : file(text))));
const settings = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) };

test('changes to lines apart are both kept, byte for byte', () => {
  const piece = fc.record({ side: fc.nat(2), removed: fc.nat(2), added: fc.nat(2) });
  const ending = fc.constantFrom('\n', '\r\n', '\xe9\n');
  fc.assert(
    fc.property(fc.array(piece), ending, (pieces, end) => {
      const version = (...sides) =>
        pieces
          .flatMap(({ side, removed, added }, n) => {
            const [name, length] = sides.includes(side) ? ['new', added] : ['old', removed];
            return [...Array.from({ length }, (_, k) => `${name} ${n} ${k}${end}`), `kept ${n}${end}`];
          })
          .join('');
      expect(merge(version(), version(0, 2), version(1, 2))).toEqual({ merged: file(version(0, 1, 2)) });
    }),
    settings,
  );
});

test('a conflict gives no merged file, and names its line', () => {
  const result = merge('a\nb\nc', 'new\na\nb\nours', 'a\nb\ntheirs');
  expect(result).toEqual({
    conflict: 'both sides changed it at line 4',
    withMarkers: file('new\na\nb\n<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs\n'),
  });
  expect(merge('a', null, 'b').conflict).toMatch(/deleted/);
  expect(merge(null, 'a', 'b').conflict).toMatch(/created/);
  expect(merge('\0\n\n\n', 'a\0\n\n\n', '\0\n\n\nb').conflict).toMatch(/binary/);
});

test('a deletion and a mode merge too', () => {
  expect(merge('a', 'a', null)).toEqual({ merged: null });
  expect(mergeFile(file('a'), file('b', 0o640), file('a', 0o750))).toEqual({ merged: file('b', 0o750) });
});
