import fc from 'fast-check';
import { expect, test } from 'vitest';
import { passagesOf, termsOf } from '../../src/runtime/features/research/evidence/passages.ts';
import { QuoteFinder } from '../../src/runtime/features/research/evidence/quotes.ts';

const find = (text, quote, isCode) => new QuoteFinder(text, isCode).find(quote);
const seeded = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) };

test.each([
  ['a sentence', 'Intro. The cache holds ten entries. More.', 'The cache holds ten entries.'],
  ['a clause', 'When idle, the cache holds ten entries; then it grows.', 'The cache holds ten entries'],
  ['wrapped lines', 'The cache\r\n  holds\u00a0ten\nentries.', 'The cache holds ten entries.'],
  ['curly quotes and dashes', 'It’s a “warm” cache for 5–10 users.', 'It\'s a "warm" cache for 5-10 users'],
  ['emphasis', '- The **cache** holds `ten` _entries_\n- Next', 'The cache holds ten entries'],
  ['escapes', 'Set max\\_size to keep the cache small\\.', 'Set max_size to keep the cache small.'],
  ['ligatures and soft hyphens', 'The ﬁrst ofﬁce opened in Novem\u00adber.', 'The first office opened in November.'],
  ['hyphenation', 'The inter-\nnational, well-\nknown rule holds.', 'The international, well-known rule holds.'],
  ['decomposed accents', 'Le cafe\u0301 ouvre tous les jours.', 'Le café ouvre tous les jours.'],
  ['a line under a heading', '# Cache\nThe cache holds ten entries\n\nNext', 'The cache holds ten entries'],
  ['a line under a bare title', '2.1 Related Work\nThe cache holds ten entries.', 'The cache holds ten entries'],
  ['a table cell', '| a | holds ten entries at most |', 'holds ten entries at most'],
  ['a footnote after it', 'The cache holds ten entries.[3] More.', 'The cache holds ten entries.'],
  ['Chinese', '前言。缓存最多保存十个条目，超出后会被淘汰。', '缓存最多保存十个条目'],
  [
    'Chinese spacing and width',
    '据称：Ｒｅｄｉｓ 缓存最多保存\n10 个条目，超出即“淘汰”。',
    'Redis缓存最多保存10个条目,超出即「淘汰」.',
  ],
  ['a Chinese clause after a number', '版本为 3，缓存最多保存十个条目。', '缓存最多保存十个条目。'],
  [
    'the whole clause after a partial one',
    'Not all the caches hold ten entries. The caches hold ten entries.',
    'the caches hold ten entries',
  ],
])('finds %s', (_, text, quote) => {
  expect(find(text, quote)).toMatchObject({ start: expect.any(Number) });
});

test.each([
  ['a word', 'Yes. It is.', 'Yes.', 'fragment'],
  ['little words', 'So it is a. No.', 'So it is a', 'fragment'],
  ['punctuation', '... --- ...', '... --- ...', 'fragment'],
  ['a short Chinese phrase', '是的，缓存很快。', '缓存很快', 'fragment'],
  ['a cut negation', 'It is not true that the drug is safe for children.', 'the drug is safe for children', 'fragment'],
  [
    'a negation on the line before',
    'Nobody showed that\nthe drug is safe for children.',
    'the drug is safe for children',
    'fragment',
  ],
  [
    'a cut condition',
    'The drug is safe for children only in small doses.',
    'The drug is safe for children.',
    'fragment',
  ],
  ['a cut Chinese negation', '并非所有缓存都能保存十个条目。', '所有缓存都能保存十个条目', 'fragment'],
  ['a cut prefix', 'Unsafe code is allowed in this crate.', 'safe code is allowed in this crate', 'fragment'],
  ['a cut suffix', 'The new method is truly worthless.', 'The new method is truly worth', 'fragment'],
  ['a cut number', 'The whole trip costs 1,500 dollars.', 'The whole trip costs 1', 'fragment'],
  ['a cut decimal', 'About 0.5 percent of users were affected.', '5 percent of users were affected', 'fragment'],
  ['a cut range', 'The whole trip takes 5–10 days.', 'The whole trip takes 5', 'fragment'],
  ['a cut sign', '-5 degrees was the lowest reading.', '5 degrees was the lowest reading', 'fragment'],
  ['a question as a statement', 'The drug is safe for children? No.', 'The drug is safe for children.', 'fragment'],
  ['what is struck out', '~~Old. The drug is safe for children. Yes.~~', 'The drug is safe for children', 'fragment'],
  ['a dropped word', 'The drug is not safe for children.', 'The drug is safe for children.', 'not_found'],
  ['an ellipsis', 'The drug is not safe for children.', 'The drug is … safe for children.', 'not_found'],
  ['a moved point', 'The dose is 1.5 grams a day.', 'The dose is 15 grams a day.', 'not_found'],
  ['a lost sign', 'The reading was −5 degrees that day.', 'The reading was 5 degrees that day.', 'not_found'],
  ['a lost power', 'The farm has 10² trees in all.', 'The farm has 102 trees in all.', 'not_found'],
  ['a lost product', 'The farm has 2*3 trees in all.', 'The farm has 23 trees in all.', 'not_found'],
  ['a changed unit', 'The link carries 5 Mb each second.', 'The link carries 5 MB each second.', 'not_found'],
  ['a moved space', 'The cure is nowhere to be had.', 'The cure is now here to be had.', 'not_found'],
  ['a lost comma', 'No, children may take this drug.', 'No children may take this drug.', 'not_found'],
  ['a changed Chinese word', '缓存最多保存十个条目。', '缓存最少保存十个条目。', 'not_found'],
  ['a whole page', 'Many words here. '.repeat(99), 'Many words here. '.repeat(99), 'too_long'],
])('refuses %s', (_, text, quote, fault) => {
  expect(find(text, quote)).toBe(fault);
});

test("gives the source's own words, with what qualifies them", () => {
  expect(
    find('Title\n\nIn theory, it’s safe for **all** children. In fact not.\n\nEnd', "It's safe for all children"),
  ).toMatchObject({
    before: '',
    text: 'In theory, it’s safe for all children.',
    after: ' In fact not.',
    line: 3,
  });
});

test.each([
  ['Intro here. ', 'Myth: the drug is safe for children.', ' More.'],
  ['', 'It is false that, as Dr. Smith says, the drug is safe for children.', ''],
  ['', 'Nobody told the U.S. Senate: the drug is safe for children.', '\n\nNext'],
  ['# Title\n', 'The drug is safe for children, or is it?', ' No.'],
  ['- One\n- ', 'The drug is safe for children, unless\nthey are ill', '\n- Three'],
  ['| a | b |\n', '| False | The drug is safe for children |', '\n| c | d |'],
  ['## ', 'Myth: the drug is safe for children', '\nText follows.'],
  ['~~Old.~~ Now. 前言。', '并非如此：the drug is safe for children，切勿轻信。', '后记。'],
])('a clause is cited with its whole sentence: %j %j', (before, sentence, after) => {
  const text = before + sentence + after;
  const { start, end } = find(text, 'the drug is safe for children');
  expect(text.slice(start, end)).toBe(sentence);
});

test('a line of code, or of a comment, is a clause', () => {
  const code = 'def f():\n    # Entries expire after ten minutes\n    MAX_CACHE_ENTRIES = 10 * 60\n';
  expect(find(code, 'Entries expire after ten minutes', true).line).toBe(2);
  expect(find(code, 'MAX_CACHE_ENTRIES = 10 * 60', true).line).toBe(3);
});

test('a sentence is found amid any text however it is spaced, and not once a word is changed', () => {
  const words = fc.array(fc.stringMatching(/^[a-z]{4,9}$/), { minLength: 4, maxLength: 12 });
  const noise = fc.string({ unit: 'binary' });
  fc.assert(
    fc.property(words, noise, noise, fc.constantFrom(' ', '\n', ' \t', '\u00a0'), (sentence, before, after, gap) => {
      const text = `${before}\n\n${sentence.join(gap)}. ${after}`;
      const { start, end } = find(text, sentence.join(' '));
      expect(text.slice(start, end).slice(0, sentence.join(gap).length + 1)).toBe(`${sentence.join(gap)}.`);
      expect(find(text, sentence.with(1, 'NOT').join(' '))).toBe('not_found');
      expect(() => find(text, after + before)).not.toThrow();
    }),
    seeded,
  );
});

test('a long source is cut to the passages that matter', () => {
  const filler = 'Nothing of note happens in this line.\n'.repeat(2000);
  const shown = passagesOf(`${filler}缓存最多保存十个条目。\n${filler}`, termsOf('缓存能保存多少条目'), 3000);
  expect(shown).toContain('缓存最多保存十个条目。');
  expect(Buffer.byteLength(shown)).toBeLessThan(3100);
});
