import { availableParallelism } from 'node:os';
import { logSwallowed } from '../../../runtime/base/logger.ts';
import type { Work } from '../../domain.ts';
import { detectLines } from './detect.ts';
import { type Box, boxAround, type Point, type Quad, type Size, scaled } from './geometry.ts';
import { openImage } from './image.ts';
import type { Libraries, Network, Pixels } from './libraries.ts';
import { type Model, type Recognition, unusableModel } from './model.ts';
import { readPage } from './page.ts';
import { openPdf } from './pdf.ts';
import { characterCount, type Reader, Recognizer } from './recognize.ts';
import { choosePages, PDF, type Source } from './source.ts';

const RUNTIME = {
  intraOpNumThreads: Math.min(4, availableParallelism()),
  logSeverityLevel: 4,
  // A plan of memory for each shape of input is never used again, since lines differ in length.
  enableMemPattern: false,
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

/** PP-OCR: one network finds the lines, others read them. */
export class Engine {
  readonly #libraries: Libraries;
  readonly #model: Model;
  readonly #networks = new Set<Network>();
  readonly #readers: (() => Promise<Reader>)[];

  private constructor(libraries: Libraries, model: Model) {
    this.#libraries = libraries;
    this.#model = model;
    this.#readers = model.recognition.map((each) => {
      let reader: Promise<Reader> | undefined;
      return () => (reader ??= this.#openReader(each));
    });
  }

  /** The networks live only as long as `work`: they load in a moment, and would hold over a hundred megabytes. */
  static async using<T>(libraries: Libraries, model: Model, work: (engine: Engine) => Promise<T>): Promise<T> {
    const engine = new Engine(libraries, model);
    try {
      return await work(engine);
    } finally {
      await Promise.all([...engine.#networks].map((network) => network.release()));
    }
  }

  /** Throws unless every network loads and fits its dictionary. */
  async check(): Promise<void> {
    await this.#open(this.#model.detection);
    for (const load of this.#readers) await load();
  }

  /** `wanted` is a list of pages such as `1,3-5`. */
  async extract(source: Source, wanted: string | undefined, { signal, progress }: Work) {
    const recognizer = new Recognizer(this.#libraries.onnx, this.#readers);
    const pages: (Size & { page: number })[] = [];
    const blocks: Block[] = [];
    const texts: string[] = [];
    const document = await (source.mediaType === PDF ? openPdf : openImage)(this.#libraries, source);
    const { pageCount } = document;
    for (const page of choosePages(source.path, pageCount, wanted)) {
      if (pageCount > 1) progress(`Reading page ${page} of ${pageCount}`);
      const { pixels, width, height } = await document.page(page);
      const outlines = await this.#detect(pixels, signal);
      const rows = await readPage(recognizer, pixels, outlines, signal);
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
    return { pageCount, pages, text: texts.join('\n\n'), blocks };
  }

  /** Its network is released at once, so that recognition can use that memory. */
  async #detect(pixels: Pixels, signal: AbortSignal): Promise<Quad[]> {
    const network = await this.#open(this.#model.detection);
    const outlines = await detectLines(this.#libraries, network, pixels, signal);
    this.#networks.delete(network);
    await network.release();
    return outlines;
  }

  async #open(path: string): Promise<Network> {
    const network = await this.#libraries.onnx.InferenceSession.create(path, RUNTIME).catch((error) => {
      logSwallowed('load an ONNX model', error);
      throw unusableModel(`${path} is not an ONNX model that the runtime can load`);
    });
    this.#networks.add(network);
    return network;
  }

  async #openReader({ path, dictionary }: Recognition): Promise<Reader> {
    const network = await this.#open(path);
    const count = await characterCount(this.#libraries.onnx, network).catch((error) => {
      logSwallowed('try the recognition model', error);
      throw unusableModel(`${path} is not a PP-OCR recognition model for lines 48 px high`);
    });
    const characters = await dictionary();
    if (count !== characters.length)
      throw unusableModel(`${path} reads ${count} characters, but its dictionary lists ${characters.length}`);
    return { network, alphabet: ['', ...characters, ' '] };
  }
}
