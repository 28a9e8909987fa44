import { clamp, type Point, type Quad, scaled } from './geometry.ts';
import { resized } from './image.ts';
import { infer, type Libraries, type Network, type Pixels } from './libraries.ts';
import { outlinesIn } from './outlines.ts';

/** Lines are looked for in a copy of about this many pixels: A4 at 140 dpi. */
const SEARCH_AREA = 1_900_000;
/** A long screenshot or receipt keeps this width, as far as time allows. */
const SEARCH_WIDTH = 1000;
const MAX_SEARCH_AREA = 5_000_000;
/** The network needs 100 bytes a pixel, so it sees one band at a time, and some rows of the bands around it. */
const BAND_AREA = 350_000;
const OVERLAP = 32;
/** ImageNet's, which the network was trained with, applied to blue, green and red. */
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];

/** The outlines of the lines of text on a page. */
export async function detectLines(
  { onnx, sharp }: Libraries,
  network: Network,
  pixels: Pixels,
  signal: AbortSignal,
): Promise<Quad[]> {
  const { width, height } = pixels;
  const toArea = (area: number) => Math.sqrt(area / (width * height));
  const toWidth = Math.min(1, SEARCH_WIDTH / Math.min(width, height), toArea(MAX_SEARCH_AREA));
  const scale = Math.min(1.5, Math.max(toArea(SEARCH_AREA), toWidth));
  const side = (length: number) => 32 * Math.max(1, Math.round((length * scale) / 32));
  const size = { width: side(width), height: side(height) };
  // A snippet is often cropped to its letters, and the network finds no line that touches the edge.
  const margin = Math.min(size.width, size.height) < 640 ? 32 : 0;
  const copy = await resized(sharp, pixels, size.width, size.height, margin);

  const odds = new Uint8Array(copy.width * copy.height);
  const step = 32 * Math.max(4, Math.floor(BAND_AREA / copy.width / 32) - 2);
  const input = new Float32Array(3 * copy.width * Math.min(copy.height, step + 2 * OVERLAP));
  for (let top = 0; top < copy.height; top += step) {
    const from = Math.max(0, top - OVERLAP);
    const rows = Math.min(copy.height, top + step + OVERLAP) - from;
    const planes = input.subarray(0, 3 * rows * copy.width);
    normalize(copy.data.subarray(3 * from * copy.width), planes);
    const { data } = await infer(onnx, network, planes, [1, 3, rows, copy.width], signal);
    const end = Math.min(copy.height, top + step) * copy.width;
    for (let index = top * copy.width; index < end; index++) odds[index] = 255 * (data[index - from * copy.width] ?? 0);
  }
  const inside = ({ x, y }: Point) => ({ x: clamp(x - margin, size.width), y: clamp(y - margin, size.height) });
  return outlinesIn(odds, copy.width).map((quad) => scaled(quad.map(inside) as Quad, size, pixels));
}

function normalize(rgb: Uint8Array, planes: Float32Array): void {
  const area = planes.length / 3;
  for (let plane = 0; plane < 3; plane++) {
    const [mean = 0, deviation = 1] = [MEAN[plane], DEVIATION[plane]];
    for (let index = 0; index < area; index++)
      planes[plane * area + index] = ((rgb[3 * index + 2 - plane] ?? 0) / 255 - mean) / deviation;
  }
}
