import { resolve } from 'node:path';
import type { SessionState } from '../../agent/state.ts';
import type { Environment } from '../../base/home.ts';
import type { Endpoint } from '../../base/net/hosts.ts';
import type { Service } from './services.ts';

export interface HostQuestion {
  host: string;
  reason: string;
  grants?: string[];
}

type Host = Pick<SessionState, 'config' | 'grants' | 'interactions' | 'log' | 'mode' | 'options' | 'root'>;

/** What a session lets its commands reach, and its way to ask for more. */
export class NetworkAccess {
  /** By their grants, the hosts for want of which a command failed unasked. The next question offers them. */
  readonly missed = new Map<string, Endpoint>();
  /** Grants that the user turned down. They are offered again only after a command has failed for want of them. */
  readonly declined = new Set<string>();
  /** The ports on which the sandbox's own servers listen. */
  sandboxPorts: () => number[] = () => [];
  /** The variables that commands get, which take in those of the user's start-up files. */
  env: Environment = {};
  readonly #state: Host;
  readonly #isMasked: (path: string, entry: string) => boolean;
  #openQuestions = 0;
  #askedAt = 0;
  #waited = 0;

  constructor(state: Host, isMasked: (path: string, entry: string) => boolean) {
    this.#isMasked = isMasked;
    this.#state = state;
  }

  allowedHosts(): string[] {
    const { config, grants } = this.#state;
    return [...(config.settings.sandbox?.allowHosts ?? []), ...grants.of('host')];
  }

  /** The variables that a service needs and that are still masked for commands. */
  unrevealed({ file, secrets }: Service): string[] {
    return secrets.filter((name) => this.#isMasked(resolve(this.#state.root, file), name));
  }

  decline(grants: string[] = []): void {
    for (const grant of grants) this.declined.add(grant);
  }

  canAsk(): boolean {
    const { mode, options } = this.#state;
    const { enabled = false, questions = true } = options.confirmationPolicy ?? {};
    return enabled && questions && !options.confined && (mode === 'default' || mode === 'accept');
  }

  /** Gives what to tell the model if the connection may not be made, and `undefined` if it may. */
  async ask({ host, reason, grants }: HostQuestion, signal: AbortSignal, isCovered: () => boolean) {
    const { interactions, log } = this.#state;
    const tool_id = `network-${log.env.newId()}`;
    const request = { tool_id, tool_name: 'network', args: { host }, reason, grants, crosses_boundary: true };
    if (this.#openQuestions++ === 0) this.#askedAt = performance.now();
    try {
      return await interactions.confirm(request, signal, async () => isCovered());
    } catch {
      return 'The command ended before the user answered.';
    } finally {
      if (--this.#openQuestions === 0) this.#waited += performance.now() - this.#askedAt;
    }
  }

  /** A command's timeout, which stands still while the user is asked. Gives the function that cancels it. */
  setTimeout(onTimeout: () => void, ms: number): () => void {
    const deadline = this.#clock + ms;
    const check = () => {
      const left = deadline - this.#clock;
      if (left < 1) onTimeout();
      else timer = setTimeout(check, this.#openQuestions > 0 ? Math.max(left, 100) : left);
    };
    let timer = setTimeout(check, ms);
    return () => clearTimeout(timer);
  }

  get #clock(): number {
    return (this.#openQuestions > 0 ? this.#askedAt : performance.now()) - this.#waited;
  }
}
