import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { asData } from '../../runtime/base/html/untrusted.ts';
import { type Call, defineTool, type Host, type Risk, type UseTool } from '../domain.ts';
import { pageAddress } from './address.ts';
import { browserError } from './errors.ts';
import { expressionOf, keyNamed } from './input.ts';
import { waitForText } from './render.ts';
import type { BrowserSession } from './session.ts';
import type { Tab } from './tab.ts';

/** It reads what is already there. */
export const READS: Risk = { readOnly: true, openWorld: false };
const NAVIGATES: Risk = { readOnly: true, openWorld: true };
const ACTS: Risk = { readOnly: false, openWorld: true };
const CLOSES: Risk = { readOnly: false, openWorld: false };

const MAX_CHARACTERS = 30_000;
const MAX_WAIT_MS = 55_000;
const MAX_PIXELS = 7000;

const milliseconds = z.int().check(z.minimum(1), z.maximum(MAX_WAIT_MS));
const timeoutMs = z.optional(milliseconds);
const offset = z.optional(z.int().check(z.minimum(0)));
const text = z.string().check(z.maxLength(100_000));
const selector = z.string().check(z.minLength(1), z.maxLength(2000));
const url = z.string();

const output = z.object({
  tab: z.optional(z.string()),
  url: z.optional(z.string()),
  result: z.string(),
  problems: z.array(z.string()),
});

/** The tools that work on pages. Each answers with where the browser now is, and what went wrong since the last call. */
export function pageTools(session: BrowserSession, host: Host): UseTool[] {
  function tool<Shape extends z.core.$ZodShape>(
    name: string,
    description: string,
    risk: Risk,
    shape: Shape,
    work: (input: z.infer<z.ZodMiniObject<Shape>>, call: Call) => Promise<unknown>,
  ): UseTool {
    return defineTool({
      name: `agent_browser_${name}`,
      description,
      risk,
      input: z.strictObject(shape) as z.ZodMiniType<Record<string, unknown>>,
      output,
      async run(input, call) {
        const given = input as { url?: string; timeoutMs?: number; ms?: number; offset?: number };
        const address = given.url === undefined ? undefined : pageAddress(given.url, host.offline).href;
        const needsBrowser = address !== undefined || name === 'tab_new';
        const limit = given.timeoutMs ?? given.ms ?? (risk === NAVIGATES ? 30_000 : 10_000);
        const result = await session.run(() => work({ ...input, url: address } as never, call), {
          timeoutMs: limit,
          signal: call.signal,
          needsBrowser,
        });
        const tab = session.tabs.length > 0 ? session.current : undefined;
        const popups = session.takeNewTabs().filter((each) => each !== tab);
        const news = popups.map(({ id }) => `The page opened tab ${id}.`);
        return {
          tab: tab?.id,
          url: tab?.page.url().slice(0, 2000),
          result: [partOf(typeof result === 'string' ? result : 'Done.', given.offset), ...news].join('\n'),
          problems: tab?.takeProblems() ?? [],
        };
      },
      text: ({ tab, url, result, problems }) =>
        asData([tab && `${tab} ${url}`, result, ...problems.map((each) => `! ${each}`)].filter(Boolean).join('\n')),
    });
  }

  const page = () => session.current.page;
  const on: Tab['withElement'] = (...args) => session.current.withElement(...args);

  async function visit(tab: Tab, address: string, call: Call): Promise<Tab> {
    await tab.open(address, call.signal);
    return tab;
  }
  async function listTabs(): Promise<string> {
    const row = (tab: Tab) => `${tab === session.current ? '*' : ' '} ${tab.id} ${tab.page.url().slice(0, 300)}`;
    return session.tabs.map(row).join('\n') || 'No tab is open.';
  }
  const travel = (name: string, description: string, method: 'goBack' | 'goForward' | 'reload') =>
    tool(name, description, NAVIGATES, { timeoutMs }, (_, call) =>
      session.current.navigate((options) => page()[method](options), call.signal),
    );
  const tick = (name: 'check' | 'uncheck', description: string) =>
    tool(name, description, ACTS, { selector, timeoutMs }, (input, call) =>
      on(input.selector, call.signal, (element, options) => element[name](options)),
    );

  return [
    tool(
      'open',
      'Open an http(s) address in the current tab, and give its snapshot.',
      NAVIGATES,
      { url, timeoutMs },
      async (input, call) => (await visit(await session.currentOrNew(), input.url, call)).snapshot(),
    ),
    tool(
      'read',
      'Read the page as Markdown, after opening url if given.',
      NAVIGATES,
      { url: z.optional(url), offset, timeoutMs },
      async (input, call) => {
        const tab = input.url ? await visit(await session.currentOrNew(), input.url, call) : session.current;
        await waitForText(tab.page);
        const { readHtml } = await import('../../runtime/base/html/html.ts');
        const { title, text } = await readHtml(await tab.page.content(), new URL(tab.page.url()));
        return `${title}\n\n${text}`.trim();
      },
    ),
    tool(
      'snapshot',
      "The page's accessibility tree. Its refs, such as e5, serve as selectors.",
      READS,
      { offset },
      () => session.current.snapshot(),
    ),
    travel('back', 'Go back.', 'goBack'),
    travel('forward', 'Go forward.', 'goForward'),
    travel('reload', 'Load the page again.', 'reload'),
    tool(
      'click',
      'Click. A confirm dialog is dismissed unless acceptDialog is set.',
      ACTS,
      { selector, acceptDialog: z.optional(z.boolean()), timeoutMs },
      async (input, call) => {
        const tab = session.current;
        tab.acceptsDialogs = input.acceptDialog ?? false;
        await on(input.selector, call.signal, (element, options) => element.click(options)).finally(() => {
          tab.acceptsDialogs = false;
        });
      },
    ),
    tool('fill', "Replace a field's text.", ACTS, { selector, text, timeoutMs }, (input, call) =>
      on(input.selector, call.signal, (element, options) => element.fill(input.text, options)),
    ),
    tool('type', 'Type into an element key by key.', ACTS, { selector, text, timeoutMs }, (input, call) =>
      on(input.selector, call.signal, (element, options) => element.pressSequentially(input.text, options)),
    ),
    tool(
      'press',
      'Press a key, such as Enter or Control+a.',
      ACTS,
      { key: selector, selector: z.optional(selector), timeoutMs },
      (input, call) =>
        input.selector
          ? on(input.selector, call.signal, (element, options) => element.press(keyNamed(input.key), options))
          : page().keyboard.press(keyNamed(input.key)),
    ),
    tick('check', 'Tick a checkbox or radio button.'),
    tick('uncheck', 'Clear a checkbox.'),
    tool(
      'select',
      'Choose options, by value or label.',
      ACTS,
      { selector, values: z.array(text), timeoutMs },
      (input, call) =>
        on(input.selector, call.signal, (element, options) => element.selectOption(input.values, options)),
    ),
    tool(
      'scroll',
      'Scroll an element into view, or else the page by pixels.',
      ACTS,
      { selector: z.optional(selector), x: z.optional(z.int()), y: z.optional(z.int()) },
      (input, call) =>
        input.selector
          ? on(input.selector, call.signal, (element, options) => element.scrollIntoViewIfNeeded(options))
          : page().evaluate(
              `scrollBy({ left: ${input.x ?? 0}, top: ${input.y ?? (input.x ? 0 : 600)}, behavior: 'instant' })`,
            ),
    ),
    tool('wait_ms', 'Wait.', READS, { ms: milliseconds }, ({ ms }, { signal }) => sleep(ms, undefined, { signal })),
    tool(
      'wait_for_selector',
      'Wait until an element is visible, or hidden.',
      READS,
      { selector, state: z.optional(z.enum(['visible', 'hidden'])), timeoutMs },
      ({ selector, state }, { signal }) => session.current.locate(selector).first().waitFor({ state, signal }),
    ),
    tool('wait_for_text', 'Wait until a text is visible.', READS, { text: selector, timeoutMs }, (input, { signal }) =>
      page().getByText(input.text).filter({ visible: true }).first().waitFor({ signal }),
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
      { selector: z.optional(selector), fullPage: z.optional(z.boolean()), timeoutMs },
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
      (input, call) => on(input.selector ?? 'body', call.signal, (element, options) => element.innerText(options)),
    ),
    tool('get_url', "The page's address.", READS, {}, async () => page().url()),
    tool('get_title', "The page's title.", READS, {}, () => page().title()),
    tool(
      'tab_new',
      'Open a tab, and switch to it.',
      NAVIGATES,
      { url: z.optional(url), timeoutMs },
      async (input, call) => {
        const tab = await session.newTab();
        return input.url && (await visit(tab, input.url, call)).snapshot();
      },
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
    tool(
      'eval',
      'Evaluate a JavaScript expression in the page, and give its value as JSON.',
      { ...ACTS, destructive: true },
      { script: text, timeoutMs },
      async ({ script }) =>
        String(
          JSON.stringify(await page().evaluate(expressionOf(script)), (_, value) =>
            typeof value === 'bigint' ? `${value}` : value,
          ),
        ),
    ),
    tool('close', 'Close the browser, and forget its cookies.', CLOSES, {}, () => session.close()),
  ];
}

function partOf(whole: string, start = 0): string {
  const end = start + MAX_CHARACTERS;
  if (start > whole.length) throw browserError('action_failed', `The offset is past the end, at ${whole.length}.`);
  const more = end < whole.length ? `\n[Cut at ${end} of ${whole.length} characters. That is the next offset.]` : '';
  return whole.slice(start, end).toWellFormed() + more;
}
