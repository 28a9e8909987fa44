import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { A3sError, attempt } from '../../base/errors.ts';
import { isOn } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';
import type { ProviderSettings } from '../../config/schema.ts';
import { lazyLogin } from '../credentials/login.ts';
import { lookUp } from './providers.ts';
import type { Model } from './resolve.ts';

/** Bedrock, Vertex and Azure: where each takes a request. Their credentials are in ../credentials, and load on use. */

type Place = Pick<Model, 'api' | 'baseUrl' | 'route' | 'login'> & { keyVariables: string[] };
type Wanted = ProviderSettings & { id: string; isClaude: boolean };

const BEDROCK_KEY = 'AWS_BEARER_TOKEN_BEDROCK';
const AZURE_KEYS = ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY'];
const FOUNDRY_KEY = 'ANTHROPIC_FOUNDRY_API_KEY';
export const CLOUD_KEY_VARIABLES = [BEDROCK_KEY, ...AZURE_KEYS, FOUNDRY_KEY];

const CLOUDS = { bedrock, vertex, azure };

const CLAUDE_CODE_SWITCHES = {
  bedrock: 'CLAUDE_CODE_USE_BEDROCK',
  vertex: 'CLAUDE_CODE_USE_VERTEX',
  azure: 'CLAUDE_CODE_USE_FOUNDRY',
};

/** The cloud model that Claude Code is set to. An alias such as "sonnet" does not say which regions may serve it. */
export function claudeCodeModels({ env }: Config): string[] {
  const id = [env.ANTHROPIC_MODEL, env.ANTHROPIC_DEFAULT_SONNET_MODEL].find((each = '') => /claude|^arn:/.test(each));
  return Object.entries(CLAUDE_CODE_SWITCHES).flatMap(([cloud, variable]) =>
    id && isOn(env[variable]) ? `${cloud}/${id.trim().replace(/\[1m\]$/i, '')}` : [],
  );
}

/** A `base_url` makes it an ordinary provider: the user's cloud login never follows an address from a config file. */
export function cloudModel(config: Config, provider: string, id: string): Model | undefined {
  const cloud = lookUp(CLOUDS, provider);
  const { models, ...shared }: ProviderSettings = lookUp(config.settings.providers, provider) ?? {};
  const specific = lookUp(models, id);
  const settings = { ...shared, ...specific, headers: { ...shared.headers, ...specific?.headers } };
  if (!cloud || settings.baseUrl) return undefined;
  // The ARN of an inference profile does not say which model is behind it.
  const isClaude = settings.api ? settings.api === 'messages' : /claude|^arn:/i.test(settings.family ?? id);
  const { keyVariables, login, ...place } = cloud(config, { ...settings, id, isClaude });
  const variable = settings.apiKey ? undefined : firstSet(config, ...keyVariables);
  const apiKey = variable ? config.env[variable]?.trim() : settings.apiKey;
  const credentialSource = variable ? `env:${variable}` : apiKey ? 'config' : `cloud:${provider}`;
  const model = { ...settings, ...place, ref: `${provider}/${id}`, provider, id, apiKey, credentialSource };
  return { ...model, isCloud: true, isApiAssumed: !settings.api, login: apiKey ? undefined : login };
}

function bedrock(config: Config, { id, isClaude, api = 'chat', ...wanted }: Wanted): Place {
  const profile = wanted.profile ?? variableIn(config, 'AWS_PROFILE');
  const region =
    /^arn:[\w-]+:bedrock:([\w-]+):/.exec(id)?.[1] ??
    wanted.region ??
    nameIn(config, 'AWS_REGION', 'AWS_DEFAULT_REGION') ??
    regionOfProfile(config, profile) ??
    'us-east-1';
  const origin =
    addressIn(config, 'ANTHROPIC_BEDROCK_BASE_URL', 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME') ??
    `https://bedrock-runtime.${region}.amazonaws.com`;
  const login = lazyLogin(
    `Run \`aws sso login\`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or ${BEDROCK_KEY}. The account needs access to this model in ${region}.`,
    async () => (await import('../credentials/aws.ts')).awsSigner(config.env, region, profile),
  );
  const keyVariables = wanted.profile ? [] : [BEDROCK_KEY];
  if (!isClaude) return { api, baseUrl: `${origin}/openai/v1`, login, keyVariables };
  const route = async ({ model: _model, stream: _stream, ...body }: Record<string, unknown>) => ({
    url: new URL(`${origin}/model/${segment(id)}/invoke-with-response-stream`),
    body: { anthropic_version: 'bedrock-2023-05-31', ...body },
  });
  return { api: 'messages', baseUrl: origin, route, login, keyVariables };
}

/** The AWS library reads this too, but only once it has loaded, and a model's address is needed before that. */
function regionOfProfile(config: Config, profile = 'default'): string | undefined {
  const path = variableIn(config, 'AWS_CONFIG_FILE') ?? join(config.home.user, '.aws', 'config');
  const sections = attempt(() => readFileSync(path, 'utf8'))?.split(/^\s*\[/m) ?? [];
  const own = sections.find((each) => /^\s*(?:profile\s+)?["']?(.*?)["']?\s*\]/.exec(each)?.[1] === profile);
  return /^\s*region\s*=[^\S\n]*["']?([\w-]+)/im.exec(own ?? '')?.[1];
}

function vertex(config: Config, { id, isClaude, ...wanted }: Wanted): Place {
  const region = wanted.region ?? nameIn(config, 'CLOUD_ML_REGION', 'GOOGLE_CLOUD_LOCATION') ?? 'global';
  const regional = /^(us|eu)$/.test(region) ? `aiplatform.${region}.rep` : `${region}-aiplatform`;
  const baseUrl =
    addressIn(config, 'ANTHROPIC_VERTEX_BASE_URL') ??
    `https://${region === 'global' ? 'aiplatform' : regional}.googleapis.com/v1`;
  const google = () => import('../credentials/google.ts');
  const login = lazyLogin(
    'Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS. The project needs this model enabled.',
    async () => (await google()).googleTokens(config.env),
  );
  let project = wanted.project ?? variableIn(config, 'ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT');
  const route = async ({ model: _model, ...body }: Record<string, unknown>) => {
    project ??= await (await google()).googleProject(config.env);
    const location = `${baseUrl}/projects/${segment(project)}/locations/${region}`;
    return isClaude
      ? {
          url: new URL(`${location}/publishers/anthropic/models/${segment(id)}:streamRawPredict`),
          body: { anthropic_version: 'vertex-2023-10-16', ...body },
        }
      : {
          url: new URL(`${location}/endpoints/openapi/chat/completions`),
          body: { model: id.includes('/') ? id : `google/${id}`, ...body },
        };
  };
  return { api: isClaude ? 'messages' : 'chat', baseUrl, route, login, keyVariables: [] };
}

function azure(config: Config, { isClaude, api = 'responses', resource }: Wanted): Place {
  const at = (name?: string) => name && `https://${name}.${isClaude ? 'services.ai' : 'openai'}.azure.com`;
  const foundry = () =>
    addressIn(config, 'ANTHROPIC_FOUNDRY_BASE_URL') ?? at(nameIn(config, 'ANTHROPIC_FOUNDRY_RESOURCE'));
  const address =
    at(resource) ??
    (isClaude ? foundry() : undefined) ??
    addressIn(config, 'AZURE_OPENAI_ENDPOINT') ??
    at(nameIn(config, 'AZURE_RESOURCE_NAME'));
  if (!address) {
    const next = 'Set AZURE_OPENAI_ENDPOINT, or `resource` in providers "azure" { … }.';
    throw new A3sError('MODEL_NOT_CONFIGURED', 'Provider "azure" has no address.', next);
  }
  // The portal shows the address of one deployment, with a path and a version that the v1 API does without.
  const { origin, pathname } = new URL(address);
  const root = origin + pathname.replace(/\/(openai|anthropic|api\/projects)(\/.*)?$|\/$/, '');
  const login = lazyLogin(
    `Run \`az login\`, or set ${isClaude ? FOUNDRY_KEY : AZURE_KEYS[0]}. A login needs a role on the resource, such as Cognitive Services User.`,
    async () => (await import('../credentials/azure.ts')).entraTokens(),
  );
  return isClaude
    ? { api: 'messages', baseUrl: `${root}/anthropic`, login, keyVariables: [FOUNDRY_KEY, ...AZURE_KEYS] }
    : { api, baseUrl: `${root}/openai/v1`, login, keyVariables: AZURE_KEYS };
}

const segment = (name: string): string => encodeURIComponent(name).replace(/%3A|%40/g, decodeURIComponent);
const firstSet = ({ env }: Config, ...names: string[]) => names.find((name) => env[name]?.trim());
const variableIn = (config: Config, ...names: string[]) => config.env[firstSet(config, ...names) ?? '']?.trim();

function checked(config: Config, names: string[], isValid: (value: string) => boolean, expected: string) {
  const value = variableIn(config, ...names);
  if (value === undefined || isValid(value)) return value;
  throw new A3sError(
    'MODEL_NOT_CONFIGURED',
    `${firstSet(config, ...names)} must be ${expected}.`,
    'Correct or unset it.',
  );
}

/** It becomes part of a host's name. */
const nameIn = (config: Config, ...names: string[]) =>
  checked(config, names, (value) => /^[\w-]+$/.test(value), 'a name of letters, digits and hyphens');

const addressIn = (config: Config, ...names: string[]) =>
  checked(
    config,
    names,
    (value) => /^https?:/i.test(value) && URL.canParse(value),
    'an address that starts with https://',
  )?.replace(/\/+$/, '');
