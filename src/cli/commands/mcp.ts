import { Secrets } from '../../runtime/config/index.ts';
import { type McpServers, openMcpServers } from '../../runtime/features/mcp/servers.ts';
import { A3sError, type Config, type McpStatus, openUserConfig } from '../../runtime/index.ts';
import { maskedSettings, printAcl } from '../../runtime/sdk/config-sections.ts';
import { configPaths, loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import { type ServerFlags, serverEntry } from '../mcp-entry.ts';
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
  report.succeed({ servers }, text || 'There are no MCP servers. Add one with `a3s mcp add`, or to .mcp.json.');
}

export async function get(flags: Flags, report: Report, name = ''): Promise<void> {
  const config = await loadConfig(flags, report);
  await withServers(config, async (servers) => {
    const server = servers.named(name);
    await server.settle();
    const { url, ...rest } = server.settings;
    // A .mcp.json may hold anything as its address.
    const shown = { ...rest, ...(url && URL.canParse(url) && { url }) };
    const settings = new Secrets(config).redactAll(
      maskedSettings({ mcpServers: { [name]: JSON.parse(JSON.stringify(shown)) } }),
    );
    const { status } = server;
    const text = [`${name}: ${status.summary}`, printAcl(settings).trimEnd(), ...status.tools].join('\n');
    report.succeed({ server: status, settings: Object(settings.mcp_servers)[name] }, text);
  });
}

async function openOwnConfig({ scope = 'user', ...flags }: Flags & { scope?: string }, name: string) {
  if (scope !== 'user') {
    const next = "Leave --scope out to change your own config, or edit the project's .mcp.json.";
    throw new A3sError('INVALID_ARGUMENT', `a3s has no scope ${JSON.stringify(scope)}.`, next);
  }
  const file = await openUserConfig(process.env, configPaths(flags).own);
  return { file, hasServer: Object.hasOwn((await file.preview()).settings.mcpServers ?? {}, name) };
}

export async function add(flags: Flags & ServerFlags, report: Report, name = '', ...words: string[]): Promise<void> {
  if (!/^[a-z\d][\w.-]*$/i.test(name)) {
    const next = 'The name comes first, in letters, digits, - and _: `a3s mcp add NAME -- COMMAND…`.';
    throw new A3sError('INVALID_ARGUMENT', `${JSON.stringify(name)} cannot be a server's name.`, next);
  }
  const entry = serverEntry(flags, words);
  const { file, hasServer } = await openOwnConfig(flags, name);
  if (hasServer)
    throw new A3sError(
      'INVALID_ARGUMENT',
      `${file.path} already has ${name}.`,
      `Run \`a3s mcp remove ${name}\` first.`,
    );
  await file.save({ mcp_servers: { [name]: entry } });
  report.succeed({ name, path: file.path }, `Added ${name} to ${file.path}. \`a3s mcp get ${name}\` tries it.`);
}

export async function remove(flags: Flags, report: Report, name = ''): Promise<void> {
  const { file, hasServer } = await openOwnConfig(flags, name);
  if (!hasServer) {
    const next = "One from a .mcp.json, a project's config or Claude Code has to be removed there.";
    throw new A3sError('INVALID_ARGUMENT', `${file.path} has no MCP server ${JSON.stringify(name)}.`, next);
  }
  await file.remove('mcp_servers', name);
  report.succeed({ name, path: file.path }, `Removed ${name} from ${file.path}.`);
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
