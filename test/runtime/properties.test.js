import fc from 'fast-check';
import { expect, test } from 'vitest';
import { headOf, tailOf } from '../../src/runtime/agent/output/truncate.ts';
import { A3sError } from '../../src/runtime/base/errors.ts';
import { AclError, parseAcl } from '../../src/runtime/config/acl.ts';
import { decodeText } from '../../src/runtime/workspace/edit/encoding.ts';
import { applyHunks, parsePatch } from '../../src/runtime/workspace/edit/patch.ts';
import { replaceText } from '../../src/runtime/workspace/edit/replace.ts';

const from = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 40 });

test('whatever is decoded encodes back to the same bytes, and an ASCII edit moves no other', async () => {
  const piece = fc.oneof(fc.uint8Array({ min: 1, maxLength: 3 }), fc.string({ unit: 'grapheme', maxLength: 3 }));
  await fc.assert(
    fc.asyncProperty(fc.array(piece), async (pieces) => {
      const rest = Buffer.concat(pieces.map((each) => Buffer.from(each)));
      const decoded = await decodeText(Buffer.concat([Buffer.from('n=1\n'), rest]));
      expect(decoded.encode(decoded.text.replace('n=1', 'n=22'))).toEqual(Buffer.concat([Buffer.from('n=22\n'), rest]));
    }),
  );
});

/** Lines that are each unique, with their own trailing space and line end, and one to change. */
const document = fc
  .array(
    fc.record({
      words: from('a', '你', '$&', '😀'),
      trail: fc.constantFrom('', ' ', '\t '),
      end: fc.constantFrom('\n', '\r\n'),
    }),
    { minLength: 1, maxLength: 12 },
  )
  .map((lines) => lines.map((line, n) => ({ ...line, words: `<${n}>${line.words};` })))
  .chain((lines) => fc.record({ lines: fc.constant(lines), at: fc.nat(lines.length - 1), reach: fc.nat(3) }));

const bytesOf = (lines) => lines.map(({ words, trail, end }) => words + trail + end).join('');

test('an edit and a patch, written in clean LF lines, change only the words of their line', () => {
  fc.assert(
    fc.property(document, ({ lines, at, reach }) => {
      const changed = lines.with(at, { ...lines[at], words: "new $' text" });
      const window = (all) => all.slice(Math.max(0, at - reach), at + reach + 1).map(({ words }) => words);
      expect(replaceText(bytesOf(lines), window(lines).join('\n'), window(changed).join('\n'), false).text).toBe(
        bytesOf(changed),
      );

      const hunk = window(lines).map((words) => (words === lines[at].words ? `-${words}\n+new $' text` : ` ${words}`));
      const [{ hunks }] = parsePatch(`*** Begin Patch\n*** Update File: f\n@@\n${hunk.join('\n')}\n*** End Patch`);
      expect(applyHunks(bytesOf(lines), hunks)).toBe(bytesOf(changed));
    }),
  );
});

test('an exact edit is a plain replacement, in an LF file and a CRLF one', () => {
  const text = from('a', 'b', ' ', '\t', '\n');
  fc.assert(
    fc.property(
      text,
      text,
      text,
      text,
      text,
      fc.constantFrom('\n', '\r\n'),
      (head, left, right, tail, replacement, end) => {
        const old = `${left}#${right}`;
        const inFile = (part) => part.replaceAll('\n', end);
        const result = replaceText(inFile(`\n${head}${old}${tail}`), old, replacement, false);
        expect(result.text).toBe(inFile(`\n${head}${replacement}${tail}`));
      },
    ),
  );
});

test('text is cut between characters, as late as the limit allows', () => {
  fc.assert(
    fc.property(from('x', 'é', '你', '😀'), fc.nat(60), (text, bytes) => {
      const [head, tail] = [headOf(text, bytes), tailOf(text, bytes)];
      expect([text.startsWith(head), text.endsWith(tail), (head + tail).isWellFormed()]).toEqual([true, true, true]);
      for (const part of [head, tail]) {
        expect(Buffer.byteLength(part)).toBeLessThanOrEqual(bytes);
        expect(Buffer.byteLength(part)).toBeGreaterThanOrEqual(Math.min(Buffer.byteLength(text), bytes - 3));
      }
    }),
  );
});

test('any value that is written as ACL reads back the same', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      from('a', '"', '\\', '\n', '#', '//', '你', "'"),
      fc.integer(),
      fc.boolean(),
      fc.constant(null),
      fc.array(tie('value')),
      fc.dictionary(from('k', '-'), tie('value'), { noNullPrototype: true }),
    ),
  }));
  const plain = (node) => {
    if (node.kind === 'object') return Object.fromEntries(node.entries.map((entry) => [entry.key, plain(entry.value)]));
    return node.kind === 'list' ? node.items.map(plain) : node.value;
  };
  fc.assert(
    fc.property(
      value,
      fc.nat(2),
      (x, indent) => void expect(plain(parseAcl(`x = ${JSON.stringify(x, null, indent)} # end`))).toEqual({ x }),
    ),
  );
});

test.each([
  [
    'ACL',
    parseAcl,
    AclError,
    from('a', '=', '{', '}', '[', ']', '"', "'", '\\', '(', ')', ',', '1', ' ', '\n', '#', '“'),
  ],
  [
    'a patch',
    (text) => parsePatch(`*** Begin Patch\n${text}\n*** End Patch`),
    A3sError,
    from('*** Update File: f\n', '*** Add File: g\n', '@@', '+', '-', ' ', 'x', '\n'),
  ],
])('noise given as %s parses or gets its own kind of error', (_, parse, kind, noise) => {
  fc.assert(
    fc.property(noise, (text) => {
      try {
        parse(text);
      } catch (error) {
        expect(error).toBeInstanceOf(kind);
      }
    }),
  );
});
