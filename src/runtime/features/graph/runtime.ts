import { identifier, is, optional } from '../../base/validate.ts';
import { Chain } from './chain.ts';
import { parseArgument } from './checks.ts';

/** A state graph in memory, which needs no session. It takes and gives JSON text. */
export class StateGraphRuntime {
  #chain: Chain;

  constructor(correlationId?: string | null) {
    optional(identifier)(correlationId, 'The correlation id');
    this.#chain = new Chain({ correlationId: correlationId ?? undefined });
  }

  /** Takes what `eventsJson` gave, and refuses it if a record was changed, moved or left out. */
  static restore(eventsJson: string): StateGraphRuntime {
    return StateGraphRuntime.#on(Chain.replay(parseArgument(eventsJson, 'The list of records')));
  }

  static #on(chain: Chain): StateGraphRuntime {
    const runtime = new StateGraphRuntime();
    runtime.#chain = chain;
    return runtime;
  }

  get branchId(): string {
    return this.#chain.branchId;
  }

  get version(): number {
    return this.#chain.graph.version;
  }

  /** Applies a patch whole, or gives false. The last record then has the reason. */
  proposePatch(patchJson: string): boolean {
    return this.#chain.proposePatch(parseArgument(patchJson, 'The patch')).applied;
  }

  /** Records an event of the program's own. Gives the record's id. */
  emitCustom(name: string, payloadJson = 'null'): string {
    return this.#chain.emitCustom(name, parseArgument(payloadJson, 'The payload'));
  }

  /** Records the goal that the next changes serve. It calls no model. Gives the record's id. */
  runGoal(goal: string): string {
    return this.#chain.runGoal(goal);
  }

  /** Applies a patch for an event of another system, once. Gives false for a repeat. */
  projectExternal(eventJson: string, patchJson: string): boolean {
    return this.#chain.projectExternal(parseArgument(eventJson, 'The event'), parseArgument(patchJson, 'The patch'));
  }

  graphJson(): string {
    return JSON.stringify(this.#chain.graph.snapshot());
  }

  eventsJson(): string {
    return JSON.stringify(this.#chain.records);
  }

  forkAt(sequenceExclusive: number): StateGraphRuntime {
    return StateGraphRuntime.#on(this.#chain.forkAt(sequenceExclusive));
  }

  /** What leads from this graph to `other`. */
  diffJson(other: StateGraphRuntime): string {
    is('a StateGraphRuntime', (value) => value instanceof StateGraphRuntime)(other, 'The other graph');
    return JSON.stringify(this.#chain.graph.diff(other.#chain.graph));
  }
}
