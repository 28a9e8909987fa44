import type { Locator, Page } from 'playwright-core';
import { swallow } from '../../runtime/base/logger.ts';
import { REF } from '../../runtime/features/use/protocol.ts';
import { browserError } from './errors.ts';
import { waitForText } from './render.ts';

const MAX_PROBLEMS = 30;
const LOAD_WITHIN_MS = 3000;
const ERROR_PAGE_WITHIN_MS = 2000;
const FRAMES_WITHIN_MS = 3000;

/** A page, and what has gone wrong in it since that was last reported. */
export class Tab {
  readonly id: string;
  readonly page: Page;
  hasCrashed = false;
  /** What becomes of a `confirm` or `prompt`. */
  acceptsDialogs = false;
  #problems: string[] = [];
  #unlisted = 0;

  constructor(id: string, page: Page) {
    this.id = id;
    this.page = page;
    page.on('crash', () => (this.hasCrashed = true));
    page.on('pageerror', (error) => this.#note(`uncaught: ${error.message}`));
    page.on('console', (message) => {
      // Chromium repeats each failed request on the console, without its address.
      if (/^(error|warning|assert)$/.test(message.type()) && !message.text().startsWith('Failed to load resource'))
        this.#note(`console ${message.type()}: ${message.text()}`);
    });
    page.on('requestfailed', (request) => {
      const reason = request.failure()?.errorText;
      if (reason !== 'net::ERR_ABORTED') this.#note(`network: ${reason} ${request.method()} ${request.url()}`);
    });
    page.on('response', (response) => {
      if (response.status() >= 400)
        this.#note(`network: HTTP ${response.status()} ${response.request().method()} ${response.url()}`);
    });
    page.on('download', (download) => this.#note(`download refused: ${download.url()}`));
    page.on('dialog', (dialog) => {
      const accepts = this.acceptsDialogs || /^(alert|beforeunload)$/.test(dialog.type());
      this.#note(`${dialog.type()} dialog ${accepts ? 'accepted' : 'dismissed'}: ${dialog.message()}`);
      (accepts ? dialog.accept(dialog.defaultValue()) : dialog.dismiss()).catch(swallow("answer a page's dialog"));
    });
  }

  /** A picture or advert that never arrives does not keep the page from being used. */
  async open(url: string, signal: AbortSignal): Promise<void> {
    await this.navigate((options) => this.page.goto(url, options), signal);
    await this.page.waitForLoadState('load', { timeout: LOAD_WITHIN_MS }).catch(() => {});
  }

  async navigate(
    go: (options: { waitUntil: 'domcontentloaded'; signal: AbortSignal }) => Promise<unknown>,
    signal: AbortSignal,
  ): Promise<void> {
    try {
      await go({ waitUntil: 'domcontentloaded', signal });
    } catch (error) {
      // Chromium's error page comes a moment later, and would interrupt the next navigation.
      if (/net::ERR_(?!ABORTED)/.test(String(error)))
        await this.page.waitForEvent('domcontentloaded', { timeout: ERROR_PAGE_WITHIN_MS }).catch(() => {});
      throw error;
    }
  }

  /** A frame that never loads is left out, but only at the time limit. So a short one is tried first. */
  async snapshot(): Promise<string> {
    const take = (timeout?: number) => this.page.ariaSnapshot({ mode: 'ai', timeout });
    const first = await take(FRAMES_WITHIN_MS).catch(() => take());
    // Its scripts may be about to fill it.
    return first.trim() || (await waitForText(this.page).then(() => take())) || '(The page shows nothing.)';
  }

  locate(target: string): Locator {
    const ref = REF.exec(target.trim())?.[1];
    return this.page.locator(ref ? `aria-ref=${ref}` : target);
  }

  /** Works on the element that a ref or a selector names. A selector is waited for; a ref that is gone fails at once. */
  async withElement<T>(
    target: string,
    signal: AbortSignal,
    work: (element: Locator, options: { signal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    const element = this.locate(target);
    if (!REF.test(target.trim())) return work(element, { signal });
    // The count is sent first but not waited for, which saves a round trip. Without an element, the work does nothing.
    const gone = new AbortController();
    element.count().then(
      (count) => count === 0 && gone.abort(),
      () => {},
    );
    try {
      return await work(element, { signal: AbortSignal.any([signal, gone.signal]) });
    } catch (error) {
      throw gone.signal.aborted || /Invalid frame/.test(String(error)) ? stale(target) : error;
    }
  }

  takeProblems(): string[] {
    const problems = this.#problems.splice(0);
    if (this.#unlisted > 0) problems.push(`and ${this.#unlisted} more`);
    this.#unlisted = 0;
    return problems;
  }

  #note(problem: string): void {
    if (this.#problems.length < MAX_PROBLEMS) this.#problems.push(problem.replace(/\s+/g, ' ').slice(0, 500));
    else this.#unlisted++;
  }
}

const stale = (ref: string) =>
  browserError('reference_stale', `${ref} is no longer on the page.`, 'Take a new snapshot, and use a ref from that.');
