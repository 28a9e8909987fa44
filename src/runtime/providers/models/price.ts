import { logSwallowed } from '../../base/logger.ts';
import type { Usage } from '../../protocol/messages.ts';
import { factsOf } from './facts.ts';
import type { Model } from './resolve.ts';

/** Dollars: at the config's price, else as the server `billed` it, else at the list price. */
export async function costOf(model: Model, usage: Usage, billed?: number): Promise<number | undefined> {
  const { prompt_tokens, completion_tokens, cache_read_tokens: read, cache_write_tokens: written } = usage;
  if (!model.cost && billed !== undefined) return billed;
  const price = model.cost ?? factsOf(model).prices.findLast(({ above }) => above === 0 || prompt_tokens > above);
  if (!price) return publishedCost(model, usage);
  const { input = 0, output = 0, cacheRead = input, cacheWrite = input } = price;
  return (
    ((prompt_tokens - read - written) * input + read * cacheRead + written * cacheWrite + completion_tokens * output) /
    1e6
  );
}

/** For the servers that the catalogue leaves out. */
async function publishedCost(model: Model, usage: Usage): Promise<number | undefined> {
  // This list is large, and every server on it is reached over HTTPS.
  if (!model.baseUrl.startsWith('https:')) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const tokens = {
    input_tokens: usage.prompt_tokens,
    output_tokens: usage.completion_tokens,
    cache_read_tokens: usage.cache_read_tokens,
    cache_write_tokens: usage.cache_write_tokens,
  };
  try {
    return calcPrice(tokens, model.id, { providerApiUrl: model.baseUrl })?.total_price;
  } catch (error) {
    // It refuses counts that do not add up. An unknown price must not fail a reply.
    logSwallowed('price a reply', error);
    return undefined;
  }
}
