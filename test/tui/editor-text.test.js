import { statSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { Box, renderToString } from 'ink';
import { createElement } from 'react';
import { describe, expect, onTestFinished, test } from 'vitest';
import { decodeText } from '../../src/runtime/workspace/edit/encoding.ts';
import { graphemes, widthOf } from '../../src/text/measure.ts';
import { Chat } from '../../src/tui/chat.ts';
import { editText, openEditor } from '../../src/tui/editor/index.ts';
import { TextBuffer } from '../../src/tui/editor/text/buffer.ts';
import { Vim } from '../../src/tui/editor/vim/vim.ts';
import { DrawnContext } from '../../src/tui/screen/App.tsx';
import { Redraws } from '../../src/tui/screen/redraws.ts';
import { createWorld, until } from '../support/world.js';

/** Keys as vim's manual writes them: `cwnew<escape>`. */
const keystrokes = (keys) =>
  keys
    .split(/<([a-z+]{2,})>/)
    .flatMap((part, n) => (n % 2 ? { name: part } : graphemes(part).map((text) => ({ name: 'text', text }))));

function edited(text, keys) {
  const buffer = new TextBuffer(text);
  const vim = new Vim(buffer, {});
  for (const key of keystrokes(keys)) {
    try {
      vim.press(key);
    } catch (error) {
      expect(error.message).toMatch(/^There is nothing to/);
    }
  }
  return buffer;
}

test.each([
  ['one two.three', 'wwlhx', 'one two‸three'],
  ['one two three', '$bbeD', 'one t‸w'],
  ['  one two', '$^x0x', '‸ ne two'],
  ['a\nb\nc\nd', 'Gkddgg2J', 'a‸ b\nd'],
  ['long line\nx\nlong line', '5ljjrX', 'long line\nx\nlong ‸Xine'],
  ['one two\nthree', 'wdw', 'one‸ \nthree'],
  ['a b c d e f g', '2d2w.', '‸'],
  ['one two', 'cw1<escape>w.', '1 ‸1'],
  ['a\n\nb', 'jcwx<escape>', 'a\n‸x\nb'],
  ['one two', 'wc$x<escape>0Cy<escape>', '‸y'],
  ['one\ntwo', 'ccx<escape>jd$', 'x\n‸'],
  ['  b', 'Ia<escape>Ac<escape>Oup<escape>jodown<escape>', 'up\n  abc\ndow‸n'],
  ['', '3iab<escape>2ox<escape>', 'ababab\nx\n‸x\n'],
  ['a\nb', 'yyjp2P', 'a\nb\n‸a\na\na'],
  ['ab', 'xp', 'b‸a'],
  ['aBß c', '3~', 'Abß‸ c'],
  ['a\nb\nc', 'Vjdp', 'c\n‸a\nb'],
  ['a\nb', 'Vj>j<<', '    a\n‸b'],
  ['f(one, two)', 'fodt,$Fwciwx<escape>', 'f(, ‸x)'],
  ['abc', 'xxxuu<ctrl+r>', '‸c'],
  ['你好world 再见', 'dwex', 'worl‸ 再见'],
  ['e\u0301👩‍👩‍👧🇨🇳🇯🇵!', 'x$hx0x', '‸🇨🇳!'],
  ['one two  ', 'A<ctrl+w><tab>x<ctrl+a><delete><ctrl+e>!', 'ne     x!‸'],
  ['one two\nthree', 'wi<ctrl+k><ctrl+k><ctrl+u>', '‸three'],
  ['a\nb', 'ji<backspace><enter>x<left>y<ctrl+z>', 'a\n‸xb'],
])('in %j, %s gives %j', (text, keys, wanted) => {
  const buffer = edited(text, keys);
  buffer.replace(buffer.cursor, buffer.cursor, '‸');
  expect(buffer.text).toBe(wanted);
});

const KEYS =
  `h j k l w b e 0 ^ $ gg G 2 i a I A o O x rz J ~ D C dd dw d$ cc cw yy p P u . V > 你 \u0301 <escape> <escape>
  <ctrl+r> <enter> <backspace> <delete> <ctrl+w> <ctrl+u> <ctrl+k> <ctrl+z> <up> <end> <pagedown> <tab>`.split(/\s+/);
const someKeys = fc.array(fc.constantFrom(...KEYS), { maxLength: 40, size: 'max' }).map((keys) => keys.join(''));
const someText = fc.string({
  unit: fc.constantFrom('ab', ' ', '.', '\t', '\n', '\r\n', '\r', '你', '😀', 'e\u0301', '\x1b', '\u200b'),
  maxLength: 60,
  size: 'max',
});

test('after any keys, undo gives the first text back, and redo the last', () => {
  fc.assert(
    fc.property(someText, someKeys, (text, keys) => {
      const buffer = edited(text, keys);
      const last = buffer.text;
      let steps = 0;
      while (buffer.undo()) steps++;
      expect([buffer.text, buffer.revision]).toEqual([text, 0]);
      while (steps-- > 0) buffer.redo();
      expect(buffer.text).toBe(last);
    }),
  );
});

test.each([
  ['UTF-8', '\ufeff', '你😀'],
  ['UTF-16LE', '\ufeff', '你😀'],
  ['UTF-16BE', '\ufeff', '你😀'],
  ['GBK', '', '你好'],
  ['Windows-1252', '', 'é €'],
  ['latin1', '', '\xe4\xbd\xa0\xe4\xbd\xa0\xff\x81'],
])('in %s, an edit to one line moves no other byte', async (encoding, mark, word) => {
  const line = fc.tuple(fc.constantFrom('', 'a ', word), fc.constantFrom('\n', '\r\n'));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1 }), fc.nat(), fc.boolean(), async (lines, pick, isCut) => {
      const at = pick % lines.length;
      const bytes = (added) => {
        const text = lines.map(([words, end], n) => `.${n === at ? added : ''}${words}${end}`).join('');
        return iconv.encode(mark + (isCut ? text.replace(/\r?\n$/, '') : text), encoding);
      };
      const { text, encode } = await decodeText(bytes(''));
      expect(encode(edited(text, `${at + 1}G0anew<enter><backspace><escape>`).text)).toEqual(bytes('new'));
    }),
    { numRuns: 60 },
  );
});

describe('as a page of the chat', () => {
  /** On a screen with room to spare, so that what is too wide is not cut. */
  function draw(page, size) {
    let cursor;
    const value = {
      set cursor(point) {
        cursor = point ? { ...point } : cursor;
      },
    };
    const content = createElement(Box, { flexDirection: 'column' }, page.render(size));
    const text = renderToString(createElement(DrawnContext, { value }, content), { columns: size.columns + 10 });
    return { rows: text.split('\n'), cursor };
  }

  async function chatIn(world) {
    const first = { session: await world.session(), warnings: [] };
    const screen = () => ({ columns: 80, reachableRows: 20 });
    const chat = new Chat(
      { agent: await world.agent(), first },
      { screen, redraws: new Redraws({ frame() {}, echo() {}, draft: () => '' }) },
      { commands: [] },
    );
    onTestFinished(() => chat.page?.close());
    const type = (keys) => {
      for (const key of keystrokes(keys)) chat.page.press(key);
    };
    const shown = () => stripVTControlCharacters(draw(chat.page, { columns: 80, rows: 12 }).rows.join('\n'));
    return { chat, type, shown };
  }

  test.each([
    ['new <ctrl+s>', 'new a\r\nb'],
    ['<down><end>!<escape>:wq<enter>', 'a\r\nb!'],
    ['x<ctrl+c><ctrl+c>:q!<enter>', undefined],
  ])('a text in memory, after %s, is %j', async (keys, wanted) => {
    const { chat, type, shown } = await chatIn(await createWorld());
    const result = editText(chat, 'Pasted #1', 'a\r\nb');
    await until(() => chat.page);
    expect(shown()).toMatch(/Pasted #1[\s\S]*INSERT/);
    type(keys);
    expect(await result).toBe(wanted);
    expect(chat.page).toBeUndefined();
  });

  test('a check refuses a save and points at the line; a save that passes is reported', async () => {
    const world = await createWorld();
    const { chat, type, shown } = await chatIn(world);
    const saves = [];
    await openEditor(chat, {
      path: 'new.acl',
      initialText: 'a = 1\nb = ?\n',
      newFileMode: 0o600,
      check: (_, text) => (text.includes('?') ? { line: 2, column: 5, message: 'Expected a value.' } : undefined),
      onSaved: (...save) => `Applied ${saves.push(save)}.`,
    });
    type(':wq<enter>');
    await until(() => shown().includes('Line 2: Expected a value.'));
    expect(shown()).toMatch(/! +2 │ b = \?/);
    expect(world.exists('new.acl')).toBe(false);
    type('r2<ctrl+s>r3<ctrl+s>');
    await until(() => shown().includes('Applied 2.'));
    expect(saves).toEqual([
      [world.path('new.acl'), undefined, 'a = 1\nb = 2\n'],
      [world.path('new.acl'), 'a = 1\nb = 2\n', 'a = 1\nb = 3\n'],
    ]);
    expect(statSync(world.path('new.acl')).mode & 0o777).toBe(0o600);
  });

  test('whatever is typed, at any size, the frame fits and holds the cursor', async () => {
    const world = await createWorld();
    const { chat } = await chatIn(world);
    const sizes = fc.record({ columns: fc.integer({ min: 20, max: 130 }), rows: fc.integer({ min: 6, max: 30 }) });
    await fc.assert(
      fc.asyncProperty(someText, someKeys, sizes, async (text, keys, size) => {
        await openEditor(chat, { path: '一个很长很长很长的名字.txt', initialText: text.repeat(3) });
        const { page } = chat;
        for (const key of keystrokes(keys.replaceAll('<tab>', ''))) {
          page.press(key);
          const { rows, cursor } = draw(page, size);
          expect(rows.length).toBe(size.rows);
          expect(Math.max(cursor.x + 1, ...rows.map((row) => widthOf(row)))).toBeLessThanOrEqual(size.columns);
        }
        page.close();
      }),
      { numRuns: 30 },
    );
  });
});
