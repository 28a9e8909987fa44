import type { Environment } from '../../base/home.ts';

export type Api = 'chat' | 'responses' | 'messages';

export interface KnownProvider {
  baseUrl: string;
  api?: Api;
  keyVariables: string[];
  urlVariable?: string;
  /** The model to start with when there is only a key. */
  model?: string;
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
  google: hosted(
    'https://generativelanguage.googleapis.com/v1beta/openai',
    'gemini-3.8-flash',
    'GEMINI_API_KEY',
    'GOOGLE_API_KEY',
  ),
  deepseek: hosted('https://api.deepseek.com/v1', 'deepseek-v4-pro', 'DEEPSEEK_API_KEY'),
  openrouter: hosted('https://openrouter.ai/api/v1', '~anthropic/claude-sonnet-latest', 'OPENROUTER_API_KEY'),
  xai: hosted('https://api.x.ai/v1', 'grok-4.7', 'XAI_API_KEY'),
  zhipu: hosted('https://open.bigmodel.cn/api/paas/v4', 'glm-5.3', 'ZHIPU_API_KEY'),
};

const ALIASES: Record<string, string> = { claude: 'anthropic', gemini: 'google', glm: 'zhipu', bigmodel: 'zhipu' };

export function knownProvider(name: string): KnownProvider | undefined {
  const key = name.toLowerCase();
  return lookUp(KNOWN_PROVIDERS, lookUp(ALIASES, key) ?? key);
}

export function lookUp<T>(table: Record<string, T> | undefined, key: string): T | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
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
