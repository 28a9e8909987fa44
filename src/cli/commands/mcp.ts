import { type McpServers, openMcpServers } from '../../runtime/features/mcp/servers.ts';
import type { Config, McpStatus } from '../../runtime/index.ts';
import { loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

async function withServers<T>(config: Config, work: (servers: McpServers) => Promise<T>): Promise<T> {
  const servers = await openMcpServers(config, process.cwd());
  return work(servers).finally(() => servers.close());
}

export function checkServers(config: Config): Promise<McpStatus[]> {
  return withServers(config, async (servers) => {
    await servers.settle();
    return servers.all.map(({ status }) => status);
  });
}

export async function list(flags: Flags, report: Report): Promise<void> {
  const servers = await checkServers(await loadConfig(flags, report));
  const text = servers.map(({ name, summary }) => `${name}: ${summary}`).join('\n');
  report.succeed(
    { servers },
    text || 'There are no MCP servers. Add one to .mcp.json, or as mcp_servers in the config.',
  );
}

export async function login(flags: Flags, report: Report, name = ''): Promise<void> {
  await withServers(await loadConfig(flags, report), async (servers) => {
    const server = servers.named(name);
    await server.login({ onUrl: (url) => process.stderr.write(`Log in at ${url}\n`) });
    report.succeed({ server: server.status }, `${name}: ${server.status.summary}`);
  });
}

export async function logout(flags: Flags, report: Report, name = ''): Promise<void> {
  await withServers(await loadConfig(flags, report), (servers) => servers.named(name).logout());
  report.succeed({ name }, `Logged out of ${name}.`);
}
