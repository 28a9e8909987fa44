import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { EdgeVec, EdgeVecConfig, initSync, JsIndexType, MetricType, VectorType } from 'edgevec';
import type { Vector } from './vector.ts';

const SAMPLE = 1000;

/** Finds likely neighbours among many vectors: by the Hamming distance of one bit a dimension, in EdgeVec's flat index. */
export class Shortlist<Item> {
  readonly #index: EdgeVec;
  readonly #items: Item[] = [];
  /** A bit says on which side of the mean a component lies. Some models' components nearly all share their signs. */
  readonly #mean: Float32Array;

  constructor(vectors: Vector[]) {
    initSync({ module: readFileSync(createRequire(import.meta.url).resolve('#vector-index')) });
    const step = Math.ceil(vectors.length / SAMPLE);
    const sample = vectors.filter((_, n) => n % step === 0);
    this.#mean = Float32Array.from(
      sample[0] ?? [],
      (_, n) => sample.reduce((sum, vector) => sum + (vector[n] as number), 0) / sample.length,
    );
    const config = new EdgeVecConfig(8 * Math.ceil(this.#mean.length / 8));
    config.indexType = JsIndexType.Flat;
    config.vector_type = VectorType.Binary;
    config.setMetricType(MetricType.Hamming);
    this.#index = new EdgeVec(config);
  }

  /** Nothing can be taken out, so it counts all that was ever added. */
  get size(): number {
    return this.#items.length;
  }

  add(item: Item, vector: Vector): void {
    this.#items[this.#index.insertBinary(this.#bitsOf(vector))] = item;
  }

  near(query: Vector, count: number): Item[] {
    return this.#index.searchBinary(this.#bitsOf(query), count).map(({ id }: { id: number }) => this.#items[id]);
  }

  free(): void {
    this.#index.free();
  }

  #bitsOf(vector: Vector): Uint8Array {
    const mean = this.#mean;
    const bits = new Uint8Array(Math.ceil(vector.length / 8));
    for (let n = 0; n < vector.length; n++)
      (bits[n >> 3] as number) |= Number((vector[n] as number) > (mean[n] as number)) << (n & 7);
    return bits;
  }
}
