import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import type { Config } from '../../config/load.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import { MAX_DIMENSION } from './options.ts';
import { providerEmbedder } from './provider-embedder.ts';
import type { Embedder, WorkspaceRetrievalOptions } from './types.ts';
import { quantize, type Vector } from './vector.ts';

const QUERY_TIMEOUT_MS = 30_000;
const BATCH_TIMEOUT_MS = 180_000;
/** llama.cpp says the first, and OpenAI, Ollama and vLLM the second. */
const TOO_LONG = /too (large|long)|(context|input|sequence) length|(max(imum)?|less than|exceed).{0,40}tokens/i;
const SHORTEST_CUT = 100;

/** Calls an embedder, and lets only well-formed vectors through. */
export class EmbeddingClient {
  /** Vectors that were made under the same one can be compared. */
  readonly identity: string;
  readonly batchSize: number;
  readonly #settings: WorkspaceRetrievalOptions;
  readonly #model: Partial<Embedder>;
  readonly #call: (texts: string[], signal: AbortSignal) => unknown;
  #dimension: number | undefined;

  constructor(config: Config, settings: WorkspaceRetrievalOptions, sessionId: string) {
    const { embedder } = settings;
    let remote: ReturnType<typeof providerEmbedder> | undefined;
    this.#call = (texts, signal) => {
      if (embedder) return embedder.embed(texts, signal);
      // Not before now, so that a mistake in the config leaves search by words working.
      remote ??= providerEmbedder(config, settings, sessionId);
      return remote(texts, signal);
    };
    this.#settings = settings;
    this.#model = embedder ?? settings;
    const { provider, model, revision, dimension } = this.#model;
    this.#dimension = dimension;
    this.identity = digestOf(JSON.stringify([provider, model, revision, settings.documentPrefix]));
    this.batchSize = settings.batchSize ?? 32;
  }

  async query(text: string, signal: AbortSignal): Promise<Vector> {
    const [vector] = await this.#embed([(this.#settings.queryPrefix ?? '') + text], QUERY_TIMEOUT_MS, signal);
    return vector as Vector;
  }

  documents(texts: string[], signal: AbortSignal): Promise<Vector[]> {
    const prefixed = texts.map((text) => (this.#settings.documentPrefix ?? '') + text);
    return this.#embed(prefixed, BATCH_TIMEOUT_MS, signal);
  }

  /** Only the model knows how many tokens a text is, so one that it finds too long is cut until it fits. */
  async #embed(texts: string[], timeoutMs: number, signal: AbortSignal): Promise<Vector[]> {
    const wellFormed = texts.map((text) => text.toWellFormed());
    try {
      const answer = await withTimeout(timeoutMs, (stop) => this.#call(wellFormed, stop), signal);
      return this.#checked(answer, texts.length);
    } catch (error) {
      signal.throwIfAborted();
      const [only = ''] = texts;
      const { message } = A3sError.from(error);
      // A rate limit speaks of tokens too.
      const isTooLong = TOO_LONG.test(message) && !(error instanceof ModelFailure);
      if (isTooLong && texts.length === 1 && only.length > SHORTEST_CUT)
        return this.#embed([only.slice(0, only.length * 0.6)], timeoutMs, signal);
      if (error instanceof A3sError) throw error;
      throw new A3sError('MODEL_FAILED', `The embedder failed: ${message}`, undefined, { cause: error });
    }
  }

  #checked(answer: unknown, count: number): Vector[] {
    const { model, normalization } = this.#model;
    const refusal = (problem: string, next = 'Check that it is an embedding model.') =>
      new A3sError('MODEL_FAILED', `The embedder ${model} gave ${problem}.`, next);
    if (!Array.isArray(answer)) throw refusal('no list of vectors');
    if (answer.length !== count) throw refusal(`${answer.length} vectors where ${count} were due`);
    return answer.map((given) => {
      const values = ArrayBuffer.isView(given) ? Array.from(given as Float32Array) : given;
      if (!Array.isArray(values) || !values.every(Number.isFinite))
        throw refusal('a vector that is not finite numbers');
      const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
      if (length === 0) throw refusal('an empty or all-zero vector');
      this.#dimension ??= values.length;
      const expected = Math.min(this.#dimension, MAX_DIMENSION);
      if (values.length !== expected)
        throw refusal(
          `a vector of ${values.length} dimensions, not ${expected}`,
          'Correct the dimension or the model.',
        );
      if (normalization === 'unit' && Math.abs(length - 1) > 0.02)
        throw refusal('a vector that is not of unit length', 'Set normalization to "none".');
      return quantize(values);
    });
  }
}
