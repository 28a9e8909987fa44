import * as z from 'zod/mini';
import type { Environment } from '../../base/home.ts';
import { describeServers } from './config.ts';
import type { Declaration } from './declaration.ts';

/** `.mcp.json`, as Claude Code reads it. */

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]{0,4096}))?\}/g;

const text = z.optional(z.string());
const table = z.optional(
  z.record(z.string(), z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String))),
);
const Entry = z.object({
  type: z.optional(z.enum(['stdio', 'http', 'streamable-http', 'sse'])),
  command: text,
  args: z.optional(z.array(z.string())),
  env: table,
  cwd: text,
  url: text,
  headers: table,
  disabled: z.optional(z.boolean()),
  enabled: z.optional(z.boolean()),
  oauth: z.optional(z.object({ clientId: text, clientSecret: text, callbackPort: z.optional(z.int()), scopes: text })),
});

const parse = (json: string) => JSON.parse(json.replace(/^\uFEFF/, ''));

/** Without `env`, variables stay as they are written. A bad entry has a `problem`; a bad file throws. */
export function parseMcpJson(json: string, env?: Environment): Declaration[] {
  const root = parse(json);
  // Plugins leave the wrapper out.
  const servers = root?.mcpServers ?? root;
  if (typeof servers !== 'object' || !servers || Array.isArray(servers))
    throw new Error('mcpServers must be an object');
  return Object.entries(servers)
    .filter(([name]) => name !== '$schema')
    .map(([name, entry]) => ({ name, ...readEntry(entry, env) }));
}

function readEntry(entry: unknown, env?: Environment): Omit<Declaration, 'name'> {
  const unset = new Set<string>();
  const expand = (whole: string, name: string, fallback?: string) => {
    const value = env && Object.hasOwn(env, name) ? env[name] : undefined;
    if (value === undefined && fallback === undefined) unset.add(name);
    return value || (fallback ?? value ?? whole);
  };
  const expanded = JSON.parse(JSON.stringify(entry), (_, value) =>
    env && typeof value === 'string' ? value.replace(VARIABLE, expand) : value,
  );
  const { data, error } = Entry.safeParse(expanded);
  if (!data)
    return { settings: {}, problem: `Its ${error.issues[0]?.path.join('.') || 'entry'} is not valid. Correct it.` };
  const { type, disabled, enabled = true, oauth, ...rest } = data;
  return {
    settings: {
      ...rest,
      transport: type,
      enabled: enabled && !disabled,
      oauth: oauth && { ...oauth, scopes: oauth.scopes?.split(' ') },
    },
    problem: unset.size > 0 ? `It needs ${[...unset].join(', ')}. Set that, and start a3s again.` : undefined,
  };
}

export function requestedCapabilities(json: string): string[] {
  const servers = describeServers(Object.fromEntries(parseMcpJson(json).map(({ name, settings }) => [name, settings])));
  const plain = JSON.stringify(parse(json));
  const variables = [...new Set([...plain.matchAll(VARIABLE)].map(([, name]) => name))];
  if (servers.length === 0) return [];
  return [
    `use the MCP servers: ${servers.join(', ')}`,
    ...(variables.length > 0 ? [`read your variables: ${variables.join(', ')}`] : []),
  ];
}
