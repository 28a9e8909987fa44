import { type Brightness, restoreDashes } from './dashes.ts';
import { joinFragments } from './fragments.ts';
import {
  boxAround,
  clamp,
  cornersOf,
  lengthOf,
  type Quad,
  rotated,
  slopeOf,
  straightened,
  thicknessOf,
  turned,
} from './geometry.ts';
import type { Pixels } from './libraries.ts';
import { readingOrder } from './order.ts';
import type { Reading, Recognizer } from './recognize.ts';
import { cutStrip } from './strip.ts';

/** Below this, a reading is more often a speck or a picture than text. */
const MIN_CONFIDENCE = 0.5;
const SURE = 0.9;
const SPECK = /^[.·]?$/;

export interface Line extends Reading {
  quad: Quad;
}

/** The rows of text within the outlines found on a page, in reading order. */
export async function readPage(
  recognizer: Recognizer,
  pixels: Pixels,
  outlines: Quad[],
  signal: AbortSignal,
): Promise<Line[][]> {
  const read = async (quad: Quad): Promise<Line> => {
    signal.throwIfAborted();
    return { ...(await recognizer.read(cutStrip(pixels, quad))), quad };
  };
  const quarters = await turnOfPage(outlines, read);
  const lines: Line[] = [];
  for (const quad of joinFragments(outlines.map((outline) => turned(outline, quarters)))) {
    const line = await read(quad);
    // A tall outline is one narrow character, or a line that runs down or up the page.
    const others =
      thicknessOf(quad) > 2 * lengthOf(quad) ? [await read(turned(quad, 1)), await read(turned(quad, 3))] : [];
    const best = others.reduce(
      (a, b) => (b.confidence * b.text.length > a.confidence * a.text.length + 1 ? b : a),
      line,
    );
    if (!SPECK.test(best.text) && best.confidence >= MIN_CONFIDENCE) lines.push(best);
  }
  // A dash alone looks like the Chinese for one.
  if (!lines.some(({ text }) => /\p{Script=Han}{2}/u.test(text)))
    for (const line of lines) if (line.text === '一') line.text = '-';
  return arrange(lines, pixels);
}

function arrange(lines: Line[], { width, height, data }: Pixels): Line[][] {
  const quads = lines.map(({ quad }) => quad);
  const slope = slopeOf(quads);
  const cells = straightened(quads).map((box, index) => ({ ...box, ...(lines[index] as Line) }));
  const { x: cos, y: sin } = rotated({ x: 1, y: 0 }, slope);
  const green: Brightness = (x, y) => {
    const column = Math.floor(clamp(x * cos - y * sin, width - 1));
    const row = Math.floor(clamp(y * cos + x * sin, height - 1));
    return data[3 * (row * width + column) + 1] ?? 0;
  };
  return readingOrder(cells).map((row) => {
    for (const box of restoreDashes(row, cells, green)) {
      const quad = cornersOf(box).map((point) => rotated(point, slope)) as Quad;
      const dash = { ...box, quad, text: '-', confidence: SURE };
      row.push(dash);
      cells.push(dash);
    }
    return row.sort((a, b) => a.x - b.x);
  });
}

/** By how many right angles the page was turned: its lines show the axis, and reading a few both ways the direction. */
async function turnOfPage(outlines: Quad[], read: (quad: Quad) => Promise<Reading>): Promise<number> {
  const lean = outlines.map(boxAround).reduce((sum, { width, height }) => sum + width - height, 0);
  const longest = (quarters: number) =>
    outlines
      .map((quad) => turned(quad, quarters))
      .sort((a, b) => lengthOf(b) - lengthOf(a))
      .slice(0, 2);
  let best = { quarters: 0, confidence: 0 };
  for (const quarters of lean >= 0 ? [0, 2] : [1, 3, 0]) {
    const samples = longest(quarters);
    let confidence = 0;
    for (const quad of samples) confidence += (await read(quad)).confidence / samples.length;
    if (confidence > best.confidence) best = { quarters, confidence };
    if (confidence > SURE && lean >= 0) break;
  }
  return best.quarters;
}
