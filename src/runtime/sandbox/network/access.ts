import { resolve } from 'node:path';
import type { Environment } from '../../base/home.ts';
import { logSwallowed } from '../../base/logger.ts';
import type { Endpoint } from '../../base/net/hosts.ts';
import type { ShellPart } from '../../base/shell-syntax/parse.ts';
import type { Needs, NetworkPolicy, PolicyContext } from '../../permissions/policy/context.ts';
import type { FilePolicy } from '../../permissions/policy/file-policy.ts';
import type { ConfirmationRequest } from '../../protocol/events.ts';
import type { Mode } from '../../protocol/modes.ts';
import type { Bridge } from './bridge.ts';
import { isOffline } from './offline.ts';
import type { Service } from './services.ts';

export interface HostQuestion {
  host: string;
  reason: string;
  grants?: string[];
}

type Session = Pick<PolicyContext, 'root' | 'config' | 'grants'> & { mode: Mode };

/** Whoever answers a question about a host. */
interface Approver {
  isPresent(): boolean;
  confirm(
    request: Omit<ConfirmationRequest, 'tool_id'>,
    signal: AbortSignal,
    isCovered: () => Promise<boolean>,
  ): Promise<string | undefined>;
}

/** What a session lets its commands reach, and its way to ask for more. */
export class NetworkAccess implements NetworkPolicy {
  /** By their grants, the hosts for want of which a command failed unasked. The next question offers them. */
  readonly missed = new Map<string, Endpoint>();
  readonly declined = new Set<string>();
  /** The ports on which the sandbox's own servers listen. */
  sandboxPorts: () => number[] = () => [];
  /** The way into each sandbox that has a localhost of its own, oldest first. */
  readonly bridges = new Set<Bridge>();
  /** The variables that commands get, which take in those of the user's start-up files. */
  env: Environment = {};
  readonly #state: Session;
  readonly #files: FilePolicy;
  readonly #approver: Approver;
  #openQuestions = 0;
  #askedAt = 0;
  #waited = 0;

  constructor(state: Session, files: FilePolicy, approver: Approver) {
    this.#state = state;
    this.#files = files;
    this.#approver = approver;
  }

  allowedHosts(): string[] {
    const { config, grants } = this.#state;
    return [...(config.settings.sandbox?.allowHosts ?? []), ...grants.of('host')];
  }

  /** The variables that a service needs and that are still masked for commands. */
  unrevealed({ file, secrets }: Service): string[] {
    const path = resolve(this.#state.root, file);
    return secrets.filter((name) => this.#files.masks(path) && !this.#files.secrets.isGranted(path, name));
  }

  async needsOf(command: string, parts: ShellPart[], cwd: string): Promise<Needs | undefined> {
    return isOffline(command) ? undefined : (await import('./needs.ts')).networkNeedsOf(parts, cwd, this.#state, this);
  }

  decline(grants: string[] = []): void {
    for (const grant of grants) this.declined.add(grant);
  }

  canAsk(): boolean {
    const { mode } = this.#state;
    return this.#approver.isPresent() && (mode === 'default' || mode === 'accept');
  }

  /** Gives what to tell the model if the connection may not be made, and `undefined` if it may. */
  async ask({ host, reason, grants }: HostQuestion, signal: AbortSignal, isCovered: () => boolean) {
    const request = { tool_name: 'network', args: { host }, reason, grants, crosses_boundary: true };
    if (this.#openQuestions++ === 0) this.#askedAt = performance.now();
    try {
      return await this.#approver.confirm(request, signal, async () => isCovered());
    } catch (error) {
      logSwallowed('ask about a host', error);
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
