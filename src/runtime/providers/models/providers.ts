import type { Environment } from '../../base/home.ts';
import type { Quirk } from './quirks.ts';

export type Api = 'chat' | 'responses' | 'messages';

export interface KnownProvider {
  baseUrl: string;
  api?: Api;
  keyVariables: string[];
  urlVariable?: string;
  /** The model to start with when there is only a key. */
  model?: string;
  /** What a Chat Completions request needs, beside its effort, for a model to think. */
  thinking?: object;
  /** Its own cap on a reply is far below the model's, so the model's is sent. */
  needsCap?: boolean;
  /** It serves other makers' models at their list prices. */
  resells?: boolean;
  quirks?: Quirk[];
}

const hosted = (baseUrl: string, model: string, ...keyVariables: string[]) => ({ baseUrl, model, keyVariables });

/** Providers that need no config, in the order in which their keys are tried. */
export const KNOWN_PROVIDERS: Record<string, KnownProvider> = {
  anthropic: {
    ...hosted('https://api.anthropic.com', 'claude-sonnet-5-5', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'),
    api: 'messages',
    urlVariable: 'ANTHROPIC_BASE_URL',
  },
  openai: {
    ...hosted('https://api.openai.com/v1', 'gpt-6.1-sol', 'OPENAI_API_KEY'),
    api: 'responses',
    urlVariable: 'OPENAI_BASE_URL',
  },
  google: {
    ...hosted(
      'https://generativelanguage.googleapis.com/v1beta/openai',
      'gemini-3.8-flash',
      'GEMINI_API_KEY',
      'GOOGLE_API_KEY',
    ),
    quirks: ['effort:xhigh', 'effort:max'],
  },
  deepseek: {
    ...hosted('https://api.deepseek.com/v1', 'deepseek-v4-pro', 'DEEPSEEK_API_KEY'),
    thinking: { thinking: { type: 'enabled' } },
    needsCap: true,
    quirks: ['missing_reasoning'],
  },
  openrouter: {
    ...hosted('https://openrouter.ai/api/v1', '~anthropic/claude-sonnet-latest', 'OPENROUTER_API_KEY'),
    resells: true,
    quirks: ['flat_effort'],
  },
  xai: { ...hosted('https://api.x.ai/v1', 'grok-4.7', 'XAI_API_KEY'), api: 'responses', quirks: ['effort:max'] },
  zhipu: {
    ...hosted('https://open.bigmodel.cn/api/paas/v4', 'glm-5.3', 'ZHIPU_API_KEY'),
    thinking: { thinking: { type: 'enabled', clear_thinking: false } },
    needsCap: true,
  },
  mistral: {
    ...hosted('https://api.mistral.ai/v1', 'mistral-large-latest', 'MISTRAL_API_KEY'),
    quirks: ['long_ids', 'user_after_tool', 'stream_options'],
  },
  groq: {
    ...hosted('https://api.groq.com/openai/v1', 'openai/gpt-oss-120b', 'GROQ_API_KEY'),
    quirks: ['effort:xhigh', 'effort:max'],
  },
  moonshot: {
    ...hosted('https://api.moonshot.ai/v1', 'kimi-k3', 'MOONSHOT_API_KEY'),
    urlVariable: 'MOONSHOT_BASE_URL',
    needsCap: true,
    quirks: ['missing_reasoning'],
  },
  dashscope: {
    ...hosted('https://dashscope-intl.aliyuncs.com/compatible-mode/v1', 'qwen3.8-max', 'DASHSCOPE_API_KEY'),
    urlVariable: 'DASHSCOPE_BASE_URL',
    thinking: { enable_thinking: true },
  },
  together: { ...hosted('https://api.together.ai/v1', 'moonshotai/Kimi-K3', 'TOGETHER_API_KEY'), needsCap: true },
};

const ALIASES: Record<string, string> = {
  claude: 'anthropic',
  gemini: 'google',
  glm: 'zhipu',
  bigmodel: 'zhipu',
  kimi: 'moonshot',
  qwen: 'dashscope',
};

export function knownProvider(name: string): KnownProvider | undefined {
  const key = name.toLowerCase();
  return lookUp(KNOWN_PROVIDERS, lookUp(ALIASES, key) ?? key);
}

/** The known provider that serves a model, by its address or else its name. */
export function providerOf({ provider, baseUrl }: { provider: string; baseUrl: string }) {
  const rows = Object.entries(KNOWN_PROVIDERS);
  const host = baseUrl.split('/')[2];
  return (
    rows.find(([, row]) => row.baseUrl.split('/')[2] === host) ??
    rows.find(([, row]) => row === knownProvider(provider))
  );
}

export function lookUp<T>(table: Record<string, T> | undefined, key: string): T | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
}

const LOCAL_SERVERS = {
  ollama: { port: '11434', owner: 'library' },
  llamacpp: { port: undefined, owner: 'llamacpp' },
  lmstudio: { port: '1234', owner: 'organization_owner' },
};

/** Which program serves a model: by the provider's name, its usual port, or the `owner` that it lists models under. */
export function localKind({ provider, baseUrl }: { provider: string; baseUrl: string }, owner?: unknown) {
  const { port } = new URL(baseUrl);
  const kinds = Object.keys(LOCAL_SERVERS) as (keyof typeof LOCAL_SERVERS)[];
  return (
    kinds.find((kind) => kind === provider) ??
    kinds.find((kind) => LOCAL_SERVERS[kind].port === port || LOCAL_SERVERS[kind].owner === owner)
  );
}

/** Where local servers are looked for, by provider name. `A3S_LOCAL_SERVERS=name=url,…` replaces the list. */
export function localServers(env: Environment): Record<string, string> {
  if (env.A3S_LOCAL_SERVERS !== undefined) {
    const pairs = env.A3S_LOCAL_SERVERS.split(',').map((pair) => /^\s*([\w-]+)=(https?:\/\/\S+)/.exec(pair));
    return Object.fromEntries(pairs.flatMap((pair) => (pair ? [pair.slice(1)] : [])));
  }
  const host = env.OLLAMA_HOST || '127.0.0.1';
  const ollama = host.includes('://') ? host : `http://${host}${/:\d+$/.test(host) ? '' : ':11434'}`;
  return {
    ollama: `${ollama.replace(/\/$/, '')}/v1`,
    llamacpp: 'http://127.0.0.1:8080/v1',
    lmstudio: 'http://127.0.0.1:1234/v1',
  };
}
