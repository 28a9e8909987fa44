import type { BrowserContext, Page } from 'playwright-core';
import { unlessAborted } from '../../runtime/base/async/deferred.ts';
import { Mutex } from '../../runtime/base/async/mutex.ts';
import { Deadline } from '../../runtime/base/async/timeout.ts';
import { browserError, toBrowserError } from './errors.ts';
import type { Chromium } from './launch.ts';
import { Tab } from './tab.ts';

const MAX_TABS = 20;
/** Playwright's own timeout says more, so it gets to fire first. */
const GRACE_MS = 2000;

export interface CallOptions {
  timeoutMs: number;
  signal: AbortSignal;
  /** Starts the browser if it is not running. */
  needsBrowser: boolean;
}

/** One browser and its tabs. It starts with the first page, and again after a crash. */
export class BrowserSession {
  readonly #launch: () => Promise<Chromium>;
  #chromium?: Chromium;
  #starting?: Promise<Chromium>;
  #tabs: Tab[] = [];
  #unreported: Tab[] = [];
  #current?: Tab;
  /** Pages from the sandbox have a context of their own, which has no network but its proxy. */
  #sandboxed?: BrowserContext;
  #timeoutMs = 0;
  #opened = 0;
  readonly #calls = new Mutex();

  constructor(launch: () => Promise<Chromium>) {
    this.#launch = launch;
  }

  get tabs(): readonly Tab[] {
    return this.#tabs;
  }

  get current(): Tab {
    if (this.#current) return this.#current;
    throw browserError('session_missing', 'No page is open.', 'Open one with agent_browser_open.');
  }

  /** Runs calls one after another. However one fails, its error is typed. */
  run<T>(work: () => Promise<T>, { timeoutMs, signal, needsBrowser }: CallOptions): Promise<T> {
    return this.#calls.run(async () => {
      signal.throwIfAborted();
      await this.#reportCrash();
      if (needsBrowser) this.#chromium ??= await this.#start();
      this.#timeoutMs = timeoutMs;
      for (const context of [this.#chromium?.context, this.#sandboxed]) context?.setDefaultTimeout(timeoutMs);
      const deadline = new Deadline(timeoutMs + GRACE_MS, signal);
      try {
        return await unlessAborted(deadline.signal, work());
      } catch (error) {
        signal.throwIfAborted();
        await this.#reportCrash(error);
        if (!deadline.hasExpired) throw toBrowserError(error);
        // A script that never yields holds its page for good.
        await this.#discardTab();
        throw browserError(
          'timeout',
          `No answer within ${timeoutMs} ms, so the tab was closed.`,
          'Open the page again.',
        );
      } finally {
        deadline.clear();
      }
    });
  }

  async newTab(sandboxProxy?: string): Promise<Tab> {
    if (this.#tabs.length >= MAX_TABS)
      throw browserError('action_failed', `${MAX_TABS} tabs are open, which is the limit.`, 'Close one first.');
    const context = await this.#contextFor(sandboxProxy);
    // The browser starts with a blank page.
    const blank = this.#tabs.length === 0 ? context.pages()[0] : undefined;
    this.#current = this.#adopt(blank ?? (await context.newPage()));
    return this.#current;
  }

  /** A tab cannot move into the sandbox's context or out of it, so that takes another. */
  async currentOrNew(sandboxProxy?: string): Promise<Tab> {
    const context = await this.#contextFor(sandboxProxy);
    if (this.#current?.page.context() === context) return this.#current;
    const earlier = this.#tabs.findLast(({ page }) => page.context() === context);
    if (!earlier) return this.newTab(sandboxProxy);
    await this.switchTo(earlier.id);
    return earlier;
  }

  /** The tabs that have opened since this was last asked. */
  takeNewTabs(): Tab[] {
    return this.#unreported.splice(0).filter((tab) => this.#tabs.includes(tab));
  }

  find(id: string): Tab {
    const tab = this.#tabs.find((each) => each.id === id);
    if (tab) return tab;
    throw browserError('session_missing', `There is no tab ${JSON.stringify(id)}.`, 'See agent_browser_tab_list.');
  }

  async switchTo(id: string): Promise<void> {
    this.#current = this.find(id);
    await this.#current.page.bringToFront();
  }

  /** Waits for a launch that is under way, so that it is not left behind. */
  async close(): Promise<void> {
    await this.#starting?.catch(() => {});
    const chromium = this.#chromium;
    this.#chromium = undefined;
    this.#sandboxed = undefined;
    this.#current = undefined;
    this.#tabs = [];
    await chromium?.close();
  }

  async #start(): Promise<Chromium> {
    this.#starting = this.#launch().then((chromium) => (this.#chromium = chromium));
    const chromium = await this.#starting;
    this.#watch(chromium.context);
    return chromium;
  }

  async #contextFor(sandboxProxy: string | undefined): Promise<BrowserContext> {
    const { browser, context } = this.#chromium as Chromium;
    if (!sandboxProxy) return context;
    if (!this.#sandboxed) {
      const proxy = { server: sandboxProxy, bypass: '<-loopback>' };
      this.#sandboxed = await browser.newContext({ proxy, acceptDownloads: false });
      this.#sandboxed.setDefaultTimeout(this.#timeoutMs);
      this.#watch(this.#sandboxed);
    }
    return this.#sandboxed;
  }

  #watch(context: BrowserContext): void {
    context.on('page', (page) => {
      if (this.#tabs.length < MAX_TABS) this.#adopt(page);
      else page.close().catch(() => {});
    });
  }

  #adopt(page: Page): Tab {
    const known = this.#tabs.find((tab) => tab.page === page);
    if (known) return known;
    const tab = new Tab(`t${++this.#opened}`, page);
    this.#tabs.push(tab);
    this.#current ??= tab;
    this.#unreported.push(tab);
    page.on('close', () => {
      this.#tabs = this.#tabs.filter((each) => each !== tab);
      if (this.#current === tab) this.#current = this.#tabs.at(-1);
    });
    return tab;
  }

  /** What broke the tab may have harmed the browser too, so that is kept only for the sake of other tabs. */
  async #discardTab(): Promise<void> {
    await (this.#tabs.length > 1 ? this.current.page.close() : this.close());
  }

  /** Says once that the browser or the tab has died, and clears it away so that the next call works. */
  async #reportCrash(error?: unknown): Promise<void> {
    const chromium = this.#chromium;
    // A call can fail a moment before the connection is seen to be gone.
    if (/closed|crashed/.test(String(error))) await chromium?.context.cookies().catch(() => {});
    if (chromium && !chromium.browser.isConnected()) {
      await this.close();
      throw browserError('crashed', 'The browser crashed, and its tabs are gone.', 'Open the page again.');
    }
    if (this.#current?.hasCrashed) {
      await this.#discardTab();
      throw browserError('crashed', 'The tab crashed, and was closed.', 'Open the page again.');
    }
  }
}
