import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { readHtml } from '../../src/runtime/base/html/html.ts';
import { fetchPage } from '../../src/runtime/features/web/fetch.ts';
import { article, endless, pdfOf, redirect, startWeb, webOptions } from '../support/web.js';
import { until } from '../support/world.js';

async function fetched(page, options, others) {
  const web = await startWeb({ pages: { '/': page, ...others } });
  return fetchPage(web.url, { ...webOptions(web.config), ...options });
}
const markdown = async (...pieces) =>
  (await readHtml(pieces, new URL('https://site.test/docs/'), { links: true })).text;

test('a page is read after its redirects', async () => {
  const page = await fetched(redirect('/next'), {}, { '/next': article('Tides &amp; moons', 'They rise.') });
  expect(page).toEqual({
    url: expect.stringMatching(/\/next$/),
    title: 'Tides & moons',
    text: '# Tides & moons\n\nThey rise.',
    contentType: 'text/html',
    truncated: false,
    omitted: 0,
  });
});

test.each([
  [
    '<p>See <a href="a(1)"> the <b>guide</b></a>, <a href="javascript:x">not</a> <code>x</code>.',
    'See [the guide](https://site.test/docs/a%281%29), not `x`.',
  ],
  ['<ul><li>a<li>b</ul><ol start=3><li><p>c<ul><li>d</ul></ol>e', '- a\n- b\n\n3. c\n\n   - d\n\ne'],
  ['<table><tr><th>a<th>b<tr><td><p>1</p><td>2</table>c', '| a | b |\n| --- | --- |\n| 1 | 2 |\n\nc'],
  ['<pre><code>if (a &lt; b)\r\n  go()</code></pre>', '```\nif (a < b)\n  go()\n```'],
  ['<blockquote>10<sup>3</sup><br>m</blockquote>', '> 10^3\n> m'],
  ['<nav>menu</nav><script>x</script><p hidden>no<p style="display: none">no<p>yes<footer>legal</footer>', 'yes'],
  ['<nav>never closed<p>text', 'never closed\n\ntext'],
  [`<div>banner</div><main>${'x'.repeat(200)}</main>`, 'x'.repeat(200)],
])('%s', async (html, expected) => expect(await markdown(html)).toBe(expected));

test('tag soup reads the same wherever it is cut', async () => {
  const tags = 'p a li ol pre td tr table h1 code nav main svg script br'.split(' ');
  const token = fc.constantFrom(
    ...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`]),
    '<a href=x>',
    'word ',
    '&amp;',
    '<',
    '中',
  );
  const property = fc.asyncProperty(fc.array(token, { size: 'medium' }), fc.nat(200), async (tokens, cut) => {
    const html = tokens.join('');
    expect(await markdown(html.slice(0, cut), html.slice(cut))).toBe(await markdown(html));
  });
  await fc.assert(property, { numRuns: 300 });
});

test.each([
  ['a header', { type: 'text/html; charset="GBK"', body: iconv.encode('<p>潮汐', 'gbk') }, '潮汐'],
  ['a meta tag', { body: iconv.encode('<META CHARSET=shift_jis><p>潮汐', 'shift_jis') }, '潮汐'],
  ['a byte order mark', { type: 'text/html; charset=gbk', body: Buffer.from('\ufeff<p>潮汐', 'utf16le') }, '潮汐'],
  ['Latin-1 that is Windows', { type: 'text/plain; charset=iso-8859-1', body: iconv.encode('“é”', 'cp1252') }, '“é”'],
  ['an unknown charset', { type: 'text/plain; charset=none', body: '潮汐' }, '潮汐'],
  ['gzip', { headers: { 'content-encoding': 'gzip' }, body: gzipSync('<p>a') }, 'a'],
  ['deflate', { headers: { 'content-encoding': 'deflate' }, body: deflateSync('<p>a') }, 'a'],
  ['brotli', { headers: { 'content-encoding': 'br' }, body: brotliCompressSync('<p>a') }, 'a'],
  ['JSON', { json: { a: '<b>' } }, '{"a":"<b>"}'],
  ['no type', { type: '', body: '<html><p>a' }, 'a'],
  ['nothing', { status: 204 }, ''],
])('reads %s', async (_, page, text) => expect((await fetched(page)).text).toBe(text));

test('HTML can be had plain or as it is', async () => {
  const html = '<p><a href="/x">a</a>';
  expect((await fetched(html, { format: 'text' })).text).toBe('a');
  expect((await fetched(html, { format: 'html' })).text).toBe(html);
});

test('a PDF is read, also after a broken one and a compression bomb', async () => {
  const bomb = pdfOf(
    deflateSync(deflateSync(Buffer.alloc(300e6, ' '), { level: 1 })),
    '/Filter[/FlateDecode/FlateDecode]',
  );
  await expect(fetched({ body: bomb })).rejects.toThrow(/too much memory|too long/);
  await expect(fetched({ body: '%PDF-1.4 rubbish' })).rejects.toThrow('The PDF could not be read');
  const body = pdfOf('BT /F 12 Tf 50 700 Td (Tides rise.) Tj ET');
  const expected = { title: 'A paper', text: 'Tides rise.', contentType: 'application/pdf', truncated: false };
  expect(await Promise.all([fetched({ body }), fetched({ body })])).toMatchObject([expected, expected]);
});

test.each([
  ['an endless page', endless('<p>Some words, again and again.')],
  ['endless nesting', endless('<div><blockquote>words</x>')],
  [
    'a compression bomb',
    { headers: { 'content-encoding': 'gzip' }, body: Buffer.concat(Array(1000).fill(gzipSync('words '.repeat(1e6)))) },
  ],
])('%s is cut', async (_, page) => {
  const { text, truncated } = await fetched(page);
  expect([truncated, text.includes('words'), text.length < 6e6]).toEqual([true, true, true]);
});

test('text survives deep nesting', async () => {
  expect((await fetched(`${'<div>'.repeat(200_000)}deep`)).text).toBe('deep');
});

test.each([
  [{ status: 404 }, 'HTTP 404 Not Found'],
  [redirect('/'), 'in a loop'],
  [redirect('file:///etc/hostname'), 'not a web address'],
  [{ type: 'image/png', body: 'x' }, 'image/png, not text'],
  [{ headers: { 'content-encoding': 'gzip' }, body: 'not gzip' }, 'Could not read'],
  [(request) => request.socket.destroy(), 'Could not read'],
])('failure %# names its cause', async (page, cause) => {
  await expect(fetched(page)).rejects.toMatchObject({ name: 'A3sError', message: expect.stringContaining(cause) });
});

test('a stalled page times out, and an abort hangs up', async () => {
  await expect(fetched((_, response) => response.write('<p>'), { timeout: 0.1 })).rejects.toThrow('within 0.1 s');
  const stop = new AbortController();
  let isClosed = false;
  const page = (_, response) => {
    response.on('close', () => {
      isClosed = true;
    });
    response.write('<p>', () => stop.abort());
  };
  await expect(fetched(page, { signal: stop.signal })).rejects.toMatchObject({ code: 'CANCELLED' });
  await until(() => isClosed);
});
