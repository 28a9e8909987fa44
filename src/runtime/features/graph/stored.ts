import { SideLog, type SideLogOwner } from '../../agent/log/side-log.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { spelled } from '../../base/validate.ts';
import type { Secrets } from '../../config/secrets.ts';
import { copyAsJson } from '../../protocol/json-value.ts';
import type { StoreEntry } from '../../protocol/session-store.ts';
import { Chain } from './chain.ts';
import { parseArgument } from './checks.ts';
import type { ExternalEvent, GraphDiff, GraphPatch, GraphRecord, PatchOutcome, StateGraph } from './types.ts';

const MAIN = 'main';
// In lower case, as a file store may be on a disk that ignores case.
const checkBranch = spelled('1 to 64 lower-case letters, digits, _ or -', /^[a-z\d_-]{1,64}$/);

/** The branches of a session's state graph. */
export class StoredGraphs {
  readonly #owner: SideLogOwner & { secrets: Secrets };
  readonly #branches = new Map<string, StoredGraph>();

  constructor(owner: SideLogOwner & { secrets: Secrets }) {
    this.#owner = owner;
  }

  readonly branch = (id = MAIN): StoredGraph => {
    checkBranch(id, 'The branch');
    const branch = this.#branches.get(id) ?? new StoredGraph(this.#owner, id, this.branch);
    this.#branches.set(id, branch);
    return branch;
  };
}

/** A branch in the session's store. A call resolves once its change is saved. */
export class StoredGraph {
  readonly branchId: string;
  readonly #log: SideLog<{ chain: Chain }>;
  readonly #secrets: Secrets;
  readonly #replay: (records: GraphRecord[]) => Chain;
  readonly #branch: (id: string) => StoredGraph;

  /** Made by `Session.stateGraph`. */
  constructor(owner: SideLogOwner & { secrets: Secrets }, branchId: string, branch: (id: string) => StoredGraph) {
    this.branchId = branchId;
    this.#secrets = owner.secrets;
    this.#branch = branch;
    this.#replay = (records) => Chain.replay(records, { branchId, now: () => owner.log.env.now() });
    this.#log = new SideLog(owner, `graphs/${branchId}`, (entries) => ({ chain: this.#load(entries) }));
  }

  graph(): Promise<StateGraph> {
    return this.#use((chain) => chain.graph.snapshot());
  }

  /** Every record, as JSON text, so that no language's numbers change a hash. */
  eventsJson(): Promise<string> {
    return this.#use((chain) => JSON.stringify(chain.records));
  }

  async proposePatch(patch: GraphPatch): Promise<PatchOutcome> {
    const clean = this.#clean(patch, 'The patch');
    return this.#use((chain) => chain.proposePatch(clean));
  }

  /** Gives false for an event that was projected before. */
  async projectExternal(event: ExternalEvent, patch: GraphPatch): Promise<boolean> {
    const clean = [this.#clean(event, 'The event'), this.#clean(patch, 'The patch')] as const;
    return this.#use((chain) => chain.projectExternal(...clean));
  }

  /** Gives the record's id. */
  async emitCustom(name: string, payload?: unknown): Promise<string> {
    const clean = this.#clean(payload, 'The payload');
    return this.#use((chain) => chain.emitCustom(name, clean));
  }

  /** Records the goal that the next changes serve. It calls no model. Gives the record's id. */
  async runGoal(goal: string): Promise<string> {
    const clean = this.#clean(goal, 'The goal');
    return this.#use((chain) => chain.runGoal(clean));
  }

  /** Makes a new branch from the records before `sequenceExclusive`, or from all. */
  async fork(branchId: string, sequenceExclusive?: Integer): Promise<StoredGraph> {
    const fork = this.#branch(branchId);
    await fork.#fill(await this.#use((chain) => chain.forkAt(sequenceExclusive ?? chain.records.length, branchId)));
    return fork;
  }

  /** Fills an empty branch from what `eventsJson` gave. */
  async restore(eventsJson: string): Promise<void> {
    const chain = this.#replay(parseArgument(eventsJson, 'The list of records'));
    // Redacting a record would break its hash.
    if (JSON.stringify(this.#secrets.redactAll(chain.records)) !== JSON.stringify(chain.records))
      throw new A3sError(
        'INVALID_ARGUMENT',
        'The records hold a key, which a session never stores.',
        'Propose their patches to the branch instead, which redacts it.',
      );
    await this.#fill(chain);
  }

  /** What leads from this branch to another. */
  async diff(branchId: string): Promise<GraphDiff> {
    const other = await this.#branch(branchId).#use((chain) => chain);
    if (other.records.length === 0 && branchId !== MAIN)
      throw new A3sError('INVALID_ARGUMENT', `There is no branch ${branchId}.`, 'Check its name, or fork it first.');
    return this.#use((chain) => chain.graph.diff(other.graph));
  }

  #clean<T>(value: T, name: string): T {
    return this.#secrets.redactAll(copyAsJson(value, name));
  }

  #use<T>(work: (chain: Chain) => T): Promise<T> {
    return this.#log.use(({ chain }, save) => {
      const known = chain.records.length;
      const result = work(chain);
      if (chain.records.length > known) save(entryOf(chain.records.slice(known)));
      return result;
    });
  }

  #fill(chain: Chain): Promise<void> {
    return this.#log.use((view, save) => {
      if (view.chain.records.length > 0)
        throw new A3sError('VERSION_CONFLICT', `The branch ${this.branchId} exists already.`, 'Choose another name.');
      view.chain = chain;
      if (chain.records.length > 0) save(entryOf([...chain.records]));
    });
  }

  #load(entries: StoreEntry[]): Chain {
    try {
      return this.#replay(entries.flatMap(({ records }) => records as GraphRecord[]));
    } catch (error) {
      const message = `The stored branch ${this.branchId} is damaged. ${A3sError.from(error).message}`;
      throw new A3sError('SESSION_CORRUPT', message, 'Restore an export of it into another branch.');
    }
  }
}

/** One entry, so that a crash cannot store half of a patch. */
const entryOf = (records: GraphRecord[]): StoreEntry => ({ type: 'graph', uuid: records.at(-1)?.record_hash, records });
