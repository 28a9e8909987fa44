import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startViewer } from '../../src/runtime/features/research/viewer.ts';
import { research } from '../../src/runtime/index.ts';
import { describeWith } from '../support/programs.js';
import { FACTS, researchWorld } from '../support/research-world.js';
import { article } from '../support/web.js';

describeWith('chromium', 'the report in Chromium', (executablePath) => {
  let browser;
  beforeAll(async () => {
    // The browser itself must reach nothing but loopback.
    browser = await chromium.launch({
      executablePath,
      args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    });
  });
  afterAll(() => browser?.close());

  async function open(query, setup, options) {
    const { world } = await researchWorld(setup);
    const { slug, htmlPath } = await research(await world.session(), query);
    const viewer = await startViewer(world.workspace);
    onTestFinished(viewer.close);
    const page = await browser.newPage(options);
    const [requests, errors] = [[], []];
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => errors.push(message.text()));
    await page.goto(viewer.addressOf(slug));
    return { page, requests, errors, file: pathToFileURL(htmlPath).href };
  }

  test('a citation opens its quote without script, from the viewer and from the file', async () => {
    const { page, requests, errors, file } = await open(
      'How caches work',
      { results: ['/a'] },
      { javaScriptEnabled: false },
    );
    expect([requests.length, errors]).toEqual([1, []]);
    for (const address of [page.url(), file]) {
      await page.goto(address);
      const quote = page.locator('mark', { hasText: FACTS.a });
      expect(await quote.isVisible()).toBe(false);
      await page.getByRole('button', { name: 'Quote 1' }).first().click();
      expect(await quote.isVisible()).toBe(true);
      await page.keyboard.press('Escape');
      expect(await quote.isVisible()).toBe(false);
      await page.getByRole('link', { name: 'Sources' }).click();
      expect(await page.locator(':target h2').textContent()).toBe('Sources');
    }
  });

  test('markup in a query, a title or a quote stays text, and long words fit a phone', async () => {
    const hostile = `</title><script>alert(1)</script><img src=x onerror="alert(2)"> ${'w'.repeat(90)}`;
    const escaped = hostile.replaceAll('<', '&lt;');
    const pages = { '/a': article(escaped, `It says that ${escaped} is fine.`) };
    const { page } = await open(hostile, { pages }, { viewport: { width: 320, height: 640 } });
    expect(await page.locator('h1').textContent()).toBe(hostile);
    expect(await page.locator('.quotes blockquote').textContent()).toContain('alert(1)');
    expect(await page.locator('script, img').count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  });

  test('it is dark on a dark screen, light in print, and Chinese for a Chinese query', async () => {
    const { page } = await open('缓存如何过期', {}, { colorScheme: 'dark' });
    const brightness = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    expect(await brightness()).toBeLessThan(50);
    expect(await page.locator('h2').first().textContent()).toBe('摘要');
    await page.emulateMedia({ media: 'print' });
    expect(await brightness()).toBe(255);
    expect(await page.locator('nav').isVisible()).toBe(false);
    expect(await page.locator('.quotes').getByText(FACTS.c).isVisible()).toBe(true);
  });
});
