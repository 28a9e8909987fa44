import { randomUUID } from 'node:crypto';
import { canonicalDigest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { anyObject, identifier, listOf, whole, words } from '../../base/validate.ts';
import { copyAsJson } from '../../protocol/json-value.ts';
import { checkExternalEvent, checkPatch } from './checks.ts';
import { Graph, partsOf } from './graph.ts';
import type { ExternalEvent, GraphEvent, GraphPatch, GraphRecord, PatchOutcome } from './types.ts';

const SCHEMA_VERSION = 1;
const MAX_RECORDS = 10_000;
const PAST_TENSE = { add: 'added', update: 'updated', remove: 'removed' } as const;

/** All of a record that does not follow from the records before it and its event. */
type Stamp = Pick<GraphRecord, 'id' | 'timestamp_ms' | 'branch_id' | 'correlation_id'>;

export interface ChainOptions {
  branchId?: string;
  correlationId?: string;
  now?(): number;
}

/** One branch: its hash-chained records, and the graph that they build. A call that throws has changed nothing. */
export class Chain {
  readonly graph = new Graph();
  readonly records: GraphRecord[] = [];
  readonly branchId: string;
  readonly #options: ChainOptions;
  /** The ids of each external stream's events, in order. */
  readonly #streams = new Map<string, string[]>();
  /** While they are replayed, the stamps are theirs. */
  #replaying: GraphRecord[] | undefined;

  constructor(options: ChainOptions = {}) {
    this.#options = options;
    this.branchId = options.branchId ?? randomUUID();
  }

  /** Repeats the calls that made `records`, and refuses them unless each comes out the same. */
  static replay(records: GraphRecord[], options: ChainOptions = {}): Chain {
    listOf(anyObject)(records, 'The records');
    const last = records.at(-1);
    const chain = new Chain({ branchId: last?.branch_id, correlationId: last?.correlation_id, ...options });
    chain.#assertRoom(records.length);
    chain.#replaying = records;
    while (chain.records.length < records.length) {
      const at = chain.records.length;
      try {
        chain.#repeat(records[at]?.event as GraphEvent, records[at + 1]?.event);
        if (chain.records.length === at) throw new Error('It records nothing new.');
      } catch (error) {
        const message = `Record ${chain.records.length} of the graph is not valid. ${A3sError.from(error).message}`;
        throw new A3sError('INVALID_ARGUMENT', message, 'Restore the records as they were exported.');
      }
    }
    chain.#replaying = undefined;
    return chain;
  }

  proposePatch(given: GraphPatch): PatchOutcome {
    const patch = readPatch(given);
    const reason = this.#refusalOf(patch);
    this.#assertRoom(2 + (reason ? 0 : patch.operations.length));
    this.#recordPatch(patch, reason);
    return { applied: !reason, version: this.graph.version, reason };
  }

  /** Gives false for an event that was projected before. If the patch is refused, the event is not recorded either. */
  projectExternal(givenEvent: ExternalEvent, givenPatch: GraphPatch): boolean {
    checkExternalEvent(givenEvent, 'event');
    const external = copyAsJson(givenEvent, 'The event');
    const patch = readPatch(givenPatch);
    const { source, stream_id, sequence, event_id } = external;
    const stream = JSON.stringify([source, stream_id]);
    const ids = this.#streams.get(stream) ?? [];
    const conflict = (problem: string, next: string) =>
      new A3sError('VERSION_CONFLICT', `Event ${sequence} of the stream ${stream} ${problem}`, next);
    if (ids[sequence - 1] === event_id) return false;
    if (sequence <= ids.length) throw conflict('was projected with another id.', 'Check the stream for a rewrite.');
    if (sequence > ids.length + 1) throw conflict('leaves a gap.', `Project event ${ids.length + 1} first.`);
    const reason = this.#refusalOf(patch);
    if (reason) throw conflict(`was not projected. ${reason}`, 'Project it again with a patch that applies.');
    this.#assertRoom(3 + patch.operations.length);
    ids.push(event_id);
    this.#streams.set(stream, ids);
    this.#recordPatch(patch, undefined, this.#append({ type: 'external_event_observed', external }));
    return true;
  }

  emitCustom(name: string, payload: unknown): string {
    identifier(name, "The event's name");
    return this.#append({ type: 'custom', name, payload: copyAsJson(payload, 'The payload') });
  }

  runGoal(goal: string): string {
    words(goal, 'The goal');
    return this.#append({ type: 'goal_created', goal: copyAsJson(goal, 'The goal') });
  }

  /** A new branch with the records before `sequence`. */
  forkAt(sequence: number, branchId: string = randomUUID()): Chain {
    const { records } = this;
    whole(sequence, 'The sequence');
    const refuse = (problem: string, most: number) =>
      new A3sError('INVALID_ARGUMENT', `Sequence ${sequence} is ${problem}.`, `Fork at ${most} or earlier.`);
    if (sequence > records.length) throw refuse('past the last record', records.length);
    if (records[sequence]?.causation_id)
      throw refuse(
        'inside a patch',
        records.findLastIndex((each, n) => n < sequence && !each.causation_id),
      );
    const fork = Chain.replay(records.slice(0, sequence), { ...this.#options, branchId });
    fork.#append({ type: 'branch_forked', parent_branch_id: this.branchId });
    return fork;
  }

  #repeat(event: GraphEvent, next: GraphEvent | undefined): void {
    if (event.type === 'patch_proposed') this.proposePatch(event.patch);
    else if (event.type === 'custom') this.emitCustom(event.name, event.payload);
    else if (event.type === 'goal_created') this.runGoal(event.goal);
    else if (event.type === 'branch_forked') this.#append(event);
    else if (event.type === 'external_event_observed' && next?.type === 'patch_proposed')
      this.projectExternal(event.external, next.patch);
  }

  /** Tries the patch, and takes it back. */
  #refusalOf({ expected_graph_version: expected, operations }: GraphPatch): string | undefined {
    const { graph } = this;
    if (expected !== graph.version) return `The graph is at version ${graph.version}, not ${expected}.`;
    const undos: (() => void)[] = [];
    let refusal: string | undefined;
    for (const operation of operations) {
      refusal = graph.refusalOf(operation);
      if (refusal) break;
      undos.push(graph.apply(operation));
    }
    for (const undo of undos.reverse()) undo();
    return refusal;
  }

  #recordPatch(patch: GraphPatch, refusal: string | undefined, cause?: string): void {
    const proposal = this.#append({ type: 'patch_proposed', patch }, cause);
    for (const operation of refusal ? [] : patch.operations) {
      const [verb, kind] = partsOf(operation);
      this.graph.apply(operation);
      this.#append({ type: `${kind}_${PAST_TENSE[verb]}`, id: operation.id }, proposal);
    }
    // The wording of a reason may change between releases, and old records must still replay.
    const { reason = refusal } = (this.#replaying?.[this.records.length]?.event ?? {}) as { reason?: string };
    this.#append(refusal ? { type: 'patch_rejected', reason: String(reason) } : { type: 'patch_applied' }, proposal);
  }

  #assertRoom(count: number): void {
    if (this.records.length + count <= MAX_RECORDS) return;
    const next = 'Start a new graph, and add to it what this one holds now.';
    throw new A3sError('LIMIT_REACHED', `A graph has at most ${MAX_RECORDS} records.`, next);
  }

  /** Gives the record's id. */
  #append(event: GraphEvent, causation_id?: string): string {
    this.#assertRoom(1);
    const sequence = this.records.length;
    const previous = this.records.at(-1);
    const stored = this.#replaying?.[sequence];
    if (this.#replaying && !stored) throw new Error('The records end inside a patch.');
    if (stored && stored.schema_version !== SCHEMA_VERSION) throw new Error('Its schema_version is unknown.');
    const { id, timestamp_ms, branch_id, correlation_id } = stored ?? this.#stamp();
    const body = {
      ...{ schema_version: SCHEMA_VERSION, id, sequence, timestamp_ms, branch_id, causation_id, correlation_id },
      state_version_before: previous?.state_version_after ?? 0,
      state_version_after: this.graph.version,
      state_hash_after: this.graph.hash,
      previous_record_hash: previous?.record_hash,
      event,
    };
    const record = { ...body, record_hash: canonicalDigest(body) };
    if (stored && canonicalDigest(stored) !== canonicalDigest(record))
      throw new Error('It does not follow from the records before it, or its hash is wrong.');
    this.records.push(record);
    return id;
  }

  #stamp(): Stamp {
    const { now = Date.now, correlationId } = this.#options;
    return { id: randomUUID(), timestamp_ms: now(), branch_id: this.branchId, correlation_id: correlationId };
  }
}

function readPatch(patch: GraphPatch): GraphPatch {
  const copy = copyAsJson(patch, 'The patch');
  checkPatch(copy, 'patch');
  return copy;
}
