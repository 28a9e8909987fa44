import { HOOK_EVENTS, type Hook } from '../features/hooks/events.ts';
import { AclError } from './acl.ts';
import { block, matching, number, oneOf, type Reader, text } from './readers.ts';

export type HookSettings = Omit<Hook, 'id' | 'handle'> & { command: string };

const regularExpression: Reader<string> = (node, path, scope) => {
  const pattern = text(node, path, scope);
  try {
    return pattern && new RegExp(pattern) && pattern;
  } catch {
    throw new AclError(node.at, `${path} must be a regular expression`);
  }
};

export function hookReader(duration: Reader<number>): Reader<HookSettings> {
  const read = block({
    event: oneOf(HOOK_EVENTS),
    command: matching(/\S/, 'a command'),
    tool: matching(/^[\w*| -]+$/, 'names of tools, such as "bash" or "edit|mcp__*"'),
    pathPattern: text,
    commandPattern: regularExpression,
    priority: number('a number', Number.isFinite),
    timeoutMs: duration,
  });
  return (node, path, scope) => {
    const { event, command, ...rest } = read(node, path, scope) ?? {};
    if (event && command) return { event, command, ...rest };
    throw new AclError(node.at, `${path} needs an event and a command`);
  };
}

/** A project's hook never takes the place of the user's, which may be a guard. */
export function addHooks(base: Record<string, HookSettings> = {}, over: Record<string, HookSettings> = {}) {
  const renamed = Object.entries(over).map(([id, hook]) => {
    let free = id;
    while (Object.hasOwn(base, free)) free += ' (project)';
    return [free, hook] as const;
  });
  return { ...base, ...Object.fromEntries(renamed) };
}
