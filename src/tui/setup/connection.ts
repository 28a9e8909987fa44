import { type AclTree, publicAddress } from '../../runtime/config/index.ts';
import type { Config } from '../../runtime/index.ts';
import { type Api, KNOWN_PROVIDERS, localServers, type Model, resolveModel } from '../../runtime/providers/index.ts';
import type { Answer } from './standalone.ts';

/** What the set-up has been told so far, and how that becomes config. */
export interface Connection {
  /** The name in the config. For a server that is known only by its address, it is made from that. */
  provider?: string;
  api?: Api;
  /** Absent where the provider's own address, or the one in the config, holds. */
  address?: string;
  key?: string;
  model?: string;
  asksAddress?: boolean;
  asksKey: boolean;
}

const TITLES: Record<string, string> = {
  anthropic: 'Anthropic',
  openai: 'OpenAI',
  google: 'Google Gemini',
  deepseek: 'DeepSeek',
  openrouter: 'OpenRouter',
  xai: 'xAI',
  zhipu: 'Zhipu',
};

const COMPATIBLE: [label: string, detail: string, api: Api][] = [
  ['OpenAI-compatible', 'any address; Chat Completions', 'chat'],
  ['OpenAI Responses', 'any address; Responses API', 'responses'],
  ['Anthropic-compatible', 'any address; Messages API', 'messages'],
];

export const hostOf = (address: string): string => new URL(address).host;

/** Gives `undefined` for a provider that lacks its key or address. */
export function resolved(config: Config, provider: string): Model | undefined {
  try {
    return resolveModel(config, `${provider}/*`);
  } catch {
    return undefined;
  }
}

/** Where a provider's requests go, whether or not it has a key yet. */
export function addressOf(config: Config, provider: string): string | undefined {
  const { baseUrl, urlVariable = '' } = KNOWN_PROVIDERS[provider] ?? {};
  const address = resolved(config, provider)?.baseUrl ?? (config.env[urlVariable] || baseUrl);
  return address && URL.canParse(address) ? address : undefined;
}

/** The providers in the config, then the known ones, then any other server. */
export function providerAnswers(config: Config): Answer<Connection>[] {
  const configured = config.settings.providers ?? {};
  const named = [...new Set([...Object.keys(configured), ...Object.keys(KNOWN_PROVIDERS)])].map((provider) => {
    const address = addressOf(config, provider);
    const inConfig = Object.hasOwn(configured, provider);
    const model = Object.keys(configured[provider]?.models ?? {})[0] ?? KNOWN_PROVIDERS[provider]?.model;
    return {
      label: inConfig ? provider : (TITLES[provider] ?? provider),
      detail: [address && hostOf(address), inConfig && 'in your config'].filter(Boolean).join(' · '),
      value: { provider, model, asksAddress: !address, asksKey: true },
    };
  });
  const [address] = Object.values(localServers(config.env));
  const local: Connection = { api: 'chat', address, asksAddress: true, asksKey: false };
  return [
    ...named,
    { label: 'A local server', detail: 'Ollama, llama.cpp, LM Studio, vLLM', value: local },
    ...COMPATIBLE.map(([label, detail, api]) => ({ label, detail, value: { api, asksAddress: true, asksKey: true } })),
  ];
}

export function changesFor(connection: Connection, config: Config): { provider: string; changes: AclTree } {
  const { api, key, model } = connection;
  const provider = connection.provider ?? nameFor(connection.address ?? '', config);
  // A key that was tried at the address in a variable must not go to the usual one once that is unset.
  const redirected = key && config.env[KNOWN_PROVIDERS[provider]?.urlVariable ?? ''];
  const isWritten = config.settings.providers?.[provider]?.baseUrl;
  const address = connection.address ?? (redirected && !isWritten ? redirected : undefined);
  const settings = { api, base_url: address, api_key: key || undefined };
  return {
    provider,
    changes: {
      default_model: model && `${provider}/${model}`,
      providers: Object.values(settings).some(Boolean) ? { [provider]: settings } : undefined,
    },
  };
}

/** `api.example.com` is "example". A name that stands for another address is left to it, along with its key. */
function nameFor(address: string, config: Config): string {
  const { hostname } = new URL(address);
  const name = /([a-z][\w-]*)\.(?:(?:co|com)\.)?[a-z]+$/.exec(hostname)?.[1] ?? 'local';
  for (let n = 1; ; n++) {
    const candidate = n === 1 ? name : `${name}-${n}`;
    const taken = addressOf(config, candidate);
    if (taken ? publicAddress(taken) === publicAddress(address) : !config.settings.providers?.[candidate])
      return candidate;
  }
}

/** A key as people paste it: wrapped, quoted, or with the start of the line that it was copied from. */
export const keyIn = (text: string): string =>
  text
    .trim()
    .replace(/^(?:export\s+)?[A-Z][A-Z_]*_(?:KEY|TOKEN)\s*=|^Bearer\s/, '')
    .replace(/[\s\u200b"'“”]/g, '');

/** Gives `undefined` for what is no web address. Without a scheme, this machine and its network get http. */
export function addressIn(text: string): string | undefined {
  const typed = text.trim();
  const scheme = /^(localhost|[\d.]+|\[.*\])(:\d+)?(\/|$)/.test(typed) ? 'http' : 'https';
  const address = typed.includes('://') ? typed : `${scheme}://${typed}`;
  return /^https?:\/\/\S+$/i.test(address) && URL.canParse(address) ? address : undefined;
}
