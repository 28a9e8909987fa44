import type { Page, Request } from 'playwright-core';
import { withTimeout } from '../../runtime/base/async/timeout.ts';
import { browserError } from './errors.ts';

export const LEVELS = ['error', 'warning', 'info', 'debug'] as const;
type Level = (typeof LEVELS)[number];

const MAX_PROBLEMS = 30;
const MAX_KEPT = 1000;
const MAX_MESSAGE_LENGTH = 4000;
const BODY_WITHIN_MS = 3000;
const LEVEL_OF_TYPE: Record<string, Level> = { error: 'error', assert: 'error', warning: 'warning', debug: 'debug' };
const STATIC = /^(image|font|script|stylesheet|media)$/;
const STACK_FRAME = /^\s+at (.*)/m;

/** `load` counts the documents that the tab has asked for. */
type Entry<Rest> = { load: number } & Rest;

/** A page's console and requests, and what has gone wrong in it since that was last reported. */
export class Activity {
  readonly #messages: Entry<{ level: Level; text: string }>[] = [];
  readonly #requests: Entry<{ number: number; request: Request; outcome?: string; hasFailed?: boolean }>[] = [];
  readonly #problems: string[] = [];
  #unlisted = 0;
  #load = 0;
  #requested = 0;

  constructor(page: Page) {
    page.on('pageerror', ({ message, stack }) => {
      const frame = STACK_FRAME.exec(stack ?? '')?.[1];
      this.#log('error', `uncaught: ${frame ? stack : message}`);
      this.note(`uncaught: ${message}${frame ? ` at ${frame}` : ''}`);
    });
    page.on('console', (message) => {
      const text = `console ${message.type()}: ${message.text()}`;
      const level = LEVEL_OF_TYPE[message.type()] ?? 'info';
      const { url, lineNumber, columnNumber } = message.location();
      const place = url && !STACK_FRAME.test(text) ? `\n    at ${url}:${lineNumber + 1}:${columnNumber + 1}` : '';
      this.#log(level, text + place);
      // Chromium repeats each failed request on the console.
      if (/^(error|warning)$/.test(level) && !message.text().startsWith('Failed to load resource')) this.note(text);
    });
    page.on('request', (request) => {
      if (request.isNavigationRequest() && !request.redirectedFrom() && !request.frame().parentFrame()) this.#load++;
      keep(this.#requests, { load: this.#load, number: ++this.#requested, request });
    });
    page.on('requestfailed', (request) => {
      const reason = String(request.failure()?.errorText);
      this.#finish(request, reason, reason !== 'net::ERR_ABORTED');
    });
    page.on('response', (response) =>
      this.#finish(response.request(), `HTTP ${response.status()}`, response.status() >= 400),
    );
    page.on('download', (download) => this.note(`download refused: ${download.url()}`));
  }

  note(problem: string): void {
    if (this.#problems.length < MAX_PROBLEMS) this.#problems.push(problem.replace(/\s+/g, ' ').slice(0, 500));
    else this.#unlisted++;
  }

  takeProblems(): string[] {
    const problems = this.#problems.splice(0);
    if (this.#unlisted > 0) problems.push(`and ${this.#unlisted} more`);
    this.#unlisted = 0;
    return problems;
  }

  /** Those of `level` and of the more severe levels. `all` takes in earlier pages. */
  listMessages(level: Level, all = false): string {
    const shown = this.#messages.filter(
      (each) => (all || each.load === this.#load) && LEVELS.indexOf(each.level) <= LEVELS.indexOf(level),
    );
    return shown.map(({ text }) => text).join('\n') || 'No messages.';
  }

  /** `all` takes in earlier pages, and the pictures, fonts, scripts and styles that loaded well. */
  listRequests(filter = '', all = false): string {
    const rows = this.#requests
      .filter(({ request }) => request.url().includes(filter))
      .filter(
        ({ load, request, hasFailed }) =>
          all || (load === this.#load && (hasFailed || !STATIC.test(request.resourceType()))),
      )
      .map(
        ({ number, request, outcome = 'pending' }) =>
          `${number}. ${request.method()} ${request.url().slice(0, 500)} ${outcome}`,
      );
    return rows.join('\n') || 'No requests.';
  }

  async describeRequest(number: number): Promise<string> {
    const entry = this.#requests.find((each) => each.number === number);
    if (!entry) throw browserError('action_failed', `There is no request ${number}.`, 'List the requests first.');
    const { request, outcome = 'pending' } = entry;
    const response = entry.outcome ? await request.response() : undefined;
    const bytes = response && withTimeout(BODY_WITHIN_MS, () => response.body());
    const body = await bytes?.then(
      (read) => (read.includes(0) ? `(${read.length} bytes, not text)` : read.toString()),
      () => '(The body is not available.)',
    );
    const part = (start: string, headers: object = {}, content?: string | null) =>
      [start, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`), '', content].join('\n').trim();
    const sent = part(`${request.method()} ${request.url()}`, request.headers(), request.postData());
    return `${sent}\n\n${part(outcome, response?.headers(), body)}`;
  }

  #log(level: Level, text: string): void {
    keep(this.#messages, { load: this.#load, level, text: text.slice(0, MAX_MESSAGE_LENGTH) });
  }

  #finish(request: Request, outcome: string, hasFailed: boolean): void {
    const entry = this.#requests.findLast((each) => each.request === request);
    if (entry) Object.assign(entry, { outcome, hasFailed });
    if (hasFailed) this.note(`network: ${outcome} ${request.method()} ${request.url()}`);
  }
}

function keep<T>(latest: T[], entry: T): void {
  if (latest.push(entry) > MAX_KEPT) latest.shift();
}
