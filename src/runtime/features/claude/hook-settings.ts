import { attempt } from '../../base/errors.ts';
import { objectOf } from '../../base/validate.ts';
import { publicAddress } from '../../config/print.ts';
import { type Json, stringMapOf, stringsOf } from './json.ts';
import { type ClaudeHook, EVENTS } from './types.ts';

const DEFAULT_TIMEOUT_S = 600;
const PROMPT_TIMEOUT_S = 30;
/** Nobody should wait long to leave. */
const END_TIMEOUT_S = 5;

/** Events on which a hook can stop nothing. Any other, an unknown one too, may be a guard. */
const OBSERVED = new Set(
  `SessionStart SessionEnd Setup Notification PostToolUse PostToolUseFailure PostCompact StopFailure SubagentStart
  PermissionDenied InstructionsLoaded CwdChanged FileChanged WorktreeCreate WorktreeRemove MessageDisplay`.split(/\s+/),
);

export const isGuard = ({ event, isAsync }: ClaudeHook): boolean => !isAsync && !OBSERVED.has(event);

/** Names parted by `|` or commas match whole. Anything else is a regular expression. */
export function matcherOf(matcher: string): RegExp {
  if (/^\*?$/.test(matcher)) return /^/;
  if (!/^[\w\s|,-]+$/.test(matcher)) return new RegExp(matcher);
  return new RegExp(`^(${matcher.split(/\s*[|,]\s*/).join('|')})$`, 'i');
}

/** The `hooks` of a settings file or a plugin. What cannot be run is kept, with its `problem`. */
export function readHooks(value: unknown, source: string, variables?: Record<string, string>): ClaudeHook[] {
  if (value === undefined || value === null) return [];
  if (objectOf(value) !== value)
    return [{ event: 'PreToolUse', source, matcher: '', timeoutMs: 0, problem: 'hooks is not an object of events' }];
  return Object.entries(value).flatMap(([name, groups]) => {
    const event = EVENTS.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name;
    return [groups ?? []]
      .flat()
      .map(objectOf)
      .flatMap((group) =>
        [group.hooks ?? group].flat().map((entry) => {
          const hook = { event, source, variables, ...readEntry(objectOf(entry), event) };
          const matcher = stringsOf(group.matcher).join('|').trim();
          if (attempt(() => matcherOf(matcher))) return { ...hook, matcher };
          return { ...hook, matcher: '', problem: `its matcher ${matcher} is not a regular expression` };
        }),
      );
  });
}

function readEntry(entry: Json, event: string): Omit<ClaudeHook, 'event' | 'source' | 'matcher'> {
  const { type = 'command' } = entry;
  const usual = event === 'SessionEnd' ? END_TIMEOUT_S : type === 'prompt' ? PROMPT_TIMEOUT_S : DEFAULT_TIMEOUT_S;
  const common = {
    condition: stringsOf(entry.if)[0],
    timeoutMs: 1000 * (Number(entry.timeout) > 0 ? Number(entry.timeout) : usual),
    isAsync: entry.async === true || entry.asyncRewake === true,
  };
  const unusable = (problem: string) => ({ ...common, problem });
  if (!EVENTS.some((each) => each === event)) return unusable('a3s has no such event');
  if (type !== 'command' && type !== 'http' && type !== 'prompt') return unusable(`a3s runs no ${type} hooks`);
  if (entry.shell === 'powershell') return unusable('a3s runs hooks with bash');
  const field = type === 'http' ? 'url' : type;
  const given = entry[field];
  if (typeof given !== 'string' || !given.trim()) return unusable(`it has no ${field}`);
  if (type === 'prompt') return { ...common, prompt: given };
  if (type === 'command')
    return { ...common, command: given, args: Array.isArray(entry.args) ? entry.args.map(String) : undefined };
  if (!/^https?:/i.test(given) || !URL.canParse(given)) return unusable('its url is not an http address');
  return {
    ...common,
    url: given,
    headers: stringMapOf(entry.headers),
    allowedEnvVars: stringsOf(entry.allowedEnvVars),
  };
}

export const eventOf = ({ event, matcher }: ClaudeHook): string => (matcher ? `${event}(${matcher})` : event);

/** When it runs, and what. */
export function describeHook(hook: ClaudeHook): string {
  const { command, args = [], url, allowedEnvVars = [], prompt } = hook;
  if (url) return [`${eventOf(hook)} posts to ${publicAddress(url)}`, ...allowedEnvVars].join(' with $');
  return `${eventOf(hook)} ${prompt ? 'asks the model' : `runs ${[command, ...args].join(' ')}`}`;
}
