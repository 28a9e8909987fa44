import { canonicalDigest } from '../../base/digest.ts';
import type { GraphDiff, GraphObject, GraphOperation, GraphRelation, StateGraph } from './types.ts';

type Kind = 'object' | 'relation';
type Item = GraphObject & Partial<GraphRelation>;
/** `hash` is of the item and its kind. */
type Slot = { item: Item; hash: bigint };

export const partsOf = ({ op }: GraphOperation) => op.split('_') as ['add' | 'update' | 'remove', Kind];

/** Objects and the relations between them. An operation costs the same however large the graph is. */
export class Graph {
  version = 0;
  readonly #slots = { object: new Map<string, Slot>(), relation: new Map<string, Slot>() };
  /** How many ends of relations each object has. */
  readonly #degree = new Map<string, number>();
  /** Of the items' hashes, so that a change need not hash the rest again. */
  #sum = 0n;

  get hash(): string {
    return canonicalDigest([this.version, this.#sum.toString(16)]);
  }

  /** Why the operation cannot be applied, if it cannot. */
  refusalOf(operation: GraphOperation): string | undefined {
    const [verb, kind] = partsOf(operation);
    const name = `The ${kind} ${JSON.stringify(operation.id)}`;
    const current = this.#slots[kind].get(operation.id)?.item;
    if ('expected_version' in operation) {
      if (!current) return `${name} does not exist.`;
      if (current.version !== operation.expected_version)
        return `${name} is at version ${current.version}, not ${operation.expected_version}.`;
      const isRelated = verb === 'remove' && kind === 'object' && this.#degree.get(operation.id);
      return isRelated ? `${name} still has relations.` : undefined;
    }
    if (current) return `${name} exists already.`;
    const missing = endsOf(operation as Partial<Item>).find((id) => !this.#slots.object.has(id));
    return missing && `${name} needs the object ${JSON.stringify(missing)}, which does not exist.`;
  }

  /** Applies an operation that has no refusal. Gives the function that takes it back. */
  apply(operation: GraphOperation): () => void {
    const [verb, kind] = partsOf(operation);
    const before = this.#slots[kind].get(operation.id);
    const { id, type, source, target, data = null, version = 0 } = { ...before?.item, ...operation } as Item;
    const item = { id, type, ...(source && { source, target }), data, version: version + 1 };
    const hash = BigInt(canonicalDigest([kind, item]).replace('sha256:', '0x'));
    this.#put(kind, operation.id, verb === 'remove' ? undefined : { item, hash });
    this.version++;
    return () => {
      this.#put(kind, operation.id, before);
      this.version--;
    };
  }

  snapshot(): StateGraph {
    const byId = (kind: Kind) => Object.fromEntries(this.#sorted(kind).map(({ item }) => [item.id, item]));
    return structuredClone({
      version: this.version,
      objects: byId('object'),
      relations: byId('relation'),
    } as StateGraph);
  }

  diff(other: Graph): GraphDiff {
    const diff: Record<string, Item[]> = {};
    for (const kind of ['object', 'relation'] as const) {
      const [mine, theirs] = [this.#slots[kind], other.#slots[kind]];
      const pick = (from: Graph, test: (id: string) => boolean) =>
        from.#sorted(kind).flatMap(({ item }) => (test(item.id) ? item : []));
      diff[`${kind}s_added`] = pick(other, (id) => !mine.has(id));
      diff[`${kind}s_removed`] = pick(this, (id) => !theirs.has(id));
      diff[`${kind}s_changed`] = pick(other, (id) => mine.has(id) && mine.get(id)?.hash !== theirs.get(id)?.hash);
    }
    return structuredClone(diff) as unknown as GraphDiff;
  }

  #sorted(kind: Kind): Slot[] {
    return [...this.#slots[kind].values()].sort((a, b) => (a.item.id < b.item.id ? -1 : 1));
  }

  #put(kind: Kind, id: string, slot: Slot | undefined): void {
    const slots = this.#slots[kind];
    this.#count(slots.get(id), -1);
    this.#count(slot, 1);
    if (slot) slots.set(id, slot);
    else slots.delete(id);
  }

  #count(slot: Slot | undefined, change: 1 | -1): void {
    if (!slot) return;
    this.#sum += BigInt(change) * slot.hash;
    for (const id of endsOf(slot.item)) this.#degree.set(id, (this.#degree.get(id) ?? 0) + change);
  }
}

const endsOf = ({ source, target }: Partial<Item>): string[] => (source && target ? [source, target] : []);
