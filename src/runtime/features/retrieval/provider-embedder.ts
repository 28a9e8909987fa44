import { text as readAll } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, retry } from '../../base/async/retry.ts';
import { A3sError } from '../../base/errors.ts';
import { tryParseObject } from '../../base/json.ts';
import { isLoopback } from '../../base/net/loopback.ts';
import { objectOf } from '../../base/validate.ts';
import type { Config } from '../../config/load.ts';
import { endpoint } from '../../providers/adapters/adapter.ts';
import { connectionFailure, explained, SHORT_WAIT_MS } from '../../providers/advice.ts';
import { resolveModel } from '../../providers/models/resolve.ts';
import { ModelFailure, serverFailure } from '../../providers/reply/failure.ts';
import { proxyEnvFor, sendAs } from '../../providers/request.ts';
import type { WorkspaceRetrievalOptions } from './types.ts';

const MAX_RETRIES = 4;
const BUSY = [429, 502, 503, 504];

/** A configured model, called through OpenAI's `POST /embeddings`, which local servers speak too. */
export function providerEmbedder(config: Config, settings: WorkspaceRetrievalOptions, sessionId: string) {
  if (!settings.model) {
    const next = 'Set model = "provider/model" in workspace_retrieval, or give the option an embedder.';
    throw new A3sError('CONFIG_INVALID', 'Semantic search has no embedding model.', next);
  }
  const model = { ...resolveModel(config, settings.model), api: 'chat' as const };
  const url = endpoint(model.baseUrl, 'embeddings');
  const isLocal = isLoopback(url);
  if (!isLocal && !settings.allowSourceEgress) {
    const next = 'Set allow_source_egress = true in workspace_retrieval, or choose a model on this machine.';
    throw new A3sError('CONFIG_INVALID', `Semantic search would send your source code to ${url.host}.`, next);
  }
  const proxyEnv = isLocal ? undefined : proxyEnvFor(model, config.env);

  async function post(input: string[], signal: AbortSignal): Promise<unknown> {
    const body = JSON.stringify({ model: model.id, input });
    const response = await sendAs(model, url, sessionId, { body, proxyEnv, signal });
    const answer = await readAll(response);
    if (response.statusCode !== 200) throw serverFailure(response.statusCode, answer, response.headers);
    const data = tryParseObject(answer)?.data;
    if (!Array.isArray(data)) return undefined;
    const byIndex = data.map(objectOf).sort((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0));
    return byIndex.map(({ embedding }) => embedding);
  }

  function delayAfter(error: unknown, retries: number): number {
    if (error instanceof A3sError && !(error instanceof ModelFailure)) throw error;
    const failure = error instanceof ModelFailure ? error : connectionFailure(model, error as Error);
    const delay = failure.retryAfterMs ?? backoff(retries, 500, 20_000);
    const isBusy = failure.kind === 'transient' && BUSY.includes(failure.status ?? 0);
    if (isBusy && retries < MAX_RETRIES && delay <= SHORT_WAIT_MS) return delay;
    const next = 'Check that workspace_retrieval names an embedding model, and that its server offers /embeddings.';
    if (failure.status && !isBusy && !/auth|quota/.test(failure.kind))
      throw new A3sError('MODEL_FAILED', `${model.ref}: ${failure.message}`, next);
    throw explained(model, failure, 0);
  }

  return (texts: string[], signal: AbortSignal) =>
    retry(
      () => post(texts, signal),
      delayAfter,
      (ms) => sleep(ms, undefined, { signal }),
    );
}
