import { publicAddress } from '../../config/print.ts';
import {
  amount,
  block,
  flag,
  headerValue,
  list,
  matching,
  named,
  number,
  type Reader,
  type Shape,
  text,
  url,
} from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const engine = { enabled: flag, weight: amount, baseUrl: url, apiKey: headerValue };
const seconds = number('seconds, above 0 and up to 60', (value) => value > 0 && value <= 60);
const privateHost = matching(
  /^(((\*\.)?[\w.-]+|\[[\da-f:]+\])(:\d+)?|\d+(\.\d+){3}\/([12]?\d|3[0-2])|[\da-f]*:[\da-f:]+\/(\d?\d|1[01]\d|12[0-8]))$/i,
  'a list of hosts such as "localhost:3000", "*.corp.example" or "10.1.0.0/16", without http://',
);

const unchecked: Reader<true> = () => true;
const headless = {
  browserPath: text,
  backend: unchecked,
  maxTabs: unchecked,
  autoDownloadMoli: unchecked,
  proxyUrl: unchecked,
};

export type EngineSettings = Shape<typeof engine>;

const keys = {
  web: block({ allowPrivateHosts: list(privateHost) }),
  search: block({ timeout: seconds, engine: named(block(engine)), health: unchecked, headless: block(headless) }),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  merge: (base, over) => ({ search: over.search ? { ...base.search, ...over.search } : base.search }),
  trust: ({ web, search }) => [
    [100, 'let the web tools reach', web?.allowPrivateHosts],
    [110, 'send your searches to', search?.engine && searchTargets(search.engine)],
    [120, 'run as its browser', [search?.headless?.browserPath]],
    [900, 'change', [search?.timeout ? 'how long a search may take' : undefined]],
  ],
  translateRule: (rule) =>
    /^web_(fetch|search)\b/i.test(rule) ? rule.replace('(domain:', '(').toLowerCase() : undefined,
  secrets: ({ settings }) => ({ values: Object.values(settings.search?.engine ?? {}).map(({ apiKey }) => apiKey) }),
};

function searchTargets(engines: Record<string, EngineSettings>): string[] {
  const enabled = Object.entries(engines).filter(([, { enabled }]) => enabled !== false);
  const targets = enabled.map(([id, { baseUrl }]) => (baseUrl ? publicAddress(baseUrl) : id));
  return targets.length > 0 ? targets : ['the default engines'];
}
