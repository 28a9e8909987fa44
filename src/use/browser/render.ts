import type { Page } from 'playwright-core';
import { unlessAborted } from '../../runtime/base/async/deferred.ts';
import { readElement } from './content.ts';
import { browserError, toBrowserError } from './errors.ts';

const MAX_HTML_CHARACTERS = 5_000_000;
const QUIET_WITHIN_MS = 5000;
const TEXT_WITHIN_MS = 2000;

export const waitForText = (page: Page, limit = { timeout: TEXT_WITHIN_MS }): Promise<void> =>
  page
    .locator('body', { hasText: /\S/ })
    .waitFor(limit)
    .catch(() => {});

export const htmlOf = (page: Page): Promise<string> => readElement(page.locator(':root'), 'html');

/** Opens a page, and gives its scripts time to fill it. A page that never falls quiet is read as it then is. */
export async function render(page: Page, url: string, timeoutMs: number) {
  const signal = AbortSignal.timeout(timeoutMs);
  const deadline = Date.now() + timeoutMs;
  const atMost = (ms: number) => ({ timeout: Math.max(1, Math.min(ms, (deadline - Date.now()) / 2)) });
  async function read() {
    const response = await page.goto(url, { waitUntil: 'domcontentloaded', timeout: 0 });
    await page.waitForLoadState('networkidle', atMost(QUIET_WITHIN_MS)).catch(() => {});
    await waitForText(page, atMost(TEXT_WITHIN_MS));
    // It cannot be read while it goes on to another page.
    const html = await htmlOf(page).catch(() => page.waitForLoadState().then(() => htmlOf(page)));
    const truncated = html.length > MAX_HTML_CHARACTERS;
    return { url: page.url(), status: response?.status(), html: html.slice(0, MAX_HTML_CHARACTERS), truncated };
  }
  try {
    return await unlessAborted(signal, read());
  } catch (error) {
    throw signal.aborted
      ? browserError('timeout', `${url} did not render within ${timeoutMs} ms.`)
      : toBrowserError(error);
  }
}
