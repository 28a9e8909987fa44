import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cut, escapeRegExp, firstLine } from '../../src/runtime/base/strings.ts';

const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...'\\^$.*+?()[]{}|/-\n😀'), fc.string({ unit: 'binary' })),
});

test('a cut leaves a start of the text, in whole characters', () => {
  fc.assert(
    fc.property(anyText, fc.nat(12), (text, max) => {
      const start = cut(text, max);
      expect(start.isWellFormed() && text.startsWith(start)).toBe(true);
      expect(Math.min(max, text.length) - start.length).toBeOneOf([0, 1]);
    }),
  );
});

test('escaped text matches itself', () => {
  fc.assert(fc.property(anyText, (text) => new RegExp(`^${escapeRegExp(text)}$`, 'u').test(text)));
});

test.each([
  ['one\r\ntwo', 'one'],
  ['\n\n  one \ntwo', 'one'],
  [' \n', ''],
])('the first line of %j is %j', (text, line) => expect(firstLine(text)).toBe(line));
