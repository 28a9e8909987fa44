import { parse } from '@iarna/toml';
import * as z from 'zod/mini';
import { quote } from '../../runtime/base/process/programs.ts';
import { AclCall, type AclTree, publicAddress } from '../../runtime/config/index.ts';
import { A3sError, type Config, checkConfig, EFFORTS } from '../../runtime/index.ts';
import { KNOWN_PROVIDERS } from '../../runtime/providers/index.ts';
import { printAcl } from '../../runtime/sdk/config-sections.ts';

/** Turns Codex's `config.toml` into a3s settings. Its login, in `auth.json`, is never read. */

export interface CodexImport {
  changes: AclTree;
  /** What is imported and what is not, in words that hold no secret. */
  taken: string[];
  left: string[];
  /** What Codex starts with, if a3s can use it. */
  provider?: string;
  model?: string;
}

const text = z.optional(z.string());
const table = z.optional(z.record(z.string(), z.string()));
const tables = z.optional(z.record(z.string(), z.unknown()));
const headerKeys = { http_headers: table, env_http_headers: table };

const Profile = z.object({
  model: text,
  model_provider: text,
  model_reasoning_effort: text,
  model_context_window: z.optional(z.number()),
});
const Root = z.extend(Profile, {
  profile: text,
  openai_base_url: text,
  profiles: tables,
  model_providers: tables,
  mcp_servers: tables,
});
const Provider = z.object({
  ...headerKeys,
  name: text,
  base_url: z.optional(z.url()),
  wire_api: z.optional(z.enum(['chat', 'responses'])),
  query_params: table,
  env_key: text,
  env_key_instructions: text,
  experimental_bearer_token: text,
  auth: z.optional(z.object({ command: z.string(), args: z.optional(z.array(z.string())), cwd: text })),
  requires_openai_auth: z.optional(z.boolean()),
});
const McpServer = z.object({
  ...headerKeys,
  command: text,
  args: z.optional(z.array(z.string())),
  env: table,
  env_vars: z.optional(z.array(z.union([z.string(), z.object({ name: z.string() })]))),
  url: z.optional(z.url()),
  bearer_token_env_var: text,
  enabled: z.optional(z.boolean()),
  tool_timeout_sec: z.optional(z.number()),
});

type Profile = z.infer<typeof Profile>;
type Translation = { block: AclTree; about: string };

/** Codex's own providers, which need no table. */
const BUILT_IN: Record<string, AclTree> = {
  openai: {},
  ollama: { base_url: 'http://localhost:11434/v1', wire_api: 'chat' },
  lmstudio: { base_url: 'http://localhost:1234/v1', wire_api: 'chat' },
};

export function planImport(path: string, toml: string, config: Config): CodexImport {
  const plan: CodexImport = { changes: {}, taken: [], left: [] };
  const root = read(Root, parseToml(path, toml), 'settings', plan);
  if (!root) return plan;
  const profiles = new Map(
    Object.entries(root.profiles ?? {}).map(([name, raw]) => [name, read(Profile, raw, `profile ${name}`, plan)]),
  );
  const active: Profile = { ...root, ...profiles.get(root.profile ?? '') };
  const uses = [active, ...[...profiles.values()].map((profile) => ({ ...root, ...profile }))];
  const providerOf = ({ model_provider = 'openai' }: Profile) => model_provider;

  const existing = { providers: config.settings.providers, mcp_servers: config.settings.mcpServers };
  const add = (key: keyof typeof existing, what: string, name: string, translation: Translation | undefined) => {
    if (!translation) return;
    const blocks = { [name]: translation.block };
    const problem = checkConfig(path, printAcl({ [key]: blocks }), {})?.message;
    if (Object.hasOwn(existing[key] ?? {}, name)) plan.left.push(`${what}: your config has it`);
    else if (problem) plan.left.push(`${what}: ${problem}`);
    else {
      plan.changes[key] = { ...(plan.changes[key] as AclTree), ...blocks };
      plan.taken.push(`${what}: ${translation.about}`);
    }
  };

  const builtIn: Record<string, AclTree> = { ...BUILT_IN, openai: { base_url: root.openai_base_url } };
  const used = uses.filter((use) => use.model || use.model_provider || root.openai_base_url);
  for (const name of new Set([...used.map(providerOf), ...Object.keys(root.model_providers ?? {})])) {
    const what = `provider ${name}`;
    const raw = root.model_providers?.[name] ?? builtIn[name];
    if (!raw || name.includes('/')) plan.left.push(`${what}: ${raw ? 'its name has a /' : 'it has no table'}`);
    else {
      const provider = read(Provider, raw, what, plan);
      const own = uses.filter((use) => providerOf(use) === name);
      add('providers', what, name, provider && translateProvider(name, provider, own, plan));
    }
  }
  for (const [name, raw] of Object.entries(root.mcp_servers ?? {})) {
    const what = `MCP server ${name}`;
    const server = read(McpServer, raw, what, plan);
    if (server && !server.command && !server.url) plan.left.push(`${what}: it has no command and no url`);
    else add('mcp_servers', what, name, server && translateServer(server));
  }

  const level = active.model_reasoning_effort?.toLowerCase().replace(/^(none|minimal)$/, 'low');
  const effort = config.settings.effort ? undefined : EFFORTS.find((each) => each === level);
  if (effort) plan.taken.push(`effort ${effort}`);
  else if (level) plan.left.push(`effort ${level}`);
  plan.changes = { effort, ...plan.changes };
  const provider = providerOf(active);
  const isUsable = Object.hasOwn({ ...config.settings.providers, ...(plan.changes.providers as AclTree) }, provider);
  return isUsable ? { ...plan, provider, model: active.model } : plan;
}

function translateProvider(name: string, provider: z.infer<typeof Provider>, uses: Profile[], plan: CodexImport) {
  const { base_url, query_params = {}, env_key, experimental_bearer_token, wire_api = 'responses' } = provider;
  const url = new URL(base_url ?? KNOWN_PROVIDERS.openai?.baseUrl ?? '');
  for (const [key, value] of Object.entries(query_params)) url.searchParams.set(key, value);
  const api_key = env_key ? variable(env_key) : experimental_bearer_token;
  const { auth } = provider;
  const api_key_command =
    auth &&
    `${auth.cwd ? `cd ${quote(auth.cwd)} && ` : ''}${[auth.command, ...(auth.args ?? [])].map(quote).join(' ')}`;
  if (!api_key && !auth && (provider.requires_openai_auth ?? name === 'openai'))
    plan.left.push(`Codex's login for ${name}: a3s needs an API key`);

  const models: AclTree = {};
  for (const { model, model_context_window: context } of uses)
    if (model) models[model] ??= { limit: context && { context } };
  // Without an address of its own, "openai" goes on taking its usual variables.
  const address = name === 'openai' && !base_url && !url.search ? undefined : url.href;
  const block = { api: wire_api, base_url: address, api_key, api_key_command, headers: headersOf(provider), models };
  const about = [
    publicAddress(url.href),
    env_key && `key from ${env_key}`,
    auth && `key by running ${auth.command}`,
    ...Object.keys(models).map((id) => `model ${id}`),
  ];
  return { block, about: about.filter(Boolean).join(', ') };
}

function translateServer(server: z.infer<typeof McpServer>): Translation {
  const { command, args, env, env_vars = [], url, bearer_token_env_var: token, enabled } = server;
  const shared = { enabled, tool_timeout_secs: server.tool_timeout_sec && Math.ceil(server.tool_timeout_sec) };
  if (url && !command) {
    const bearer = token ? { Authorization: new AclCall('concat', 'Bearer ', variable(token)) } : {};
    const block = { transport: 'streamable-http', url, headers: headersOf(server, bearer), ...shared };
    return { block, about: publicAddress(url) };
  }
  const names = env_vars.map((each) => (typeof each === 'string' ? each : each.name));
  const forwarded = Object.fromEntries(names.map((name) => [name, variable(name)]));
  const block = { transport: 'stdio', command, args, env: unlessEmpty({ ...forwarded, ...env }), ...shared };
  return { block, about: `runs ${command}` };
}

const variable = (name: string): AclCall => new AclCall('env', name);
const unlessEmpty = (tree: AclTree): AclTree | undefined => (Object.keys(tree).length > 0 ? tree : undefined);

function headersOf(source: z.infer<z.ZodMiniObject<typeof headerKeys>>, more: AclTree = {}): AclTree | undefined {
  const fromVariables = Object.entries(source.env_http_headers ?? {}).map(([name, key]) => [name, variable(key)]);
  return unlessEmpty({ ...source.http_headers, ...Object.fromEntries(fromVariables), ...more });
}

/** Checks one table. What is wrong with it, and the keys that a3s has no place for, are named as left out. */
function read<T extends z.ZodMiniObject>(schema: T, raw: unknown, what: string, { left }: CodexImport) {
  const { data, error } = schema.safeParse(raw);
  const others = error ? [] : Object.keys(raw as object).filter((key) => !Object.hasOwn(schema.shape, key));
  if (error) left.push(`${what}: ${error.issues[0]?.path.join('.') || 'it'} is not as Codex writes it`);
  if (others.length > 0) left.push(`${what}: ${others.join(', ')}`);
  return data;
}

function parseToml(path: string, toml: string): unknown {
  try {
    return parse(toml);
  } catch (error) {
    // The rest of the message quotes the file, which may hold a token.
    const [cause] = (error as Error).message.split(/, pos \d+:|\n/);
    throw new A3sError('CONFIG_INVALID', `${path} is not valid TOML: ${cause}.`, 'Repair it, or choose a provider.');
  }
}
