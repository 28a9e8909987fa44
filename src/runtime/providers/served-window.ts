import { json } from 'node:stream/consumers';
import type { Environment } from '../base/home.ts';
import { besideApi } from './adapters/adapter.ts';
import { readPages } from './discover.ts';
import { localKind } from './models/providers.ts';
import type { Model } from './models/resolve.ts';
import { proxyEnvFor, sendAs } from './request.ts';
import type { ServedWindow } from './window.ts';

const ANSWER_TIMEOUT_MS = 3000;
const LOAD_TIMEOUT_MS = 300_000;
/** Enough for a task, and little enough for a laptop's memory. */
const WANTED_WINDOW = 32_768;

/** Calls the server's own API. It gives nothing if the server refuses. */
type Ask = <Answer>(path: string, body?: object, timeoutMs?: number) => Promise<Answer | undefined>;

const SERVERS = { ollama, llamacpp, lmstudio };

export async function askForWindow(model: Model, env: Environment): Promise<ServedWindow> {
  const ask: Ask = async (path, body, timeoutMs = ANSWER_TIMEOUT_MS) => {
    const options = { body: JSON.stringify(body), proxyEnv: proxyEnvFor(model, env) };
    const signal = AbortSignal.timeout(timeoutMs);
    const response = await sendAs(model, besideApi(model.baseUrl, path), 'models', { ...options, signal });
    const answer = await json(response).catch(() => undefined);
    return response.statusCode === 200 ? (answer as never) : undefined;
  };
  const askLocal = (kind: keyof typeof SERVERS | undefined) => kind && SERVERS[kind](ask, model);

  const served = await askLocal(localKind(model));
  if (served?.tokens) return served;
  const listed = await readPages(model, env, AbortSignal.timeout(ANSWER_TIMEOUT_MS));
  // A server with one model answers to any name.
  const entry = listed.find(({ id }) => isSameModel(id, model.id)) ?? (listed.length === 1 ? listed[0] : undefined);
  const found = served ? undefined : await askLocal(localKind(model, entry?.owner));
  return found?.tokens ? found : { tokens: sizeOf(entry?.context) };
}

const sizeOf = (value: unknown) => (Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined);

const isSameModel = (listed: string | undefined, id: string): boolean =>
  [id, `${id}:latest`].some((each) => each.toLowerCase() === listed?.toLowerCase());

async function llamacpp(ask: Ask, { id }: Model): Promise<ServedWindow> {
  type Props = { default_generation_settings?: { n_ctx?: number } };
  const props = await ask<Props>(`props?model=${encodeURIComponent(id)}`, undefined, LOAD_TIMEOUT_MS);
  const advice = 'Start llama-server with a larger --ctx-size.';
  return { tokens: sizeOf(props?.default_generation_settings?.n_ctx), advice };
}

async function ollama(ask: Ask, { id: model, api, limit }: Model): Promise<ServedWindow> {
  const shown = await ask<{ model_info?: object; remote_host?: string }>('api/show', { model });
  if (!shown) return {};
  const trained = sizeOf(
    Object.entries(shown.model_info ?? {}).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1],
  );
  if (shown.remote_host) return { tokens: trained };

  const loadedSize = async () => {
    const running = await ask<{ models?: { name?: string; context_length?: number }[] }>('api/ps');
    return sizeOf(running?.models?.find(({ name }) => isSameModel(name, model))?.context_length);
  };
  const load = (num_ctx?: number) =>
    ask('api/generate', { model, stream: false, options: { num_ctx } }, LOAD_TIMEOUT_MS);
  // The default depends on the server's memory and settings, and shows only once the model is loaded.
  const defaultSize = () => load().then(loadedSize);

  if (api !== 'chat') return { tokens: await defaultSize(), advice: 'Raise OLLAMA_CONTEXT_LENGTH where Ollama runs.' };
  const advice = limit?.context ? "Raise the model's limit.context." : 'Choose a model with a larger window.';
  const present = (await loadedSize()) ?? (limit?.context ? undefined : await defaultSize());
  const wanted = Math.min(limit?.context ?? Math.max(present ?? 0, WANTED_WINDOW), trained ?? Infinity);
  if (wanted === present) return { tokens: wanted, isPerRequest: true, advice };
  if (await load(wanted)) return { tokens: (await loadedSize()) ?? wanted, isPerRequest: true, advice };
  const next = 'Free some memory, or try a size in between as limit.context.';
  return { tokens: await defaultSize(), advice: `Ollama could not load it with ${wanted}. ${next}` };
}

async function lmstudio(ask: Ask, { id }: Model): Promise<ServedWindow> {
  type Listed = {
    key?: string;
    max_context_length?: number;
    loaded_instances?: { id?: string; config?: { context_length?: number } }[];
  };
  const advice = 'Load the model in LM Studio with a larger context length.';
  const find = async () => {
    const { models = [] } = (await ask<{ models?: Listed[] }>('api/v1/models')) ?? {};
    const listed = models.find(({ key }) => key === id);
    const named = models.flatMap((each) => each.loaded_instances ?? []).find((each) => each.id === id);
    return { listed, tokens: sizeOf((named ?? listed?.loaded_instances?.[0])?.config?.context_length) };
  };
  const { listed, tokens } = await find();
  // One that the user loaded is left as it is: a second copy would double its memory.
  if (tokens) return { tokens, advice };
  if (!listed) {
    const older = await ask<{ data?: { id?: string; loaded_context_length?: number }[] }>('api/v0/models');
    return { tokens: sizeOf(older?.data?.find((each) => each.id === id)?.loaded_context_length), advice };
  }
  const context_length = Math.min(WANTED_WINDOW, listed.max_context_length ?? Infinity);
  await ask('api/v1/models/load', { model: id, context_length }, LOAD_TIMEOUT_MS);
  return { tokens: (await find()).tokens, advice };
}
