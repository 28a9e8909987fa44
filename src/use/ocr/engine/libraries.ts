import { createRequire } from 'node:module';
import { join } from 'node:path';

// These libraries are installed with the provider, not with a3s, so the little that is used of them is typed here.

export interface Tensor {
  data: Float32Array;
  dims: number[];
}

export interface Network {
  inputNames: string[];
  run(feeds: Record<string, Tensor>): Promise<Record<string, Tensor>>;
  release(): Promise<void>;
}

export interface Onnx {
  Tensor: new (type: 'float32', data: Float32Array, dims: number[]) => Tensor;
  InferenceSession: { create(path: string, options: object): Promise<Network> };
}

/** Rows of RGB bytes. */
export interface Pixels {
  width: number;
  height: number;
  data: Uint8Array;
}

interface Pipeline {
  metadata(): Promise<{ pages?: number; hasAlpha: boolean; autoOrient: { width: number; height: number } }>;
  stats(): Promise<{ dominant: object }>;
  autoOrient(): Pipeline;
  flatten(options: { background: string }): Pipeline;
  resize(width: number, height: number, options: { fit: 'fill' }): Pipeline;
  extend(margins: object): Pipeline;
  toColourspace(space: 'srgb'): Pipeline;
  removeAlpha(): Pipeline;
  raw(): Pipeline;
  toBuffer(): Promise<Buffer>;
}

export interface Sharp {
  (input: Uint8Array, options: object): Pipeline;
  cache(enabled: boolean): void;
}

interface PdfPage {
  getOriginalSize(): { originalWidth: number; originalHeight: number };
  render(options: object): Promise<{ data: Uint8Array }>;
}

interface Pdf {
  getPageCount(): number;
  getPage(index: number): PdfPage;
}

export interface Libraries {
  /** Loads it on the first call. */
  pdfium(): { init(): Promise<{ loadDocument(bytes: Uint8Array): Promise<Pdf> }> };
  onnx: Onnx;
  sharp: Sharp;
}

export function loadLibraries(providerFolder: string): Libraries {
  const load = createRequire(join(providerFolder, 'index.js'));
  const sharp: Sharp = load('sharp');
  sharp.cache(false);
  return { onnx: load('onnxruntime-node'), sharp, pdfium: () => load('@hyzyla/pdfium').PDFiumLibrary };
}

export async function infer(
  onnx: Onnx,
  network: Network,
  input: Float32Array,
  dims: number[],
  signal?: AbortSignal,
): Promise<Tensor> {
  // The runtime computes on this thread, so a cancellation is only heard between runs.
  await new Promise(setImmediate);
  signal?.throwIfAborted();
  const outputs = await network.run({ [network.inputNames[0] ?? 'x']: new onnx.Tensor('float32', input, dims) });
  return Object.values(outputs)[0] as Tensor;
}
