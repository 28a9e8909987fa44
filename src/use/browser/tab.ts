import { setTimeout as sleep } from 'node:timers/promises';
import type { Locator, Page, Request } from 'playwright-core';
import { withTimeout } from '../../runtime/base/async/timeout.ts';
import { swallow } from '../../runtime/base/logger.ts';
import { oneLine } from '../../runtime/base/strings.ts';
import { REF } from '../../runtime/features/use/protocol.ts';
import { Activity } from './activity.ts';
import { readElement } from './content.ts';
import { browserError } from './errors.ts';
import { waitForText } from './render.ts';

const POLL_MS = 100;
const SETTLE_WITHIN_MS = 3000;
const LOAD_WITHIN_MS = 3000;
const ERROR_PAGE_WITHIN_MS = 2000;
const FRAMES_WITHIN_MS = 3000;

/** What becomes of a `confirm` or `prompt`. */
export interface DialogAnswer {
  acceptDialog?: boolean;
  dialogText?: string;
}

export class Tab {
  readonly id: string;
  readonly page: Page;
  readonly activity: Activity;
  hasCrashed = false;
  #answer: DialogAnswer = {};

  constructor(id: string, page: Page) {
    this.id = id;
    this.page = page;
    this.activity = new Activity(page);
    page.on('crash', () => (this.hasCrashed = true));
    // With a listener from the start, no chooser opens before it is listened for.
    page.on('filechooser', () => {});
    page.on('dialog', (dialog) => {
      const { dialogText, acceptDialog = dialogText !== undefined } = this.#answer;
      const accepts = acceptDialog || /^(alert|beforeunload)$/.test(dialog.type());
      this.activity.note(`${dialog.type()} dialog ${accepts ? 'accepted' : 'dismissed'}: ${dialog.message()}`);
      const answered = accepts ? dialog.accept(dialogText ?? dialog.defaultValue()) : dialog.dismiss();
      answered.catch(swallow("answer a page's dialog"));
    });
  }

  /** Gives input, and waits a while for the requests that it causes, and for the page to which they lead. */
  async act(input: () => Promise<unknown>, answer: DialogAnswer): Promise<void> {
    const requests: Request[] = [];
    const onRequest = (request: Request) => {
      if (/^(document|xhr|fetch)$/.test(request.resourceType())) requests.push(request);
    };
    const settle = async () => {
      // A request that a handler has made is known once the page has answered.
      await this.page.evaluate('0').catch(() => {});
      while (requests.length > 0) {
        await Promise.all(requests.splice(0).map(async (request) => (await request.response())?.finished()));
        await this.page.waitForLoadState('domcontentloaded');
        await sleep(POLL_MS);
      }
    };
    this.#answer = answer;
    this.page.on('request', onRequest);
    try {
      await input();
      await withTimeout(SETTLE_WITHIN_MS, settle).catch(() => {});
    } finally {
      this.#answer = {};
      this.page.off('request', onRequest);
    }
  }

  /** In any frame or open shadow root, and whatever its case and spacing. */
  async waitUntilText(text: string, isGone: boolean, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const normalize = (words: string) => oneLine(words).toLowerCase();
    const isShown = async () =>
      (await this.page.getByText(text).filter({ visible: true }).count()) > 0 ||
      normalize(await readElement(this.page.locator(':root'), 'text')).includes(normalize(text));
    const deadline = performance.now() + timeoutMs;
    // A page cannot be read while it goes on to another.
    const check = () => isShown().catch((error) => (/closed|crashed/.test(error) ? Promise.reject(error) : isGone));
    while ((await check()) === isGone) {
      if (performance.now() > deadline)
        throw browserError('timeout', `The text did not ${isGone ? 'go' : 'appear'} within ${timeoutMs} ms.`);
      await sleep(POLL_MS, undefined, { signal });
    }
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
  async snapshot(selector?: string, options: { depth?: number; boxes?: boolean } = {}): Promise<string> {
    const root = selector ? this.locate(selector) : this.page;
    const take = (timeout?: number) => root.ariaSnapshot({ ...options, mode: 'ai', timeout });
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
}

const stale = (ref: string) =>
  browserError('reference_stale', `${ref} is no longer on the page.`, 'Take a new snapshot, and use a ref from that.');
