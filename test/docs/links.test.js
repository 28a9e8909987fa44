import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { manualPages } from '../support/manual.js';
import { ROOT } from '../support/world.js';

function linksIn(page) {
  const links = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), 'utf8')), ({ type, href }) => {
    if ((type === 'link' || type === 'image') && !/^([a-z]+:|#)/.test(href)) links.push(href.replace(/#.*/, ''));
  });
  return links;
}

test('every file that the manual links to exists, and is in the package', () => {
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const isPacked = (path) => existsSync(join(ROOT, path)) && files.some((entry) => `${path}/`.startsWith(`${entry}/`));
  const links = manualPages().flatMap((page) =>
    linksIn(page).map((link) => ({ page, target: posix.join(posix.dirname(page), link) })),
  );
  expect(links).toContainEqual({ page: 'README.md', target: 'docs/sdk/README.md' });
  expect(links.filter(({ target }) => !isPacked(target))).toEqual([]);
});
