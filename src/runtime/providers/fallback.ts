import { A3sError } from '../base/errors.ts';
import type { Config } from '../config/load.ts';
import type { AssistantMessage, ModelRequest } from '../protocol/messages.ts';
import { type CallOptions, ModelClient } from './client.ts';
import { type Model, resolveModel } from './models/resolve.ts';
import { ModelFailure } from './reply/failure.ts';

/** While another model may answer, little time goes on one that does not. */
const IMPATIENT_RETRIES = 2;
const MIN_ROOM = 1024;

export interface ChainOptions extends CallOptions {
  /** What the last model streamed is void. */
  onFallback?(model: Model, reason: string): void;
}

/** The chosen model and its `fallback_models`. It stands for whichever of them was called last. */
export class FallbackClient {
  readonly #config: Config;
  readonly #maxWindow: number | undefined;
  #chosen: ModelClient;
  #fallbacks: ModelClient[] | undefined;
  #current: ModelClient;

  constructor(model: Model, config: Config, maxWindow?: number) {
    this.#config = config;
    this.#maxWindow = maxWindow;
    this.#chosen = this.#clientFor(model);
    this.#current = this.#chosen;
  }

  get chosen(): Model {
    return this.#chosen.model;
  }

  get model(): Model {
    return this.#current.model;
  }

  get window(): number {
    return this.#current.window;
  }

  set window(tokens: number) {
    this.#current.window = tokens;
  }

  get windowSource(): ModelClient['windowSource'] {
    return this.#current.windowSource;
  }

  lookUpWindow(signal?: AbortSignal): Promise<void> {
    return this.#current.lookUpWindow(signal);
  }

  warmUp(): Promise<void> {
    return this.#current.warmUp();
  }

  /** One that falls back by itself. On this one's model, it starts with all that has been learned of the server. */
  forSubagent(model: Model): FallbackClient {
    const client = new FallbackClient(model, this.#config);
    if (model === this.model) client.#chosen = client.#current = this.#current;
    return client;
  }

  /** Goes back to the chosen model. True if it had been left. */
  restore(): boolean {
    const hadLeft = this.#current !== this.#chosen;
    this.#current = this.#chosen;
    return hadLeft;
  }

  async call(request: ModelRequest, options: ChainOptions): Promise<AssistantMessage> {
    const first = this.#current;
    if (!this.#config.settings.fallbackModels?.some((ref) => ref !== this.chosen.ref))
      return first.call(request, options);

    const failures = new Map<ModelClient, ModelFailure>();
    const ask = async (client: ModelClient, limits?: Partial<CallOptions>) => {
      if (client !== this.#current) {
        options.onFallback?.(client.model, [...failures.values()].at(-1)?.message ?? '');
        this.#current = client;
        await client.lookUpWindow();
      }
      const room = client === first ? request.room : Math.max(MIN_ROOM, request.room + client.window - first.window);
      return client.call({ ...request, room }, { ...options, ...limits });
    };
    const impatient = { maxRetries: Math.min(options.maxRetries, IMPATIENT_RETRIES), maxWaitMs: undefined };

    for (let client: ModelClient | undefined = first; client; ) {
      try {
        return await ask(client, impatient);
      } catch (error) {
        if (!this.#isUnavailable(client, error)) throw error;
        failures.set(client, error);
      }
      client = [this.#chosen, ...this.#resolved(options)].find((each) => !failures.has(each));
    }

    // None answers now, so the one that should be back first is waited for.
    const [soonest] = [...failures]
      .filter(([, { kind }]) => kind === 'transient')
      .sort(([, a], [, b]) => (a.retryAfterMs ?? 0) - (b.retryAfterMs ?? 0));
    if (soonest && options.maxRetries > 0) return ask(soonest[0]);
    const { kind, suggestion } = failures.get(this.#chosen) as ModelFailure;
    throw new ModelFailure(kind, [...failures.values()].map(({ message }) => message).join('\n'), suggestion);
  }

  /** A wrong key or name of the chosen model is for the user to correct, and no fallback may hide it. */
  #isUnavailable(client: ModelClient, error: unknown): error is ModelFailure {
    const kinds = ['transient', 'quota', ...(client === this.#chosen ? [] : ['auth', 'rejected'])];
    return error instanceof ModelFailure && kinds.includes(error.kind);
  }

  #resolved({ warn }: ChainOptions): ModelClient[] {
    const refs = new Set(this.#config.settings.fallbackModels);
    refs.delete(this.chosen.ref);
    this.#fallbacks ??= [...refs].flatMap((ref) => {
      try {
        return this.#clientFor(resolveModel(this.#config, ref));
      } catch (error) {
        warn?.(`The fallback model ${ref} is skipped. ${A3sError.from(error).message}`);
        return [];
      }
    });
    return this.#fallbacks;
  }

  #clientFor(model: Model): ModelClient {
    const client = new ModelClient(model, this.#config.env);
    if (this.#maxWindow) client.window = Math.min(this.#maxWindow, model.limit?.context ?? Infinity);
    return client;
  }
}
