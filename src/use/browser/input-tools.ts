import type { Locator } from 'playwright-core';
import * as z from 'zod/mini';
import type { Call, UseTool } from '../domain.ts';
import { browserError } from './errors.ts';
import { expressionOf, keyNamed } from './input.ts';
import { ACTS, flag, type PageTool, selector, text, timeoutMs } from './page-tool.ts';
import type { BrowserSession } from './session.ts';
import type { DialogAnswer, Tab } from './tab.ts';
import { readUploads, upload } from './upload.ts';

type Work = Parameters<Tab['withElement']>[2];

const dialog = { acceptDialog: flag, dialogText: z.optional(text) };
const paths = z.array(z.string()).check(z.maxLength(100));

/** The tools that give a page input. */
export function inputTools(session: BrowserSession, tool: PageTool): UseTool[] {
  const page = () => session.current.page;
  const on: Tab['withElement'] = (...args) => session.current.withElement(...args);
  const act = (input: DialogAnswer & { selector: string }, { signal }: Call, work: Work) =>
    session.current.act(() => on(input.selector, signal, work), input);
  const tick = (name: 'check' | 'uncheck', description: string) =>
    tool(name, description, ACTS, { selector, timeoutMs }, (input, call) =>
      act(input, call, (element, options) => element[name](options)),
    );

  return [
    tool(
      'click',
      'Click. A confirm or prompt dialog is dismissed unless acceptDialog or dialogText is set.',
      ACTS,
      {
        selector,
        double: flag,
        button: z.optional(z.enum(['left', 'right', 'middle'])),
        modifiers: z.optional(z.array(z.enum(['Alt', 'Control', 'Meta', 'Shift']))),
        ...dialog,
        timeoutMs,
      },
      ({ double, button, modifiers, ...input }, call) =>
        act(input, call, (element, options) =>
          element.click({ ...options, button, modifiers, clickCount: double ? 2 : 1 }),
        ),
    ),
    tool('hover', 'Move the mouse over an element.', ACTS, { selector, timeoutMs }, (input, call) =>
      act(input, call, (element, options) => element.hover(options)),
    ),
    tool('drag', 'Drag an element onto another.', ACTS, { selector, to: selector, timeoutMs }, (input, call) =>
      act(input, call, (element) =>
        // Libraries for dragging need more than one move.
        on(input.to, call.signal, (target, options) => element.dragTo(target, { ...options, steps: 5 })),
      ),
    ),
    tool('fill', "Replace a field's text.", ACTS, { selector, text, timeoutMs }, (input, call) =>
      on(input.selector, call.signal, (element, options) => element.fill(input.text, options)),
    ),
    tool(
      'fill_form',
      'Set several fields: text, an option of a select, or true or false for a checkbox or radio button.',
      ACTS,
      { fields: z.array(z.strictObject({ selector, value: z.union([text, z.boolean()]) })), timeoutMs },
      async ({ fields }, { signal }) => {
        for (const { selector, value } of fields)
          await on(selector, signal, (element, options) => setField(element, value, options));
      },
    ),
    tool(
      'type',
      'Type into an element key by key. submit presses Enter after it.',
      ACTS,
      { selector, text, submit: flag, timeoutMs },
      (input, call) =>
        act(input, call, async (element, options) => {
          await element.pressSequentially(input.text, options);
          if (input.submit) await element.press('Enter', options);
        }),
    ),
    tool(
      'press',
      'Press a key, such as Enter or Control+a.',
      ACTS,
      { key: selector, selector: z.optional(selector), ...dialog, timeoutMs },
      // Unlike the keyboard, an element waits for a navigation. The root takes no focus, so that stays where it is.
      ({ key, selector = ':root', ...answer }, call) =>
        act({ selector, ...answer }, call, (element, options) => element.press(keyNamed(key), options)),
    ),
    tick('check', 'Tick a checkbox or radio button.'),
    tick('uncheck', 'Clear a checkbox.'),
    tool(
      'select',
      'Choose options, by value or label.',
      ACTS,
      { selector, values: z.array(text), timeoutMs },
      (input, call) => act(input, call, (element, options) => element.selectOption(input.values, options)),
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
    tool(
      'upload',
      "Give the workspace's files to a file input, or to the button that opens one.",
      ACTS,
      { selector, paths, timeoutMs },
      (input, call) => act(input, call, (element, options) => upload(element, input.paths, options)),
    ),
    tool(
      'drop',
      "Drop the workspace's files, or data by MIME type, onto an element.",
      ACTS,
      { selector, paths: z.optional(paths), data: z.optional(z.record(z.string(), text)), timeoutMs },
      ({ paths, data, ...input }, call) => {
        if (!paths && !data) throw browserError('action_failed', 'There is nothing to drop.', 'Give paths or data.');
        return act(input, call, (element, options) =>
          element.drop({ files: paths && readUploads(paths), data }, options),
        );
      },
    ),
    tool(
      'eval',
      'Evaluate a JavaScript expression in the page, and give its value as JSON. With selector, a function gets the element.',
      { ...ACTS, destructive: true },
      { script: text, selector: z.optional(selector), timeoutMs },
      async ({ script, selector }, { signal }) => {
        const value = selector
          ? await on(selector, signal, (target, options) =>
              target.evaluate(evaluateWith, expressionOf(script, 'element'), options),
            )
          : await page().evaluate(expressionOf(script));
        return String(JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? `${each}` : each)));
      },
    ),
  ];
}

/** Runs in the page, where the script sees `element`. */
const evaluateWith = new Function('element', 'script', 'return eval(script)') as (...args: unknown[]) => unknown;

async function setField(element: Locator, value: string | boolean, options: { signal: AbortSignal }): Promise<unknown> {
  const kind: string = await element.evaluate((node) => (node as { type?: string }).type ?? '', undefined, options);
  if (typeof value === 'boolean' || (/^(checkbox|radio)$/.test(kind) && /^(true|false)$/.test(value)))
    return element.setChecked(String(value) === 'true', options);
  return kind.startsWith('select') ? element.selectOption(value, options) : element.fill(value, options);
}
