import { logSwallowed } from '../../base/logger.ts';
import { usageOf } from '../../protocol/content.ts';
import type { Usage } from '../../protocol/messages.ts';
import type { Model } from './resolve.ts';

/** Prices and windows: the config's if it has them, else those published for the server that is called. */

export async function costOf(model: Model, usage: Usage): Promise<number | undefined> {
  if (!model.cost) return (await published(model, usage))?.total_price;
  const { input = 0, output = 0, cacheRead = input, cacheWrite = input } = model.cost;
  const { prompt_tokens, completion_tokens, cache_read_tokens: read, cache_write_tokens: written } = usage;
  return (
    ((prompt_tokens - read - written) * input + read * cacheRead + written * cacheWrite + completion_tokens * output) /
    1e6
  );
}

export async function publishedWindow(model: Model): Promise<number | undefined> {
  return (await published(model, usageOf()))?.model.context_window;
}

async function published(model: Model, usage: Usage) {
  // The price list is large, and every server on it is reached over HTTPS.
  if (!model.baseUrl.startsWith('https:')) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const tokens = {
    input_tokens: usage.prompt_tokens,
    output_tokens: usage.completion_tokens,
    cache_read_tokens: usage.cache_read_tokens,
    cache_write_tokens: usage.cache_write_tokens,
  };
  try {
    return calcPrice(tokens, model.id, { providerApiUrl: model.baseUrl }) ?? undefined;
  } catch (error) {
    // It refuses counts that do not add up. An unknown price must not fail a reply.
    logSwallowed('price a reply', error);
    return undefined;
  }
}
