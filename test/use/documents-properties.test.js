import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyBatch } from '../../src/use/office/batch.ts';
import { documentOf, field, itemsOf, run, tracked, xmlOf } from '../support/documents.js';

const options = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 120) };
const check = (...args) => fc.assert(fc.property(...args), options);
const NODE = '/body/p[1]';
const TRACK = { op: 'track_changes', on: true };

const OBJECTS = {
  '': '',
  footnote: '<w:r><w:footnoteReference w:id="1"/></w:r>',
  equation: '<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>',
  picture: '<w:r><w:drawing><a:blip/></w:drawing></w:r>',
  bookmark: '<w:bookmarkStart w:id="1" w:name="b"/><w:bookmarkEnd w:id="1"/>',
};
const WRAPPERS = {
  plain: (runs) => runs,
  link: (runs) => `<w:hyperlink w:anchor="a">${runs}</w:hyperlink>`,
  field: (runs) => field('REF a', runs),
};
const THEIRS = {
  inserted: (runs) => tracked('ins', runs),
  deleted: (runs) => tracked('del', '<w:r><w:delText>old</w:delText></w:r>') + runs,
};

/** A word is cut into two runs anywhere, perhaps bold, perhaps in a link, and perhaps followed by an object. */
const wordsIn = (wrappers) =>
  fc.array(
    fc.record({
      text: fc.constantFrom('one', 'two', 'three', 'naïve', 'слово', '𝒜b'),
      cut: fc.nat(3),
      isBold: fc.boolean(),
      wrap: fc.constantFrom(...Object.values(wrappers)),
      object: fc.constantFrom(...Object.values(OBJECTS)),
    }),
    { minLength: 1, maxLength: 6 },
  );

function documentWith(words) {
  const markup = words.map(({ text, cut, isBold, wrap, object }) => {
    const halves = [[...text].slice(0, cut), [...text].slice(cut)].filter((half) => half.length > 0);
    return wrap(halves.map((half) => run(half.join(''), isBold ? '<w:b/>' : '')).join('')) + object + run(' ');
  });
  return documentOf(`<w:p>${markup.join('')}</w:p>`);
}

/** The paragraph's markup, with the runs that look alike joined. It is worked out without the product's reader. */
function shapeOf(entries) {
  const runs = /<w:r>(<w:rPr>(?:<[^>]*\/>)*<\/w:rPr>)?<w:t(?: [^>]*)?>([^<]*)<\/w:t><\/w:r>/g;
  const spelled = (_, look, text) =>
    [...text].map((letter) => (look?.includes('w:b') ? `*${letter}` : letter)).join('');
  return xmlOf(entries).replace(runs, spelled);
}
const edited = (entries, ...operations) => applyBatch(entries, operations).entries;
const shownIn = (entries) => itemsOf(entries, NODE)[0].value;
const unmarked = (text) => text.replace(/⟦.*?⟧/g, '');

test('changing one word leaves links, fields, footnote marks, equations and formatting where they were', () =>
  check(wordsIn(WRAPPERS), fc.nat(), fc.constantFrom('marked', 'plain', 'replace'), (words, pick, way) => {
    const at = pick % words.length;
    const [before, after] = ['Old', 'NEW'].map((text) => documentWith(words.with(at, { ...words[at], text })));
    const value = way === 'marked' ? shownIn(after) : unmarked(shownIn(after));
    const operation =
      way === 'replace'
        ? { op: 'replace', find: unmarked(shownIn(before)), with: value }
        : { op: 'set', node: NODE, value };
    expect(shapeOf(edited(before, operation))).toBe(shapeOf(after));
  }));

const rewrites = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', 'new', ' and ', '\t', '\n', '好', '.')), {
  maxLength: 4,
});
function rewritten(shown, changes) {
  const units = shown.match(/⟦.*?⟧|./gsu);
  for (const [pick, count, text] of changes) {
    const at = pick % (units.length + 1);
    const marks = units.slice(at, at + count).filter((unit) => unit.startsWith('⟦'));
    units.splice(at, count, text, ...marks);
  }
  return units.join('');
}

test('any text that is set comes back, and no object is lost', () =>
  check(
    wordsIn({ ...WRAPPERS, ...THEIRS }),
    rewrites,
    fc.boolean(),
    fc.boolean(),
    (words, changes, hasMarks, isTracked) => {
      const before = documentWith(words);
      const wanted = rewritten(shownIn(before), changes);
      const value = hasMarks ? wanted : unmarked(wanted);
      const shown = shownIn(edited(before, { ...TRACK, on: isTracked }, { op: 'set', node: NODE, value }));
      expect(hasMarks ? shown : unmarked(shown)).toBe(value);
      expect(shown.match(/⟦.*?⟧/g)).toEqual(wanted.match(/⟦.*?⟧/g));
    },
  ));

test('rejecting a tracked edit gives the old paragraph, and accepting it the new text', () =>
  check(wordsIn(WRAPPERS), rewrites, (words, changes) => {
    const before = documentWith(words);
    const value = rewritten(shownIn(before), changes);
    fc.pre(value !== shownIn(before));
    const after = edited(before, TRACK, { op: 'set', node: NODE, value });
    expect(shapeOf(edited(after, { op: 'reject_changes' }))).toBe(shapeOf(before));
    const accepted = edited(after, { op: 'accept_changes' });
    expect(shownIn(accepted)).toBe(value);
    expect(xmlOf(accepted)).not.toMatch(/<w:(ins|del|delText)\b/);
  }));

test("an edit never adds to someone else's insertion or takes from it", () =>
  check(wordsIn({ ...WRAPPERS, ...THEIRS }), rewrites, (words, changes) => {
    const before = documentWith(words);
    const after = edited(before, { op: 'set', node: NODE, value: rewritten(shownIn(before), changes) });
    const theirs = (entries) =>
      [...xmlOf(entries).matchAll(/<w:ins [^>]*"Ann"[^>]*>(.*?)<\/w:ins>/gs)]
        .map(([, runs]) => runs.replace(/<[^>]*>/g, ''))
        .join('');
    expect(theirs(after)).toBe(theirs(before));
  }));
