import fc from 'fast-check';
import { expect, test } from 'vitest';
import { StreamedJson } from '../../src/runtime/providers/reply/streamed-json.ts';

test('streamed arguments are closed at their last piece, and at no earlier one', () => {
  const tricky = fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', 'a') });
  const object = fc.dictionary(tricky, fc.oneof(tricky, fc.jsonValue()));
  fc.assert(
    fc.property(object, fc.integer({ min: 1, max: 9 }), (value, size) => {
      const pieces = JSON.stringify(value).match(new RegExp(`[^]{1,${size}}`, 'g'));
      const json = new StreamedJson();
      const closed = pieces.map((piece) => json.add(piece) ?? json.isClosed);
      expect(closed.indexOf(true)).toBe(pieces.length - 1);
    }),
  );
});
