import { attempt } from '../../base/errors.ts';
import { callback, fields, is, listOf, number } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import { matcherOf } from './hook-settings.ts';
import { type ClaudeEvent, type ClaudeHook, EVENTS, type HookCallback, NO_SETUP } from './types.ts';

const DEFAULT_TIMEOUT_S = 60;

export interface HookCallbackMatcher {
  /** Tool names parted by `|`, or a regular expression. */
  matcher?: string;
  hooks: HookCallback[];
  /** In seconds. */
  timeout?: number;
}

export type CallbackHooks = { [Event in ClaudeEvent]?: HookCallbackMatcher[] };

const checkMatchers = listOf(
  fields(
    {
      matcher: is(
        'tool names or a regular expression',
        (text) => typeof text === 'string' && !!attempt(() => matcherOf(text)),
      ),
      hooks: listOf(callback),
      timeout: number('seconds above 0', (value) => value > 0),
    },
    ['hooks'],
  ),
);

export const checkCallbackHooks = fields(Object.fromEntries(EVENTS.map((event) => [event, checkMatchers])));

export function withCallbackHooks(config: Config, given: CallbackHooks): Config {
  const added = Object.entries(given).flatMap(([event, groups = []]) =>
    groups.flatMap(({ matcher = '', hooks, timeout = DEFAULT_TIMEOUT_S }) =>
      hooks.map(
        (callback): ClaudeHook => ({ event, source: 'options.hooks', matcher, callback, timeoutMs: timeout * 1000 }),
      ),
    ),
  );
  const setup = config.claude ?? NO_SETUP;
  return { ...config, claude: { ...setup, hooks: [...setup.hooks, ...added] } };
}
