import * as z from 'zod/mini';
import { asData } from '../../runtime/base/html/untrusted.ts';
import { type Call, defineTool, type Host, type Risk, type UseTool } from '../domain.ts';
import { pageAddress } from './address.ts';
import { browserError } from './errors.ts';
import type { BrowserSession } from './session.ts';

/** It reads what is already there. */
export const READS: Risk = { readOnly: true, openWorld: false };
export const NAVIGATES: Risk = { readOnly: true, openWorld: true };
export const ACTS: Risk = { readOnly: false, openWorld: true };
export const CLOSES: Risk = { readOnly: false, openWorld: false };

export const ACTION_MS = 10_000;
const NAVIGATION_MS = 30_000;
const MAX_CHARACTERS = 30_000;
const MAX_WAIT_MS = 55_000;

export const milliseconds = z.int().check(z.minimum(1), z.maximum(MAX_WAIT_MS));
export const timeoutMs = z.optional(milliseconds);
export const offset = z.optional(z.int().check(z.minimum(0)));
export const text = z.string().check(z.maxLength(100_000));
export const selector = z.string().check(z.minLength(1), z.maxLength(2000));
export const flag = z.optional(z.boolean());

const output = z.object({
  tab: z.optional(z.string()),
  url: z.optional(z.string()),
  result: z.string(),
  problems: z.array(z.string()),
});

export type PageTool = ReturnType<typeof pageToolFor>;

/** Defines a tool that answers with where the browser now is, and what went wrong since the last call. */
export function pageToolFor(session: BrowserSession, host: Host) {
  return function tool<Shape extends z.core.$ZodShape>(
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
      paths: 'paths' in shape ? { paths: 'upload' } : undefined,
      async run(input, call) {
        const given = input as { url?: string; timeoutMs?: number; ms?: number; offset?: number };
        const address = given.url === undefined ? undefined : pageAddress(given.url, host.offline).href;
        const needsBrowser = address !== undefined || name === 'tab_new';
        const limit = given.timeoutMs ?? given.ms ?? (risk === NAVIGATES ? NAVIGATION_MS : ACTION_MS);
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
          problems: tab?.activity.takeProblems() ?? [],
        };
      },
      text: ({ tab, url, result, problems }) =>
        asData([tab && `${tab} ${url}`, result, ...problems.map((each) => `! ${each}`)].filter(Boolean).join('\n')),
    });
  };
}

function partOf(whole: string, start = 0): string {
  const end = start + MAX_CHARACTERS;
  if (start > whole.length) throw browserError('action_failed', `The offset is past the end, at ${whole.length}.`);
  const more = end < whole.length ? `\n[Cut at ${end} of ${whole.length} characters. That is the next offset.]` : '';
  return whole.slice(start, end).toWellFormed() + more;
}
