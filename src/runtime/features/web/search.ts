import { A3sError } from '../../base/errors.ts';
import { send } from '../../base/net/http.ts';
import { oneLine } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { Secrets } from '../../config/secrets.ts';
import { Body, MIB } from './body.ts';
import type { EngineSettings } from './config.ts';
import { withDeadline } from './deadline.ts';
import { ALIASES, type Answer, ENGINES, KEYLESS } from './engines.ts';
import { askInBrowser, HEADLESS_ENGINES, needsBrowser } from './headless-engines.ts';
import { searchQuery } from './input.ts';
import { webDenial } from './policy.ts';
import { mergeRankings, type Ranking, type SearchResult } from './ranking.ts';
import { statusOf, USER_AGENT, type WebOptions } from './request.ts';

interface SearchOutcome {
  status: 'complete' | 'partial' | 'failed';
  results: SearchResult[];
  failures: { engine: string; reason: string }[];
}

export interface SearchOptions extends Pick<WebOptions, 'config' | 'signal' | 'writable'> {
  limit?: number;
  /** Some of the enabled engines. */
  engines?: string[];
  /** Seconds. */
  timeout?: number;
}

const MAX_ANSWER_BYTES = 2 * MIB;
/** With fewer, the engines that need a browser are asked too, one at a time. */
const ENOUGH_RESULTS = 3;
const BROWSER_START_SECONDS = 10;

/**
 * Asks all engines at once, and nobody's approval. An engine that fails or is cut short by `signal` is in `failures`,
 * as is the offline switch or a deny rule. It throws only for a query or a choice of engines that is refused.
 */
export async function searchWeb(given: string, options: SearchOptions): Promise<SearchOutcome> {
  const { config, writable, limit = 10, timeout = config.settings.search?.timeout ?? 10 } = options;
  const secrets = new Secrets(config);
  const query = searchQuery(given, secrets);
  const denied = webDenial(config, 'web_search');
  const engines = enabledEngines(config, options.engines);
  if (denied || engines.length === 0) {
    const reason = denied ?? 'The config turns every search engine off.';
    return { status: 'failed', results: [], failures: [{ engine: 'all', reason }] };
  }

  const askOne = async ([engine, settings]: [string, EngineSettings]): Promise<Ranking & Answer> => {
    const isHeadless = needsBrowser(engine);
    const seconds = timeout + (isHeadless ? BROWSER_START_SECONDS : 0);
    const answer = await withDeadline(seconds, engine, options.signal, (signal) =>
      isHeadless
        ? askInBrowser(engine, settings, query, seconds, { config, secrets, signal, writable })
        : ask(engine, settings, query, { config, signal, limit }),
    ).catch((error: A3sError) => ({ hits: [], shortfall: error.message }));
    return { engine, weight: settings.weight ?? 1, ...secrets.redactAll(answer) };
  };
  const answers = await Promise.all(engines.filter(([id]) => !needsBrowser(id)).map(askOne));
  const merged = () =>
    mergeRankings(answers)
      .filter(({ url }) => !webDenial(config, 'web_fetch', url) || webDenial(config, 'web_fetch'))
      .slice(0, limit);
  for (const engine of engines.filter(([id]) => needsBrowser(id)))
    if (merged().length < Math.min(limit, ENOUGH_RESULTS)) answers.push(await askOne(engine));
  const results = merged();
  const failures = answers.flatMap(({ engine, shortfall }) =>
    shortfall ? { engine, reason: oneLine(shortfall) } : [],
  );
  const isFailed = results.length === 0 && failures.length === answers.length;
  return { status: isFailed ? 'failed' : failures.length > 0 ? 'partial' : 'complete', results, failures };
}

const idOf = (name: string): string => ALIASES.get(name.toLowerCase()) ?? name.toLowerCase();

/** Once the config enables an engine, no query goes to one that it does not name. */
function enabledEngines({ settings }: Config, wanted: string[] = []): [string, EngineSettings][] {
  const named = new Map(Object.entries(settings.search?.engine ?? {}).map(([name, each]) => [idOf(name), each]));
  const enabled = [...named].filter(([, each]) => each.enabled !== false);
  if (enabled.length === 0) for (const id of KEYLESS) if (!named.has(id)) enabled.push([id, {}]);
  if (settings.search?.headless && ![...named.keys()].some(needsBrowser)) enabled.push(['bing', {}]);
  const ids = enabled.map(([id]) => id);
  const missing = wanted.find((name) => !ids.includes(idOf(name)));
  if (missing)
    throw new A3sError('INVALID_ARGUMENT', `${missing} is not enabled.`, `The engines are ${ids.join(', ')}.`);
  return wanted.length > 0 ? enabled.filter(([id]) => wanted.map(idOf).includes(id)) : enabled;
}

/** An engine's address is the user's own choice, so it may be private. No redirect is followed: it would take the key. */
async function ask(id: string, settings: EngineSettings, query: string, options: SearchOptions & { limit: number }) {
  const { config, signal, limit } = options;
  const engine = ENGINES.get(id);
  const failure = (message: string) => new A3sError('TOOL_FAILED', message);
  if (!engine)
    throw failure(`There is no such engine. There are ${[...ENGINES.keys(), ...HEADLESS_ENGINES.keys()].join(', ')}.`);
  const { baseUrl = engine.baseUrl, apiKey = '' } = settings;
  if (!baseUrl) throw failure(`Set search.engine.${id}.base_url in the config.`);
  if (engine.needsKey && !apiKey) throw failure(`Set search.engine.${id}.api_key in the config.`);

  const { path, params, headers, body: payload } = engine.request(query, limit, apiKey);
  const base = new URL(baseUrl);
  base.pathname = base.pathname.replace(/(\/search)?\/?$/, '/');
  const response = await send(new URL(params ? `${path}?${new URLSearchParams(params)}` : path, base), {
    headers: { 'user-agent': USER_AGENT, accept: 'application/json', 'accept-encoding': 'gzip', ...headers },
    body: payload,
    signal,
    proxyEnv: config.env,
  });
  const body = new Body(response);
  try {
    if (response.statusCode !== 200) throw failure(`${statusOf(response)}. ${adviceFor(id, response.statusCode)}`);
    return await engine.read(body.text(MAX_ANSWER_BYTES, signal), base);
  } finally {
    body.close();
  }
}

function adviceFor(id: string, status = 0): string {
  if (status === 429 || status === 202) return 'It is limiting requests. Try later.';
  if (id === 'searxng' && status === 403) return 'Add json to search.formats in its settings.yml.';
  if (ENGINES.get(id)?.needsKey && [401, 403, 422].includes(status)) return 'Check its api_key.';
  return status < 500 ? 'Check its base_url.' : '';
}
