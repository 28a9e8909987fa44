import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeywordIndex } from '../../src/runtime/features/retrieval/keyword-index.ts';
import { topOf } from '../../src/runtime/features/retrieval/ranking.ts';
import { definedSymbols, namedSymbols } from '../../src/runtime/features/retrieval/symbols.ts';
import { quantize } from '../../src/runtime/features/retrieval/vector.ts';
import { VectorIndex } from '../../src/runtime/features/retrieval/vector-index.ts';

const seeded = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) };

test('a keyword index ranks after deletions as one that never held those items', () => {
  const terms = fc.array(fc.constantFrom(...'abcde'), { maxLength: 40, size: 'max' });
  const items = fc.array(fc.record({ terms, isDeleted: fc.boolean() }), { maxLength: 30, size: 'max' });
  const property = fc.property(items, (all) => {
    const [churned, fresh] = [new KeywordIndex(), new KeywordIndex()];
    for (const [n, { terms, isDeleted }] of all.entries()) {
      churned.add(n, terms);
      if (!isDeleted) fresh.add(n, terms);
    }
    for (const [n, { isDeleted }] of all.entries()) if (isDeleted) churned.delete(n);
    expect(churned.search(['a', 'c'], 50)).toEqual(fresh.search(['a', 'c'], 50));
    expect(fresh.search(['b'], 50).length).toBe(
      all.filter((each) => !each.isDeleted && each.terms.includes('b')).length,
    );
  });
  fc.assert(property, seeded);
});

test('the top few are the start of a full sort', () => {
  const scores = fc.array(fc.integer({ min: -9, max: 9 }), { maxLength: 60, size: 'max' });
  const property = fc.property(scores, fc.integer({ min: 1, max: 8 }), (all, limit) => {
    const best = topOf(all, new Float32Array(all), limit).map(({ item }) => item);
    expect(best).toEqual(all.toSorted((a, b) => b - a).slice(0, limit));
  });
  fc.assert(property, seeded);
});

test('a large vector index finds near vectors by its shortlist, though all components are positive', async () => {
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const values = Array.from({ length: 9000 }, () => Array.from({ length: 501 }, random));
  const index = new VectorIndex();
  for (const [n, each] of values.slice(0, -1).entries()) index.add(n, quantize(each));
  await index.optimize();
  index.add(8999, quantize(values[8999]));
  index.delete(7);
  const near = (n, ...rest) => index.nearest(quantize(values[n].map((value) => value + random() / 2)), ...rest);
  for (const n of [0, 4000, 8998, 8999]) expect(near(n, 1)[0].item).toBe(n);
  expect(near(7, 1)[0].item).not.toBe(7);
  const considered = new Set();
  near(0, 1, (n) => considered.add(n));
  expect(considered.size).toBeLessThanOrEqual(2000);
  expect(near(0, 5, (n) => n === 5000)).toMatchObject([{ item: 5000 }]);
});

test.each([
  'export async function readAll(a) {',
  'def readAll(self):',
  'func (s *Store) readAll() error {',
  'pub fn readAll<T>() {',
  '  public static int readAll(int a) {',
  'static char *readAll(void) {',
])('%s is a definition', (line) => {
  expect(definedSymbols(`if (x) {\n${line}\nother(1);`)).toEqual(namedSymbols('where is readAll defined'));
});
