import { text } from 'node:stream/consumers';
import { A3sError, systemCode } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import type { Integer } from '../base/integer.ts';
import { type Config, requireConfig } from '../config/load.ts';
import { publicAddress } from '../config/print.ts';
import { Secrets } from '../config/secrets.ts';
import { endpoint } from './adapters/adapter.ts';
import { localServers } from './models/providers.ts';
import { availableProviders, type Model, resolveModel } from './models/resolve.ts';
import { ModelFailure, serverFailure } from './reply/failure.ts';
import { proxyEnvFor, sendAs } from './request.ts';

const PROBE_TIMEOUT_MS = 1000;
const LIST_TIMEOUT_MS = 10_000;
const MAX_PAGES = 50;
/** No API says what a listed model is for. */
const NOT_FOR_CHAT = /embed|rerank|moderation|whisper|transcribe|realtime|dall-e|\b(tts|image|imagen|sora|veo)\b/i;

export interface ListedModel {
  id: string;
  name?: string;
  /** The window in tokens, where the server tells it. */
  context?: Integer;
}

type ServedModel = ListedModel & { owner?: unknown };

export interface ModelListing {
  provider: string;
  models: ListedModel[];
  /** Why the server gave no list, with no key in it. */
  error?: string;
  /** The credential is missing, or was turned down. */
  isRefused?: boolean;
}

/** The first chat model that a local server offers, as `provider/id`. */
export async function discoverLocalModel(config: Config): Promise<string | undefined> {
  const listings = Object.keys(localServers(config.env)).map((name) =>
    listModels(config, name, AbortSignal.timeout(PROBE_TIMEOUT_MS)),
  );
  return (await Promise.all(listings)).flatMap(({ provider, models }) =>
    models.map(({ id }) => `${provider}/${id}`),
  )[0];
}

/** Asks every provider and local server at once. `onListing` hears of each answer as it comes. */
export async function discoverModels(
  config: Config,
  onListing?: (listing: ModelListing) => void,
): Promise<ModelListing[]> {
  const named = availableProviders(config);
  const listings = [...new Set([...named, ...Object.keys(localServers(config.env))])].map(async (provider) => {
    const listing = await listModels(config, provider);
    // At the usual local ports there is often nothing, or something that is no model server.
    if (listing.error && !named.includes(provider)) return [];
    onListing?.(listing);
    return [listing];
  });
  return (await Promise.all(listings)).flat();
}

export async function listModels(
  config: Config,
  provider: string,
  signal = AbortSignal.timeout(LIST_TIMEOUT_MS),
): Promise<ModelListing> {
  requireConfig(config);
  let model: Model | undefined;
  try {
    model = resolveModel(config, `${provider}/*`);
    // A cloud lists what it sells, if anything, and not what this account may call.
    const served = model.isCloud ? [] : await readPages(model, config.env, signal);
    const models = served.map(({ owner: _, ...listed }) => listed);
    await (await model.account?.())?.noteModels(models);
    return { provider, models };
  } catch (thrown) {
    const { message } = A3sError.from(thrown);
    const cause = signal.aborted ? 'no answer' : systemCode(thrown) === 'ECONNREFUSED' ? 'connection refused' : message;
    const isRefused = thrown instanceof ModelFailure && thrown.kind === 'auth';
    const place = !model || (model.account && isRefused) ? '' : ` (${publicAddress(model.baseUrl)})`;
    return { provider, models: [], error: new Secrets(config).redact(cause + place), ...(isRefused && { isRefused }) };
  }
}

/** Asks for the model list, which costs no tokens, and gives the HTTP status. */
export async function pingModel(model: Model, env: Environment): Promise<number> {
  const response = await requestPage(model, env, AbortSignal.timeout(LIST_TIMEOUT_MS));
  response.destroy();
  return response.statusCode ?? 0;
}

export async function readPages(model: Model, env: Environment, signal: AbortSignal): Promise<ServedModel[]> {
  const found = new Map<string, ServedModel>();
  let after: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const response = await requestPage(model, env, signal, after);
    const body = await text(response);
    if (response.statusCode !== 200) throw serverFailure(response.statusCode, body, response.headers);
    const { models, next } = parsePage(body);
    for (const each of models) found.set(each.id, each);
    if (!next || next === after) break;
    after = next;
  }
  return [...found.values()].filter(({ id }) => !NOT_FOR_CHAT.test(id));
}

function requestPage(model: Model, env: Environment, signal: AbortSignal, after?: string) {
  const isMessages = model.api === 'messages';
  // The list lies beside the adapter's own path, which for Messages is always under /v1.
  const url = endpoint(model.baseUrl, isMessages ? 'messages' : 'models');
  url.pathname = url.pathname.replace(/messages$/, 'models');
  if (after) url.searchParams.set(isMessages ? 'after_id' : 'after', after);
  return sendAs(model, url, 'models', { proxyEnv: proxyEnvFor(model, env), signal });
}

function parsePage(body: string): { models: ServedModel[]; next?: string } {
  try {
    const page = JSON.parse(body);
    // Some servers send the bare list, and Ollama sends null for an empty one.
    const items: Record<string, unknown>[] = Array.isArray(page) ? page : page.data === null ? [] : page.data;
    const models = items.flatMap(
      ({
        id,
        owned_by: owner,
        display_name,
        name,
        max_input_tokens,
        context_length,
        max_model_len,
        context_window,
        max_context_length,
      }) =>
        typeof id === 'string' && /^\P{Cc}+$/u.test(id)
          ? {
              // Gemini lists `models/ID`, and is called with the ID.
              id: id.replace(/^models\/(?=gem(ini|ma)-[^/]+(?<!\.gguf)$)/, ''),
              owner,
              name: [display_name, name].find((each) => typeof each === 'string'),
              context: [max_input_tokens, context_length, max_model_len, context_window, max_context_length].find(
                (each) => typeof each === 'number',
              ),
            }
          : [],
    );
    return { models, next: page.has_more ? (page.last_id ?? items.at(-1)?.id) : undefined };
  } catch {
    throw new ModelFailure('rejected', 'the answer is not a list of models');
  }
}
