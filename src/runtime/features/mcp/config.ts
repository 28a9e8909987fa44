import type { Integer } from '../../base/integer.ts';
import { block, flag, list, named, number, oneOf, type Reader, type Shape, text, url } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';
import { discoverMcpFiles, type McpExtras, type McpFile } from './files.ts';

const port: Reader<Integer> = number('a port', (value) => Number.isInteger(value) && value > 0 && value < 65_536);
const seconds = number('seconds, up to 86400', (value) => value >= 0 && value <= 86_400);

const oauth = {
  clientId: text,
  clientSecret: text,
  clientMetadataUrl: url,
  scopes: list(text),
  callbackPort: port,
  grant: oneOf(['authorization_code', 'client_credentials', 'cross_app_access'] as const),
  identityProvider: block({ tokenUrl: url, clientId: text, idToken: text }),
  privateKey: text,
  signingAlgorithm: text,
};

const server = {
  /** `http`, like none, tries streamable HTTP and then SSE. */
  transport: oneOf(['stdio', 'streamable-http', 'sse', 'http'] as const),
  command: text,
  args: list(text),
  env: named(text),
  cwd: text,
  url,
  headers: named(text),
  oauth: block(oauth),
  enabled: flag,
  toolTimeoutSecs: seconds,
  startupTimeoutSecs: seconds,
};

export type McpServerSettings = Shape<typeof server>;

const keys = {
  mcpServers: named(block(server)),
  mcpDir: text,
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

declare module '../../config/load.ts' {
  interface Config {
    /** The `.mcp.json` files that were found, the weakest first. */
    mcpFiles?: McpFile[];
    mcpExtras?: McpExtras;
  }
}

export const section: ConfigSection = {
  keys,
  labelled: ['mcp_servers'],
  merge: (base, over) => ({ mcpServers: { ...base.mcpServers, ...over.mcpServers } }),
  trust: ({ mcpServers, mcpDir }) => [
    [240, 'use the MCP servers', describeServers(mcpServers)],
    [250, 'use the MCP servers in', [mcpDir]],
  ],
  commands: ({ mcpServers = {} }) => Object.values(mcpServers),
  discover: discoverMcpFiles,
};

/** For the question of trust: what each server would run or reach. Variables such as NODE_OPTIONS run code too. */
export function describeServers(servers: Record<string, McpServerSettings> = {}): string[] {
  return Object.entries(servers).map(([name, { command, args = [], url, env, headers }]) => {
    const given = Object.keys({ ...env, ...headers });
    const target = [command, ...args, url?.replace(/\/\/[^/]*@/, '//').split('?')[0]].filter(Boolean).join(' ');
    return `${name} (${target}${given.length > 0 ? `, with ${given.join(', ')}` : ''})`;
  });
}
