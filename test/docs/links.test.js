import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { manualPages } from '../support/manual.js';
import { ROOT } from '../support/world.js';

function tokensIn(page) {
  const tokens = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), 'utf8')), (token) => tokens.push(token));
  return tokens;
}

const linksIn = (page) =>
  tokensIn(page)
    .filter(({ type, href }) => (type === 'link' || type === 'image') && !/^[a-z]+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#');
      return { page, target: path ? posix.join(posix.dirname(page), path) : page, anchor };
    });

/** The anchors that GitHub gives a page's headings. */
const anchorsIn = (page) =>
  tokensIn(page)
    .filter(({ type }) => type === 'heading')
    .map(({ text }) =>
      text
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );

const links = manualPages().flatMap(linksIn);

test('every file that the manual links to exists, and is in the package', () => {
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const isPacked = (path) => existsSync(join(ROOT, path)) && files.some((entry) => `${path}/`.startsWith(`${entry}/`));
  expect(links).toContainEqual({ page: 'README.md', target: 'docs/sdk/README.md' });
  expect(links.filter(({ target }) => !isPacked(target))).toEqual([]);
});

test('every link to a section names one of its headings', () => {
  const toSections = links.filter(({ anchor }) => anchor);
  expect(toSections).not.toEqual([]);
  expect(toSections.filter(({ target, anchor }) => !anchorsIn(target).includes(anchor))).toEqual([]);
});
