import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readHtml } from '../../src/runtime/base/html/html.ts';
import { startWeb } from '../support/web.js';
import { createWorld } from '../support/world.js';

const read = async (html, options) => (await readHtml(html, new URL('https://site.test/'), options)).text;
const TEX = String.raw`O(n\log n)`;
const MATHML = '<mi>O</mi><mo>(</mo><mi>n</mi><mo>)</mo>';
const ANNOTATED = `<semantics>${MATHML}<annotation encoding="application/x-tex">${TEX}</annotation></semantics>`;

test.each([
  [
    'Wikipedia',
    `<span class="mwe-math-element"><span class="mwe-math-mathml-inline mwe-math-mathml-a11y" style="display: none;"><math alttext="{\\displaystyle ${TEX}}">${MATHML}</math></span><img class="mwe-math-fallback-image-inline" aria-hidden="true" alt="{\\displaystyle ${TEX}}"></span>`,
  ],
  ['its picture alone', `<img class="mwe-math-fallback-image-inline" aria-hidden="true" alt="${TEX}">`],
  ['WordPress', `<img class="latex" alt="${TEX}">`],
  ['KaTeX', `<span class="katex-mathml"><math>${ANNOTATED}</math></span><span class="katex-html">O(nlogn)</span>`],
  [
    'MathJax 2',
    `<span class="MathJax_Preview">O</span><span id="MathJax-Element-1-Frame"><math>${MATHML}</math></span><script type="math/tex">${TEX} % cost\n</script>`,
  ],
])('a formula of %s is given once, as TeX', async (_, html) => {
  expect(await read(`<p>It takes ${html} steps.`)).toBe(`It takes $${TEX}$ steps.`);
});

test.each([
  [
    '<math display=block><mfrac><msup><mi>x</mi><mn>10</mn></msup><msqrt><mi>y</mi></msqrt></mfrac></math>',
    String.raw`$$\frac{x^{10}}{\sqrt{y}}$$`,
  ],
  ['<h3><button aria-expanded=true>Refunds?</button><button>Copy</button></h3>No.', '### Refunds?\n\nNo.'],
  ['<div hidden><math><mi>x</mi></math></div>H<sub>2</sub>', 'H_2'],
  ['<div role=tabpanel hidden><pre><span class=linenos>1</span>yarn add x</pre></div>', '```\nyarn add x\n```'],
  [
    '<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>1<td>x|y<td>3<tr><td>4<td>5</table>',
    '| a | | b |\n| --- | --- | --- |\n| 1 | x\\|y | 3 |\n| | 4 | 5 |',
  ],
])('%s', async (html, expected) => expect(await read(html)).toBe(expected));

const PROSE = '<p>The tide rises twice a day, and falls twice a day, as the moon passes over the sea.</p>'.repeat(9);
const page = (rest = '') =>
  `<h1>Tides</h1><div class=story>${PROSE}<p>See <a href="/moon">the moon</a>, which causes most of it.</div>
  <div class=comments><p>First!${rest}</div>`;

test('a page is cut to its article, and keeps every table and code block', async () => {
  const article = await read(page(), { articleOnly: true });
  expect(article).toMatch(/^# Tides\n\nThe tide.*most of it\.$/s);
  const table = '<h2>Times</h2><table><tr><td>High<td>6:00<tr><td>Low<td>12:10</table>';
  expect(await read(page(table), { articleOnly: true })).toBe(`${article}\n\n${await read(table)}`);
  for (const html of [page('<pre>tides --help</pre>'), '<p>Short.<div class=comments>First!</div>'])
    expect(await read(html, { articleOnly: true })).toBe(await read(html));
});

test('the article of any tag soup is made of the lines of the whole page', async () => {
  const tags = 'p a li td tr table h1 div main body font br title img'.split(' ');
  const token = fc.constantFrom(...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`]), '<div class=ad>', PROSE, '&lt;');
  const property = fc.asyncProperty(fc.array(token, { size: 'medium' }), async (tokens) => {
    const whole = (await read(tokens.join(''))).split('\n');
    const article = (await read(tokens.join(''), { articleOnly: true })).split('\n');
    expect(article.filter((line) => line && !whole.includes(line))).toEqual([]);
  });
  await fc.assert(property, { numRuns: 200 });
});

test('web_fetch says what it left out, and gives that and the links on request', async () => {
  const web = await startWeb({ pages: { '/': page() } });
  const world = await createWorld({ config: `${web.config}permissions { allow = ["web_fetch"] }` });
  const session = await world.session();
  const fetch = async (args) => (await session.governedTool('web_fetch', { url: web.url, ...args })).content[0].text;
  expect(await fetch()).toMatch(/See the moon, .*\n<\/web_content>\n\[8 characters .* full: true/);
  expect(await fetch({ links: true })).toContain(`See [the moon](${web.url}/moon)`);
  expect(await fetch({ full: true })).toMatch(/First!\n<\/web_content>$/);
});
