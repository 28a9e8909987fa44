import { AclError } from '../../config/acl.ts';
import {
  block,
  duration,
  matching,
  named,
  number,
  oneOf,
  type Reader,
  type Shape,
  text,
} from '../../config/readers.ts';
import { scriptsIn } from '../../config/scripts.ts';
import type { ConfigSection } from '../../config/section.ts';
import { HOOK_EVENTS, type Hook } from './events.ts';

export type HookSettings = Omit<Hook, 'id' | 'handle'> & { command: string };

const regularExpression: Reader<string> = (node, path, scope) => {
  const pattern = text(node, path, scope);
  try {
    return pattern && new RegExp(pattern) && pattern;
  } catch {
    throw new AclError(node.at, `${path} must be a regular expression`);
  }
};

const fields = block({
  event: oneOf(HOOK_EVENTS),
  command: matching(/\S/, 'a command'),
  tool: matching(/^[\w*| -]+$/, 'names of tools, such as "bash" or "edit|mcp__*"'),
  pathPattern: text,
  commandPattern: regularExpression,
  priority: number('a number', Number.isFinite),
  timeoutMs: duration,
});

const hook: Reader<HookSettings> = (node, path, scope) => {
  const { event, command, ...rest } = fields(node, path, scope) ?? {};
  if (event && command) return { event, command, ...rest };
  throw new AclError(node.at, `${path} needs an event and a command`);
};

const keys = {
  hooks: named(hook),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  labelled: ['hooks'],
  merge: (base, over) => ({ hooks: addHooks(base.hooks, over.hooks) }),
  trust: ({ hooks = {} }) => [
    [190, 'run hooks outside the sandbox', Object.values(hooks).map(({ command }) => command)],
  ],
  commands: ({ hooks = {} }) => Object.values(hooks),
  guardedPaths: ({ settings, home }, root) =>
    Object.values(settings.hooks ?? {}).flatMap(({ command }) => scriptsIn(command, root, home)),
};

/** A project's hook never takes the place of the user's, which may be a guard. */
function addHooks(base: Record<string, HookSettings> = {}, over: Record<string, HookSettings> = {}) {
  const renamed = Object.entries(over).map(([id, hook]) => {
    let free = id;
    while (Object.hasOwn(base, free)) free += ' (project)';
    return [free, hook] as const;
  });
  return { ...base, ...Object.fromEntries(renamed) };
}
