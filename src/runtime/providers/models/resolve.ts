import { A3sError } from '../../base/errors.ts';
import type { Config } from '../../config/load.ts';
import type { ModelSettings, ProviderSettings } from '../../config/schema.ts';
import type { Login } from '../credentials/login.ts';
import { claudeCodeModels, cloudModel } from './clouds.ts';
import { withKeyCommand } from './command-login.ts';
import type { CustomModel } from './custom.ts';
import { gatewayModel, OS_PROVIDER, osLogin } from './gateway.ts';
import type { OsAccount } from './os-account.ts';
import { type Api, KNOWN_PROVIDERS, knownProvider, localServers, lookUp } from './providers.ts';

/** A model with everything that is needed to call it. */
export interface Model extends ModelSettings {
  /** `provider/id`. */
  ref: string;
  provider: string;
  id: string;
  api: Api;
  baseUrl: string;
  /** Where the key comes from: `config`, `env:NAME`, `command`, `cloud:NAME`, `os:ADDRESS`, or `local` for a discovered server that needs none. */
  credentialSource: string;
  /** The variable that should have held the key. */
  missingVariable?: string;
  /** It is called in place of a server. */
  custom?: CustomModel;
  /** The login whose token stands in for a key. */
  account?(): Promise<OsAccount>;
  login?: Login;
  isCloud?: boolean;
  /** Gives a request the address and the form that a cloud wants, where those are not the protocol's own. */
  route?(body: Record<string, unknown>): Promise<{ url: URL; body: object }>;
  /** The config does not say which protocol the server speaks. */
  isApiAssumed?: boolean;
  /** Throws for a placeholder, which only another process can call. */
  assertCallable?(): void;
}

export const SETUP_HELP = [
  `Set one of ${Object.values(KNOWN_PROVIDERS)
    .map((provider) => provider.keyVariables[0])
    .join(', ')};`,
  'or start Ollama, llama.cpp or LM Studio;',
  'or run `a3s config setup` to be guided, or `a3s config init` for a file to fill in.',
].join('\n');

const keyVariableOf = (config: Config, provider: string): string | undefined =>
  knownProvider(provider)?.keyVariables.find((name) => config.env[name]?.trim());

/** The models that can be named without asking any server, the default first. */
export function availableModels(config: Config): string[] {
  const { settings, env } = config;
  const configured = Object.entries(settings.providers ?? {}).flatMap(([name, provider]) =>
    Object.keys(provider.models ?? {}).map((id) => `${name}/${id}`),
  );
  const keyed = Object.entries(KNOWN_PROVIDERS)
    .filter(([name]) => keyVariableOf(config, name))
    .map(([name, provider]) => `${name}/${provider.model}`);
  const served = (osLogin(config)?.models ?? []).slice(0, 1).map(({ id }) => `${OS_PROVIDER}/${id}`);
  return [
    ...new Set(
      [
        env.A3S_DEFAULT_MODEL || [],
        settings.defaultModel ?? [],
        configured,
        claudeCodeModels(config),
        keyed,
        served,
      ].flat(),
    ),
  ];
}

/** The providers that the config defines or names, or that have a key. */
export function availableProviders(config: Config): string[] {
  const ofModels = availableModels(config).map((ref) => ref.replace(/\/.*/s, ''));
  return [
    ...new Set([
      ...ofModels,
      ...Object.keys(config.settings.providers ?? {}),
      ...(config.settings.os ? [OS_PROVIDER] : []),
    ]),
  ];
}

/** `source` asks for the credential that a session used before, where the config would now give another. */
export function resolveModel(config: Config, ref: string, source?: string): Model {
  const [, provider, id] = /^([^/]+)\/(.+)$/.exec(ref) ?? [];
  if (!provider || !id) throw unusable(`${JSON.stringify(ref)} is not written "provider/model".`, config);
  if (provider === OS_PROVIDER) return gatewayModel(config, id, source);
  const cloud = cloudModel(config, provider, id);
  if (cloud) return withKeyCommand(config, cloud);
  const known = knownProvider(provider);
  const pinned = known?.keyVariables.find((name) => source === `env:${name}` && config.env[name]?.trim());
  const configured = lookUp(config.settings.providers, provider);
  const { models, ...shared }: ProviderSettings = configured ?? {};
  const specific = lookUp(models, id);
  const variableFor = (key: string) => {
    const file = config.files.find((each) => lookUp(each.settings.providers, provider) === configured);
    return [`.models.${id}`, '']
      .map((scope) => file?.variables.get(`providers.${provider}${scope}.${key}`))
      .find(Boolean);
  };
  const written = { ...shared, ...specific, headers: { ...shared.headers, ...specific?.headers } };
  // The usual variable belongs to the usual server: it never follows an address from a config file.
  const variable =
    pinned ??
    (written.baseUrl || written.apiKey || written.apiKeyCommand ? undefined : keyVariableOf(config, provider));
  const settings: ModelSettings = pinned && written.baseUrl ? {} : written;

  const local = lookUp(localServers(config.env), provider);
  const baseUrl = settings.baseUrl ?? (config.env[known?.urlVariable ?? ''] || known?.baseUrl) ?? local;
  if (!baseUrl) {
    const unset = variableFor('base_url');
    if (unset) throw unusable(`Provider "${provider}" reads its base_url from ${unset}, which is not set.`);
    throw unusable(
      configured ? `Provider "${provider}" has no base_url.` : `There is no provider "${provider}".`,
      config,
    );
  }
  if (!/^https?:/i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw unusable(`The address of provider "${provider}" in the environment must start with http:// or https://.`);
  }

  const apiKey = variable ? config.env[variable]?.trim() : settings.apiKey;
  const missingVariable = apiKey ? undefined : variableFor('api_key');
  if (
    !apiKey &&
    !settings.apiKeyCommand &&
    baseUrl === known?.baseUrl &&
    Object.keys(settings.headers ?? {}).length === 0
  ) {
    throw unusable(`${ref} needs a key, and ${missingVariable ?? known.keyVariables[0]} is not set.`);
  }
  return withKeyCommand(config, {
    ...settings,
    ref,
    provider,
    id,
    api: settings.api ?? known?.api ?? 'chat',
    baseUrl,
    apiKey,
    credentialSource: variable ? `env:${variable}` : configured ? 'config' : 'local',
    missingVariable,
    isApiAssumed: !settings.api && baseUrl !== known?.baseUrl,
  });
}

export function customModel(custom: CustomModel): Model {
  const { id = 'model', contextWindow: context } = custom;
  const nowhere = { api: 'chat', baseUrl: 'custom://model', credentialSource: 'custom' } as const;
  return { ...nowhere, ref: `custom/${id}`, provider: 'custom', id, limit: { context }, custom };
}

function unusable(message: string, config?: Config): A3sError {
  const choices = config ? availableModels(config) : [];
  const next = choices.length > 1 ? `Models to choose from: ${choices.join(', ')}.` : undefined;
  return new A3sError('MODEL_NOT_CONFIGURED', message, next ?? 'Correct that, then check with `a3s doctor`.');
}
