import { describeServers } from '../features/mcp/settings.ts';
import type { ConfigFile } from './load.ts';
import { publicAddress } from './print.ts';
import { snakeCase } from './readers.ts';
import { type EngineSettings, LIMIT_KEYS, type Settings } from './schema.ts';
import { describeStorage } from './storage.ts';

/** Something that a repository brings, and that stays inert until the user trusts this very content. */
export interface UntrustedFile {
  path: string;
  text: string;
  /** What it would run or change, in plain words. */
  wishes: string[];
}

/** What a repository may set unasked: it runs nothing, grants nothing and redirects nothing. */
export function harmlessPart(settings: Settings): Settings {
  const limits = LIMIT_KEYS.filter((key) => key in settings).map((key) => [key, settings[key]]);
  return { ...Object.fromEntries(limits), permissions: { ...settings.permissions, allow: [] } };
}

/** A setting that has no words of its own is named, so that none is obeyed unseen, or dropped in silence. */
export function requestedCapabilities({ settings, variables }: ConfigFile): string[] {
  const harmless = harmlessPart(settings);
  const others = Object.entries(settings)
    .filter(([key, value]) => !(key in harmless) && inWords({ [key]: value }, []).length === 0)
    .map(([key]) => snakeCase(key));
  return [
    ...inWords(settings, [...new Set(variables.values())]),
    ...(others.length > 0 ? [`set: ${others.join(', ')}`] : []),
  ];
}

function inWords(settings: Settings, variables: string[]): string[] {
  const { defaultModel, effort, providers = {}, permissions, sandbox, verify, lsp = {}, checkpoints } = settings;
  const addresses = Object.values(providers)
    .flatMap((provider) => [provider, ...Object.values(provider.models ?? {})])
    .flatMap(({ baseUrl }) => (baseUrl ? publicAddress(baseUrl) : []));
  const wishes: [string, (string | undefined)[] | undefined][] = [
    ['use the model', [defaultModel]],
    ['set the effort to', [effort]],
    ['define the providers', Object.keys(providers)],
    ['send your code to', addresses],
    ['sign you in to, and use the models of', [settings.os && publicAddress(settings.os)]],
    ['hand your tasks to the fleet at', [settings.fleet && (settings.fleet.address ?? 'no address')]],
    ['read your variables', variables],
    ['run without asking', permissions?.allow],
    ['open the sandbox to', [sandbox?.network ? 'the whole network' : undefined, ...(sandbox?.allowHosts ?? [])]],
    ['let the web tools reach', settings.web?.allowPrivateHosts],
    ['send your searches to', settings.search?.engine && searchTargets(settings.search.engine)],
    ['run as its browser', [settings.search?.headless?.browserPath]],
    [
      settings.telemetry?.captureContent ? 'send traces, with your prompts and code, to' : 'send traces to',
      [settings.telemetry && (settings.telemetry.endpoint ? publicAddress(settings.telemetry.endpoint) : 'nowhere')],
    ],
    ['let commands read', sandbox?.readable],
    ['let commands write to', sandbox?.writable],
    ['keep and recall memories in', [settings.memoryDir]],
    ['keep your sessions in', describeStorage(settings)],
    ['ask the model for memories', [settings.memory?.llmExtraction ? 'after each turn' : undefined]],
    ['run hooks outside the sandbox', Object.values(settings.hooks ?? {}).map(({ command }) => command)],
    ['load skills from', [settings.skillDir, ...(settings.skillDirs ?? [])]],
    ['load agents from', [settings.agentDir, ...(settings.agentDirs ?? [])]],
    ['count work as verified by', verify?.commands],
    ['look for flows in', [settings.flowDir]],
    ['use the MCP servers', describeServers(settings.mcpServers)],
    ['use the MCP servers in', [settings.mcpDir]],
    ['start the language servers', Object.values(lsp).map(({ command }) => command?.join(' '))],
    [
      'change',
      [
        settings.search?.timeout ? 'how long a search may take' : undefined,
        checkpoints && 'how much undo keeps',
        settings.autoDelegation && 'when work goes to subagents',
        verify?.verifier === undefined ? undefined : 'whether a verifier reviews changes',
      ],
    ],
  ];
  return wishes.flatMap(([verb, items = []]) =>
    items.some(Boolean) ? `${verb}: ${items.filter(Boolean).join(', ')}` : [],
  );
}

function searchTargets(engines: Record<string, EngineSettings>): string[] {
  const enabled = Object.entries(engines).filter(([, { enabled }]) => enabled !== false);
  const targets = enabled.map(([id, { baseUrl }]) => (baseUrl ? publicAddress(baseUrl) : id));
  return targets.length > 0 ? targets : ['the default engines'];
}
