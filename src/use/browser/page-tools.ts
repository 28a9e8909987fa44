import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import type { Call, Host, UseTool } from '../domain.ts';
import { LEVELS } from './activity.ts';
import { readElement } from './content.ts';
import { inputTools } from './input-tools.ts';
import {
  ACTION_MS,
  CLOSES,
  flag,
  milliseconds,
  NAVIGATES,
  offset,
  pageToolFor,
  READS,
  selector,
  timeoutMs,
} from './page-tool.ts';
import { htmlOf, waitForText } from './render.ts';
import { SANDBOX_NOTE, sandboxProxyFor } from './sandbox.ts';
import type { BrowserSession } from './session.ts';
import type { Tab } from './tab.ts';

const MAX_PIXELS = 7000;

const url = z.string();
const pixels = z.int().check(z.minimum(50), z.maximum(MAX_PIXELS));
const positive = z.optional(z.int().check(z.minimum(1)));
const oneOf = <const Value extends string>(...values: Value[]) => z.optional(z.enum(values));

/** The tools that work on pages. */
export function pageTools(session: BrowserSession, host: Host): UseTool[] {
  const tool = pageToolFor(session, host);
  const page = () => session.current.page;
  const on: Tab['withElement'] = (...args) => session.current.withElement(...args);

  /** Opens an address, and gives what `read` makes of the page. */
  async function visit(how: 'currentOrNew' | 'newTab', address: string, call: Call, read = snapshot): Promise<string> {
    const proxy = await sandboxProxyFor(address, host.env);
    const known = [...session.tabs];
    const tab = await session[how](proxy);
    await tab.open(address, call.signal);
    const content = await read(tab);
    return proxy && !known.includes(tab) ? `${SANDBOX_NOTE}\n${content}` : content;
  }
  async function listTabs(): Promise<string> {
    const row = (tab: Tab) => `${tab === session.current ? '*' : ' '} ${tab.id} ${tab.page.url().slice(0, 300)}`;
    return session.tabs.map(row).join('\n') || 'No tab is open.';
  }
  const travel = (name: string, description: string, method: 'goBack' | 'goForward' | 'reload') =>
    tool(name, description, NAVIGATES, { timeoutMs }, (_, call) =>
      session.current.navigate((options) => page()[method](options), call.signal),
    );

  return [
    tool(
      'open',
      'Open an http(s) address in the current tab, and give its snapshot.',
      NAVIGATES,
      { url, timeoutMs },
      (input, call) => visit('currentOrNew', input.url, call),
    ),
    tool(
      'read',
      'Read the page as Markdown, after opening url if given. links adds their addresses.',
      NAVIGATES,
      { url: z.optional(url), links: flag, offset, timeoutMs },
      ({ url, links }, call) => {
        const read = (tab: Tab) => markdownOf(tab, links);
        return url ? visit('currentOrNew', url, call, read) : read(session.current);
      },
    ),
    tool(
      'snapshot',
      "The page's accessibility tree. Its refs, such as e5, serve as selectors. find keeps the rows with a text.",
      READS,
      { selector: z.optional(selector), find: z.optional(selector), depth: positive, boxes: flag, offset },
      async ({ selector, find, depth, boxes }) => {
        const tree = await session.current.snapshot(selector, { depth, boxes });
        return find ? rowsWith(find, tree) : tree;
      },
    ),
    travel('back', 'Go back.', 'goBack'),
    travel('forward', 'Go forward.', 'goForward'),
    travel('reload', 'Load the page again.', 'reload'),
    ...inputTools(session, tool),
    tool('wait_ms', 'Wait.', READS, { ms: milliseconds }, ({ ms }, { signal }) => sleep(ms, undefined, { signal })),
    tool(
      'wait_for_selector',
      'Wait until an element is visible, or hidden.',
      READS,
      { selector, state: z.optional(z.enum(['visible', 'hidden'])), timeoutMs },
      ({ selector, state }, { signal }) => session.current.locate(selector).first().waitFor({ state, signal }),
    ),
    tool(
      'wait_for_text',
      'Wait until a text is visible, or gone.',
      READS,
      { text: selector, gone: flag, timeoutMs },
      ({ text, gone = false, timeoutMs = ACTION_MS }, { signal }) =>
        session.current.waitUntilText(text, gone, timeoutMs, signal),
    ),
    tool(
      'wait_for_load',
      'Wait for a stage of loading.',
      READS,
      { state: z.optional(z.enum(['load', 'domcontentloaded', 'networkidle'])), timeoutMs },
      ({ state }, { signal }) => page().waitForLoadState(state, { signal }),
    ),
    tool(
      'screenshot',
      'A picture of the window, the whole page or an element.',
      READS,
      { selector: z.optional(selector), fullPage: flag, timeoutMs },
      async (input, call) => {
        const format = { type: 'jpeg', quality: 80 } as const;
        // Models refuse a picture of more than 8,000 pixels a side.
        const clip = { x: 0, y: 0, width: MAX_PIXELS, height: MAX_PIXELS };
        const bytes = input.selector
          ? await on(input.selector, call.signal, (element, options) => element.screenshot({ ...format, ...options }))
          : await page().screenshot({ ...format, fullPage: input.fullPage, clip });
        call.image(bytes, 'image/jpeg');
      },
    ),
    tool(
      'get_text',
      'The visible text of an element, or of the page.',
      READS,
      { selector: z.optional(selector), offset, timeoutMs },
      (input, call) =>
        on(input.selector ?? 'body', call.signal, (element, options) => readElement(element, 'text', options)),
    ),
    tool(
      'console',
      "The page's console messages and uncaught errors, with stacks. all takes in earlier pages.",
      READS,
      { level: oneOf(...LEVELS), all: flag, offset },
      async ({ level = 'info', all }) => session.current.activity.listMessages(level, all),
    ),
    tool(
      'network',
      "List the page's requests, or give the headers and bodies of one by number. all adds assets and earlier pages.",
      READS,
      { number: positive, filter: z.optional(selector), all: flag, offset },
      async ({ number, filter, all }) => {
        const { activity } = session.current;
        return number ? activity.describeRequest(number) : activity.listRequests(filter, all);
      },
    ),
    tool('resize', "Set the window's size.", READS, { width: pixels, height: pixels }, ({ width, height }) =>
      page().setViewportSize({ width, height }),
    ),
    tool(
      'emulate_media',
      'Set CSS media features.',
      READS,
      {
        colorScheme: oneOf('light', 'dark'),
        reducedMotion: oneOf('reduce', 'no-preference'),
        forcedColors: oneOf('active', 'none'),
        contrast: oneOf('more', 'no-preference'),
        media: oneOf('screen', 'print'),
      },
      (features) => page().emulateMedia(features),
    ),
    tool('get_url', "The page's address.", READS, {}, async () => page().url()),
    tool('get_title', "The page's title.", READS, {}, () => page().title()),
    tool('tab_new', 'Open a tab, and switch to it.', NAVIGATES, { url: z.optional(url), timeoutMs }, ({ url }, call) =>
      url ? visit('newTab', url, call) : session.newTab(),
    ),
    tool('tab_list', 'List the tabs.', READS, {}, listTabs),
    tool('tab_switch', 'Switch to a tab, such as t2.', READS, { tab: selector }, ({ tab }) => session.switchTo(tab)),
    tool(
      'tab_close',
      'Close a tab, by default the current one.',
      CLOSES,
      { tab: z.optional(selector) },
      async ({ tab }) => {
        await (tab ? session.find(tab) : session.current).page.close();
        return listTabs();
      },
    ),
    tool('close', 'Close the browser, and forget its cookies.', CLOSES, {}, () => session.close()),
  ];
}

const snapshot = (tab: Tab) => tab.snapshot();

async function markdownOf({ page }: Tab, links?: boolean): Promise<string> {
  await waitForText(page);
  const { readHtml } = await import('../../runtime/base/html/html.ts');
  const { title, text } = await readHtml(await htmlOf(page), new URL(page.url()), { links });
  return `${title}\n\n${text}`.trim();
}

/** The rows of a snapshot that hold a text, under the rows of their ancestors. */
function rowsWith(text: string, tree: string): string {
  const kept: string[] = [];
  let depth = 0;
  for (const row of tree.split('\n').reverse()) {
    const indent = row.search(/\S/);
    if (indent >= depth && !row.toLowerCase().includes(text.toLowerCase())) continue;
    kept.push(row);
    depth = indent;
  }
  return kept.reverse().join('\n') || 'No row has that text.';
}
