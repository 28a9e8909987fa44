import { unlessAborted } from '../base/async/deferred.ts';
import { systemCode } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { logSwallowed } from '../base/logger.ts';
import { factsOf } from './models/facts.ts';
import { localKind } from './models/providers.ts';
import type { Model } from './models/resolve.ts';

const ASSUMED_WINDOW = 128_000;
const BRIEF_WAIT_MS = 1500;
/** Up to this, only the tools that coding needs are offered. */
export const SMALL_WINDOW = 16_384;

export interface ServedWindow {
  tokens?: number;
  /** Ollama keeps to it only while each request names it, which its own API alone allows. */
  isPerRequest?: boolean;
  /** What the user can do if it is small. */
  advice?: string;
}

/** A model's window: as configured or learned from an overflow, else the server's figure, else the table's. */
export class ContextWindow {
  served: ServedWindow = {};
  readonly #model: Model;
  readonly #env: Environment;
  #limit: number | undefined;
  #asking: Promise<void> | undefined;
  #hasAsked: boolean;

  constructor(model: Model, env: Environment) {
    this.#model = model;
    this.#env = env;
    this.#limit = model.limit?.context;
    const isKnown = this.#limit ? localKind(model) !== 'ollama' : factsOf(model).isListed;
    this.#hasAsked = isKnown || Boolean(model.custom || model.isCloud || model.assertCallable);
  }

  get tokens(): number {
    const tokens = Math.min(this.#limit ?? Infinity, this.served.tokens ?? Infinity);
    return tokens < Infinity ? tokens : (factsOf(this.#model).context ?? ASSUMED_WINDOW);
  }

  set tokens(tokens: number) {
    this.#limit = tokens;
  }

  get isGuess(): boolean {
    return !this.#limit && !this.served.tokens && !factsOf(this.#model).isListed;
  }

  /** Waits only briefly, since a local server may first have to load the model. */
  async lookUp(): Promise<void> {
    if (!this.#hasAsked) await unlessAborted(AbortSignal.timeout(BRIEF_WAIT_MS), this.#ask()).catch(() => {});
  }

  /** A local server may cut a long prompt without a word, so it is asked first. Others are asked meanwhile. */
  async beforeRequest(signal: AbortSignal): Promise<void> {
    if (this.#hasAsked || !(await this.#hasKey(signal))) return;
    const asking = this.#ask();
    if (this.#model.baseUrl.startsWith('http:') || localKind(this.#model)) await unlessAborted(signal, asking);
  }

  /** A key command is run under the run's signal, which the probe lacks. If it fails, the request says why. */
  async #hasKey(signal: AbortSignal): Promise<boolean> {
    const { apiKeyCommand, login, baseUrl } = this.#model;
    if (!apiKeyCommand || !login) return true;
    const headers = await unlessAborted(
      signal,
      login.headers({ url: new URL(baseUrl), signal }, false).catch(() => {}),
    );
    return headers !== undefined;
  }

  #ask(): Promise<void> {
    this.#asking ??= (async () => {
      try {
        this.served = await (await import('./served-window.ts')).askForWindow(this.#model, this.#env);
        this.#hasAsked = true;
      } catch (error) {
        logSwallowed('ask the server for its window', error);
        // It may yet be started.
        this.#hasAsked = systemCode(error) !== 'ECONNREFUSED';
      }
      this.#asking = undefined;
    })();
    return this.#asking;
  }
}
