import { infer, type Network, type Onnx, type Tensor } from './libraries.ts';
import { type Glyph, spaced } from './spaces.ts';
import { gapsIn, STRIP_HEIGHT, type Strip } from './strip.ts';

/** The width that the network was trained on. Shorter lines are padded to it. */
const TRAINED_WIDTH = 320;
/** Time and memory grow faster than a line's length, so a longer one is read in pieces. */
const MAX_WIDTH = 800;
/** A piece with a character less certain than this is read again by the next network. */
const CERTAIN = 0.9;

export interface Reading {
  text: string;
  confidence: number;
}

export interface Reader {
  network: Network;
  /** By class: the blank of CTC, the dictionary, and the space. */
  alphabet: string[];
}

/** Reads the text of one line, with a cascade of networks from the cheapest to the best. */
export class Recognizer {
  readonly #onnx: Onnx;
  /** Each is loaded when it is first needed. */
  readonly #readers: (() => Promise<Reader>)[];

  constructor(onnx: Onnx, readers: (() => Promise<Reader>)[]) {
    this.#onnx = onnx;
    this.#readers = readers;
  }

  async read(strip: Strip): Promise<Reading> {
    const gaps = gapsIn(strip);
    const glyphs: Glyph[] = [];
    for (let start = 0; start < strip.width; ) {
      const rest = strip.width - start;
      const ideal = start + rest / Math.ceil(rest / MAX_WIDTH);
      const near = rest > MAX_WIDTH ? gaps.filter(({ middle }) => Math.abs(middle - ideal) < MAX_WIDTH / 5) : [];
      const end = Math.round(near.sort((a, b) => b.width - a.width)[0]?.middle ?? ideal);
      glyphs.push(...(await this.#readPiece(strip, start, end)));
      start = end;
    }
    const confidence = glyphs.reduce((sum, glyph) => sum + glyph.confidence, 0) / Math.max(1, glyphs.length);
    return { text: spaced(glyphs, gaps), confidence };
  }

  async #readPiece(strip: Strip, start: number, end: number): Promise<Glyph[]> {
    // A thin last letter is lost without some room after it.
    const width = Math.max(TRAINED_WIDTH, Math.ceil((end - start) / 8) * 8 + 16);
    const input = new Float32Array(3 * STRIP_HEIGHT * width);
    for (let row = 0; row < 3 * STRIP_HEIGHT; row++)
      input.set(strip.planes.subarray(row * strip.width + start, row * strip.width + end), row * width);
    let glyphs: Glyph[] = [];
    for (const load of this.#readers) {
      const { network, alphabet } = await load();
      const odds = await infer(this.#onnx, network, input, [1, 3, STRIP_HEIGHT, width]);
      glyphs = decode(odds, alphabet, start, width);
      if (glyphs.length > 0 && glyphs.every(({ confidence }) => confidence >= CERTAIN)) break;
    }
    return glyphs;
  }
}

/** How many characters a network tells apart, which its dictionary must list. */
export async function characterCount(onnx: Onnx, network: Network): Promise<number> {
  const blank = new Float32Array(3 * STRIP_HEIGHT * TRAINED_WIDTH);
  const { dims } = await infer(onnx, network, blank, [1, 3, STRIP_HEIGHT, TRAINED_WIDTH]);
  return (dims[2] ?? 0) - 2;
}

/** Greedy CTC decoding, which also keeps where each character is and how likely a space before it was. */
function decode({ data, dims }: Tensor, alphabet: string[], start: number, width: number): Glyph[] {
  const [, steps = 0, classes = 0] = dims;
  const glyphs: Glyph[] = [];
  let previous = 0;
  let space = 0;
  for (let step = 0; step < steps; step++) {
    const odds = data.subarray(step * classes, (step + 1) * classes);
    const best = likeliest(odds);
    const confidence = odds[best] ?? 0;
    const character = alphabet[best]?.trim();
    const last = glyphs.at(-1);
    if (character && best !== previous) {
      glyphs.push({ character, x: start + ((step + 0.5) * width) / steps, confidence, space: last && space });
      space = 0;
    } else {
      if (character && last) last.confidence = Math.max(last.confidence, confidence);
      space = Math.max(space, odds[classes - 1] ?? 0);
    }
    previous = best;
  }
  return glyphs;
}

/** The odds add up to 1, so the search ends at one above a half. That is mostly the blank, or a Latin letter. */
function likeliest(odds: Float32Array): number {
  let best = 0;
  for (let index = 1; index < odds.length && (odds[best] ?? 0) <= 0.5; index++)
    if ((odds[index] ?? 0) > (odds[best] ?? 0)) best = index;
  return best;
}
