import type { Network, Onnx, Tensor } from './libraries.ts';
import { type Glyph, spaced } from './spaces.ts';
import { gapsIn, STRIP_HEIGHT, type Strip } from './strip.ts';

/** The width that the network was trained on. Shorter lines are padded to it. */
const TRAINED_WIDTH = 320;
/** Time and memory grow faster than a line's length, so a longer one is read in pieces. */
const MAX_WIDTH = 800;

export interface Reading {
  text: string;
  confidence: number;
}

/** Reads the text of one line. */
export class Recognizer {
  readonly #onnx: Onnx;
  readonly #network: Network;
  /** By class: the blank of CTC, the dictionary, and the space. */
  readonly #alphabet: string[];

  constructor(onnx: Onnx, network: Network, dictionary: string[]) {
    this.#onnx = onnx;
    this.#network = network;
    this.#alphabet = ['', ...dictionary, ' '];
  }

  /** How many characters the network tells apart, which its dictionary must list. */
  async characterCount(): Promise<number> {
    const { dims } = await this.#infer({ width: 0, planes: new Float32Array() }, 0, 0);
    return (dims[2] ?? 0) - 2;
  }

  async read(strip: Strip): Promise<Reading> {
    const gaps = gapsIn(strip);
    const glyphs: Glyph[] = [];
    for (let start = 0; start < strip.width; ) {
      const rest = strip.width - start;
      const ideal = start + rest / Math.ceil(rest / MAX_WIDTH);
      const near = rest > MAX_WIDTH ? gaps.filter(({ middle }) => Math.abs(middle - ideal) < MAX_WIDTH / 5) : [];
      const end = Math.round(near.sort((a, b) => b.width - a.width)[0]?.middle ?? ideal);
      glyphs.push(...this.#decode(await this.#infer(strip, start, end), start, end));
      start = end;
    }
    const confidence = glyphs.reduce((sum, glyph) => sum + glyph.confidence, 0) / Math.max(1, glyphs.length);
    return { text: spaced(glyphs, gaps), confidence };
  }

  async #infer(strip: Strip, start: number, end: number): Promise<Tensor> {
    const width = paddedWidth(end - start);
    const input = new Float32Array(3 * STRIP_HEIGHT * width);
    for (let row = 0; row < 3 * STRIP_HEIGHT; row++)
      input.set(strip.planes.subarray(row * strip.width + start, row * strip.width + end), row * width);
    const tensor = new this.#onnx.Tensor('float32', input, [1, 3, STRIP_HEIGHT, width]);
    const outputs = await this.#network.run({ [this.#network.inputNames[0] ?? 'x']: tensor });
    return Object.values(outputs)[0] as Tensor;
  }

  /** Greedy CTC decoding, which also keeps where each character is and how likely a space before it was. */
  #decode({ data, dims: [, steps = 0, classes = 0] }: Tensor, start: number, end: number): Glyph[] {
    const glyphs: Glyph[] = [];
    let previous = 0;
    let space = 0;
    for (let step = 0; step < steps; step++) {
      const odds = data.subarray(step * classes, (step + 1) * classes);
      let best = 0;
      for (let index = 1; index < classes; index++) if ((odds[index] ?? 0) > (odds[best] ?? 0)) best = index;
      const character = this.#alphabet[best]?.trim();
      if (character && best !== previous) {
        const x = start + ((step + 0.5) * paddedWidth(end - start)) / steps;
        glyphs.push({ character, x, confidence: odds[best] ?? 0, space: glyphs.length > 0 ? space : undefined });
        space = 0;
      } else space = Math.max(space, odds[classes - 1] ?? 0);
      previous = best;
    }
    return glyphs;
  }
}

/** A thin last letter is lost without some room after it. */
const paddedWidth = (width: number): number => Math.max(TRAINED_WIDTH, Math.ceil(width / 8) * 8 + 16);
