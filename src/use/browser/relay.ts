import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { FromBrowser, ToBrowser } from '../../runtime/protocol/browser-relay.ts';
import type { Chromium } from './launch.ts';
import { render } from './render.ts';

const NOT_TEXT = /^(Image|Media|Font|Ping|Prefetch|Manifest|CSPViolationReport)$/;

/** Renders one page for the runtime, which makes all of its requests. `launch` must give a browser with no network. */
export async function relay(input: Readable, output: Writable, launch: () => Promise<Chromium>): Promise<void> {
  const lines = createInterface({ input })[Symbol.asyncIterator]();
  const say = (message: FromBrowser) => output.write(`${JSON.stringify(message)}\n`);
  const fail = (error: unknown) => say({ type: 'failure', message: (error as Error).message });
  output.on('error', () => {});
  let chromium: Chromium | undefined;
  try {
    chromium = await launch();
    const page = chromium.context.pages()[0] ?? (await chromium.context.newPage());
    // Playwright's routes miss each hop after a redirect, and waive CORS. This sees every hop of every frame and worker.
    const cdp = await chromium.browser.newBrowserCDPSession();
    const refuse = (requestId: string) =>
      cdp.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' }).catch(() => {});
    cdp.on('Fetch.requestPaused', ({ requestId: id, resourceType, request: { url, method, headers, postData } }) => {
      if (NOT_TEXT.test(resourceType) || url.endsWith('/favicon.ico')) refuse(id);
      else say({ type: 'request', id, url, method, headers, body: postData });
    });
    await cdp.send('Fetch.enable');

    for await (const line of lines) {
      const message: ToBrowser = JSON.parse(line);
      if (message.type === 'render') {
        render(page, message.url, message.timeoutMs).then((result) => say({ type: 'page', ...result }), fail);
      } else if (message.response) {
        const { status: responseCode, headers: responseHeaders, base64: body } = message.response;
        const answer = { requestId: message.id, responseCode, responsePhrase: 'OK', responseHeaders, body };
        cdp.send('Fetch.fulfillRequest', answer).catch(() => refuse(message.id));
      } else refuse(message.id);
    }
  } catch (error) {
    fail(error);
  } finally {
    await chromium?.close();
  }
}
