import { availableParallelism } from 'node:os';
import { logSwallowed } from '../../../runtime/base/logger.ts';
import type { Work } from '../../domain.ts';
import { type Box, boxAround, clamp, type Point, type Quad } from './geometry.ts';
import { decodePage, pageCount, resized } from './image.ts';
import type { Libraries, Network, Pixels } from './libraries.ts';
import { type Model, unusableModel } from './model.ts';
import { readPage } from './page.ts';
import { Recognizer } from './recognize.ts';
import type { Source } from './source.ts';

/** Lines are looked for in a copy of about this many pixels: A4 at 140 dpi. */
const SEARCH_AREA = 1_900_000;
/** A long screenshot or receipt keeps this width, as far as memory allows. */
const SEARCH_WIDTH = 1000;
const MAX_SEARCH_AREA = 5_000_000;
const DETECTION = {
  channelOrder: 'bgr',
  maxSideLength: Infinity,
  maxSideLimit: Infinity,
  boxScoreThreshold: 0.5,
  unclipRatio: 1.8,
  maxCandidates: Infinity,
  minimumAreaThreshold: 9,
};

const RUNTIME = {
  intraOpNumThreads: Math.min(4, availableParallelism()),
  logSeverityLevel: 4,
  // Threads that spin while they wait take the cores from each other on a busy machine.
  extra: { session: { intra_op: { allow_spinning: '0' } } },
};

export interface Block {
  page: number;
  text: string;
  confidence: number;
  polygon: Point[];
  boundingBox: Box;
}

/** PP-OCR: one network finds the lines, another reads them. */
export class Engine {
  readonly #libraries: Libraries;
  readonly #detection: Network;
  readonly #recognizer: Recognizer;

  private constructor(libraries: Libraries, detection: Network, recognizer: Recognizer) {
    this.#libraries = libraries;
    this.#detection = detection;
    this.#recognizer = recognizer;
  }

  /** The networks live only as long as `work`: they load in a moment, and would hold hundreds of megabytes. */
  static async using<T>(libraries: Libraries, model: Model, work: (engine: Engine) => Promise<T>): Promise<T> {
    const networks: Network[] = [];
    const open = async (path: string) => {
      const network = await libraries.onnx.InferenceSession.create(path, RUNTIME).catch((error) => {
        logSwallowed('load an ONNX model', error);
        throw unusableModel(`${path} is not an ONNX model that the runtime can load`);
      });
      networks.push(network);
      return network;
    };
    try {
      const detection = await open(model.detection);
      const recognizer = new Recognizer(libraries.onnx, await open(model.recognition), model.dictionary);
      const count = await recognizer.characterCount().catch((error) => {
        logSwallowed('try the recognition model', error);
        throw unusableModel(`${model.recognition} is not a PP-OCR recognition model for lines 48 px high`);
      });
      if (count !== model.dictionary.length)
        throw unusableModel(
          `${model.recognition} reads ${count} characters, but its dictionary lists ${model.dictionary.length}`,
        );
      return await work(new Engine(libraries, detection, recognizer));
    } finally {
      await Promise.all(networks.map((network) => network.release()));
    }
  }

  async extract(source: Source, { signal, progress }: Work) {
    const { sharp } = this.#libraries;
    const pages: (Size & { page: number })[] = [];
    const blocks: Block[] = [];
    const texts: string[] = [];
    const count = await pageCount(sharp, source);
    for (let page = 1; page <= count; page++) {
      if (count > 1) progress(`Reading page ${page} of ${count}`);
      const { pixels, width, height } = await decodePage(sharp, source, page);
      const rows = await readPage(this.#recognizer, pixels, await this.#outlines(pixels), signal);
      pages.push({ page, width, height });
      texts.push(rows.map((row) => row.map(({ text }) => text).join(' ')).join('\n'));
      for (const { text, confidence, quad } of rows.flat()) {
        const polygon = scaled(quad, pixels, { width, height }).map(({ x, y }) => ({
          x: Math.round(x),
          y: Math.round(y),
        }));
        blocks.push({
          page,
          text,
          confidence: Number(confidence.toFixed(4)),
          polygon,
          boundingBox: boxAround(polygon),
        });
      }
    }
    return { pages, text: texts.join('\n\n'), blocks };
  }

  async #outlines(pixels: Pixels): Promise<Quad[]> {
    const { onnx, paddle, sharp } = this.#libraries;
    const { width, height } = pixels;
    const toArea = (area: number) => Math.sqrt(area / (width * height));
    const toWidth = Math.min(1, SEARCH_WIDTH / Math.min(width, height), toArea(MAX_SEARCH_AREA));
    const scale = Math.min(1.5, Math.max(toArea(SEARCH_AREA), toWidth));
    const side = (length: number) => 32 * Math.max(1, Math.round((length * scale) / 32));
    const size = { width: side(width), height: side(height) };
    // A snippet is often cropped to its letters, and the network finds no line that touches the edge.
    const margin = Math.min(size.width, size.height) < 640 ? 32 : 0;
    const copy = await resized(sharp, pixels, size.width, size.height, margin);
    const detector = new paddle.DetectionService(onnx, this.#detection, DETECTION);
    const found = await detector.run(new paddle.Image(copy.width, copy.height, 3, copy.data));
    const inside = ({ x, y }: Point) => ({ x: clamp(x - margin, size.width), y: clamp(y - margin, size.height) });
    return found.map(({ points }) => scaled(points.map(inside) as Quad, size, pixels));
  }
}

type Size = Pick<Box, 'width' | 'height'>;

function scaled(quad: Quad, from: Size, to: Size): Quad {
  return quad.map(({ x, y }) => ({ x: (x * to.width) / from.width, y: (y * to.height) / from.height })) as Quad;
}
