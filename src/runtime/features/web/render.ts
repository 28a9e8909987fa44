import { spawn } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { readHtml } from '../../base/html/html.ts';
import { trustedPath } from '../../base/process/programs.ts';
import { oneLine } from '../../base/strings.ts';
import type { FromBrowser, RelayedRequest, RelayedResponse, ToBrowser } from '../../protocol/browser-relay.ts';
import { Body, MIB } from './body.ts';
import { withDeadline } from './deadline.ts';
import type { FetchOptions, Page } from './fetch.ts';
import { webAddress } from './input.ts';
import { webDenial } from './policy.ts';
import { connect, type WebOptions } from './request.ts';
import { readOptionsOf } from './static-html.ts';

const MAX_REQUESTS = 300;
const MAX_RESPONSE_BYTES = 16 * MIB;
const MAX_TOTAL_BYTES = 64 * MIB;
const MAX_NAMED_HOSTS = 5;
/** The body is handed over decoded and whole. */
const TRANSPORT_HEADERS = /^(content-encoding|content-length|transfer-encoding|connection|alt-svc)$/;

const mutex = new Mutex();

/** The page once a browser has run it. If none can, it is the page as it was served, and its note says why. */
export async function withScripts(served: Page, seconds: number, options: FetchOptions): Promise<Page> {
  const { secrets } = options;
  try {
    return await withDeadline(Math.ceil(seconds), 'the browser', options.signal, async (signal) => {
      const { url, html, truncated, refused } = await renderPage(served.url, seconds, { ...options, signal });
      const page = await readHtml(html, new URL(url), readOptionsOf(options));
      const hosts = refused
        .slice(0, MAX_NAMED_HOSTS)
        .map((host) => host.slice(0, 100))
        .join(', ');
      const lack = hosts && ` It may be incomplete: requests to ${hosts} were not allowed, or failed.`;
      const note = `A browser ran this page's JavaScript.${lack}`;
      return secrets.redactAll({ ...served, ...page, url, truncated: truncated || page.truncated, note });
    });
  } catch (error) {
    if (options.signal.aborted) throw error;
    const reason = oneLine(secrets.redact((error as Error).message), 400);
    return { ...served, note: `The page seems to need JavaScript, which was not run: ${reason}` };
  }
}

/** Has the Use process render a page, one at a time. Its browser has no network: each request is made here. */
export const renderPage = (url: string, seconds: number, options: WebOptions) =>
  mutex.run(() => converse(url, seconds, options));

async function converse(url: string, seconds: number, options: WebOptions) {
  const { config, secrets, writable = [] } = options;
  options.signal.throwIfAborted();
  const done = new AbortController();
  const signal = AbortSignal.any([options.signal, done.signal]);
  setMaxListeners(0, signal);
  const path = config.settings.search?.headless?.browserPath;
  const env = { ...(path && { A3S_BROWSER_EXECUTABLE: path }), ...secrets.childEnvironment(false) };
  const host = createRequire(import.meta.url).resolve('#use-host');
  const child = spawn(process.execPath, [host, 'use', 'browser', 'relay'], {
    env: { ...env, PATH: trustedPath(env, writable) },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const lines = createInterface({ input: child.stdout });
  const say = (message: ToBrowser) => child.stdin.write(`${JSON.stringify(message)}\n`);
  child.on('error', () => lines.close()).stdin.on('error', () => {});
  // At the end of its input it closes the browser and leaves.
  signal.addEventListener('abort', () => {
    child.stdin.end();
    lines.close();
    child.stdout.destroy();
  });

  const refused = new Set<string>();
  const budget = { requests: MAX_REQUESTS, bytes: MAX_TOTAL_BYTES };
  try {
    say({ type: 'render', url, timeoutMs: Math.ceil(seconds * 1000) });
    for await (const line of lines) {
      const message: FromBrowser = JSON.parse(line);
      if (message.type === 'page' && /^https?:/.test(message.url)) return { ...message, refused: [...refused] };
      if (message.type !== 'request') {
        const cause = message.type === 'failure' ? message.message : 'The page led to an address that was not opened.';
        throw new A3sError('TOOL_FAILED', refused.size > 0 ? `${cause} No answer from ${[...refused][0]}.` : cause);
      }
      answer(message, budget, { ...options, signal })
        .catch(() => void (URL.canParse(message.url) && refused.add(new URL(message.url).host)))
        .then((response) => say({ type: 'answer', id: message.id, response }));
    }
    throw new A3sError('TOOL_FAILED', 'The browser ended before it had rendered the page.');
  } finally {
    done.abort();
  }
}

/** Each request is held to the rules of a redirect. A redirect itself goes back to the browser, which asks again. */
async function answer(
  { url: address, method, headers: wanted, body: payload }: RelayedRequest,
  budget: { requests: number; bytes: number },
  options: WebOptions,
): Promise<RelayedResponse> {
  const url = webAddress(address, options.secrets);
  const isReading = method === 'GET' || (method === 'POST' && payload);
  if (!isReading || budget.requests-- <= 0 || webDenial(options.config, 'web_fetch', url.href))
    throw new Error('Refused');
  await options.admitRedirect?.(url);
  const sent = Object.fromEntries(Object.entries(wanted).map(([name, value]) => [name.toLowerCase(), value]));
  const response = await connect(url, { ...sent, 'accept-encoding': 'gzip, br' }, options, payload);
  const body = new Body(response);
  try {
    const bytes = await body.bytes(Math.max(0, Math.min(MAX_RESPONSE_BYTES, budget.bytes)));
    budget.bytes -= bytes.length;
    if (body.truncated) throw new Error('Too large');
    const headers = Object.entries(response.headersDistinct)
      .filter(([name]) => !TRANSPORT_HEADERS.test(name))
      .flatMap(([name, values = []]) => values.map((value) => ({ name, value })));
    return { status: response.statusCode ?? 200, headers, base64: bytes.toString('base64') };
  } finally {
    body.close();
  }
}
