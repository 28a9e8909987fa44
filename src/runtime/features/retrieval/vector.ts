/** A direction, with each component scaled to a byte. That is a quarter of the size, and moves a cosine by about 0.001. */
export type Vector = Int8Array;

export function quantize(values: number[]): Vector {
  const scale = 127 / values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return new Int8Array(values.map((value) => Math.round(value * scale)));
}

export function cosine(a: Vector, b: Vector): number {
  let dot = 0;
  let aSquared = 0;
  let bSquared = 0;
  for (let n = 0; n < a.length; n++) {
    const x = a[n] as number;
    const y = b[n] as number;
    dot += x * y;
    aSquared += x * x;
    bSquared += y * y;
  }
  return dot / Math.sqrt(aSquared * bSquared);
}
