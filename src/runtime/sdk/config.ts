import { resolve } from 'node:path';
import type { Environment } from '../base/home.ts';
import { is } from '../base/validate.ts';
import { type Config, isConfig } from '../config/load.ts';
import { printAcl } from '../config/print.ts';
import { readRules } from '../config/rule-syntax.ts';
import type { Settings } from '../config/schema.ts';
import type { TelemetrySettings } from '../features/telemetry/config.ts';
import type { Labels } from '../protocol/labels.ts';
import { configOf, discoverConfig, parseConfig, withSections } from './config-sections.ts';
import type { PartOptions, PermissionPolicy } from './part-options.ts';
import { OWN_TOOLS } from './tool-info.ts';

/** The config that comes of what an embedding program gives. */

export async function configFrom(source: string | Config | undefined, env: Environment): Promise<Config> {
  is('ACL text or a path', () => isConfig(source) || source === undefined || typeof source === 'string')(
    source,
    'The config',
  );
  if (typeof source === 'object') return withSections(source);
  if (source === undefined || /^[^\n="]*\.acl$/i.test(source))
    return discoverConfig({ cwd: process.cwd(), env, file: source });
  return configOf(parseConfig('config', source, env), env);
}

/** The option is read as a config block is, so that it is checked in the same way. */
export function withTelemetry(config: Config, telemetry?: TelemetrySettings): Config {
  if (telemetry === undefined) return config;
  const { settings } = parseConfig('The telemetry option', printAcl({ telemetry }), {});
  return { ...config, settings: { ...config.settings, telemetry: settings.telemetry } };
}

/** The option wins over `memory_dir` and its variable, so that no two tenants share memories by accident. */
export function withMemoryStore(config: Config, { memoryStore }: PartOptions): Config {
  if (!memoryStore) return config;
  const { A3S_MEMORY_DIR: _, ...env } = config.env;
  return { ...config, env, settings: { ...config.settings, memoryDir: resolve(memoryStore.dir) } };
}

/** Labels go into traces as attributes of the resource. */
export function withLabels(config: Config, { tenantId, correlationId }: Labels): Config {
  const { telemetry } = config.settings;
  if (!telemetry || !(tenantId || correlationId)) return config;
  const attributes = {
    ...telemetry.attributes,
    ...(tenantId && { 'a3s.tenant.id': tenantId }),
    ...(correlationId && { 'a3s.correlation.id': correlationId }),
  };
  return { ...config, settings: { ...config.settings, telemetry: { ...telemetry, attributes } } };
}

export const policyOf = ({ permissionPolicy }: PartOptions): PermissionPolicy =>
  permissionPolicy?.enabled === false ? {} : (permissionPolicy ?? {});

/** The config, with those options that have a key in it. Rules add up, so that no deny can be lifted. */
export function configWith(config: Config, options: PartOptions & { deny?: string[] }): Config {
  const { settings } = config;
  const { circuitBreakerThreshold: failures } = options;
  const { deny, ask, allow, defaultDecision } = policyOf(options);
  const joined = (...lists: (string[] | undefined)[]) => lists.flatMap((list) => list ?? []);
  const check = { others: options.tools?.map(({ name }) => name.toLowerCase()), isOpen: true };
  const guards = (name: string, texts?: string[]) => readRules(texts, OWN_TOOLS, { name, check });
  guards('The config', joined(settings.permissions?.deny, settings.permissions?.ask));
  for (const { name, disallowedTools } of options.workerAgents ?? []) guards(`The agent ${name}`, disallowedTools);
  const changes: Settings = {
    permissions: {
      deny: joined(
        settings.permissions?.deny,
        guards('options.deny', options.deny),
        guards('options.permissionPolicy.deny', deny),
      ),
      ask: joined(settings.permissions?.ask, guards('options.permissionPolicy.ask', ask)),
      allow: joined(
        settings.permissions?.allow,
        readRules(allow, OWN_TOOLS, { name: 'options.permissionPolicy.allow' }),
        defaultDecision === 'allow' ? ['*'] : [],
      ),
    },
    skillDirs: joined(settings.skillDirs, options.skillDirs),
    agentDirs: joined(settings.agentDirs, options.agentDirs),
    mcpServers: { ...settings.mcpServers, ...options.mcpServers },
    autoDelegation: { ...settings.autoDelegation, ...options.autoDelegation },
    maxRetries: failures === undefined ? settings.maxRetries : failures - 1,
  };
  const isChanged = Object.keys(options).some((key) => key in changes || key in INDIRECT);
  return isChanged ? { ...config, settings: { ...settings, ...changes } } : config;
}

const INDIRECT = { deny: true, permissionPolicy: true, circuitBreakerThreshold: true };
