import type { Libraries, Pixels, Sharp } from './libraries.ts';
import { type Source, tooLarge, unreadable } from './source.ts';

const MAX_PIXELS = 150_000_000;
const MAX_SIDE = 30_000;
/** A4 at 300 dpi. More detail than this does not read better. */
export const WORKING_AREA = 9_000_000;

/** A page as it is shown, upright and on white. A large one has fewer `pixels` than its size says. */
export interface Page {
  width: number;
  height: number;
  pixels: Pixels;
}

export interface Document {
  pageCount: number;
  /** The first is 1. */
  page(number: number): Promise<Page>;
}

export async function openImage({ sharp }: Libraries, source: Source): Promise<Document> {
  const { pages = 1 } = await open(sharp, source, 1).metadata().catch(damaged(source));
  // The other frames of a GIF or WebP are an animation.
  const pageCount = source.mediaType === 'image/tiff' ? pages : 1;
  return { pageCount, page: (number) => decodePage(sharp, source, number) };
}

async function decodePage(sharp: Sharp, source: Source, page: number): Promise<Page> {
  const image = open(sharp, source, page);
  const { width, height } = (await image.metadata().catch(damaged(source))).autoOrient;
  if (width * height > MAX_PIXELS || Math.max(width, height) > MAX_SIDE)
    throw tooLarge(
      source.path,
      `is ${width}x${height} px, and the limit is ${MAX_PIXELS / 1e6} megapixels and ${MAX_SIDE} px a side`,
    );
  const scale = Math.min(1, Math.sqrt(WORKING_AREA / (width * height)));
  const size = { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
  const data = await image
    .autoOrient()
    .flatten({ background: await backdrop(sharp, source, page) })
    .resize(size.width, size.height, { fit: 'fill' })
    .toColourspace('srgb')
    .raw()
    .toBuffer()
    .catch(damaged(source));
  return { width, height, pixels: { ...size, data } };
}

/** A copy at another size, with a `margin` of its commonest colour around that. */
export async function resized(
  sharp: Sharp,
  from: Pixels,
  width: number,
  height: number,
  margin: number,
): Promise<Pixels> {
  const image = sharp(from.data, { raw: { width: from.width, height: from.height, channels: 3 } });
  image.resize(width, height, { fit: 'fill' });
  if (margin > 0) {
    const background = (await image.stats()).dominant;
    image.extend({ top: margin, right: margin, bottom: margin, left: margin, background });
  }
  return { width: width + 2 * margin, height: height + 2 * margin, data: await image.raw().toBuffer() };
}

/** What to put behind a transparent image: white, unless all that it draws is light and would vanish. */
async function backdrop(sharp: Sharp, source: Source, page: number): Promise<string> {
  const image = open(sharp, source, page);
  if (!(await image.metadata()).hasAlpha) return 'white';
  const sample = image.resize(256, 256, { fit: 'fill' }).toColourspace('srgb').raw();
  const rgba = await sample.toBuffer().catch(damaged(source));
  let light = 0;
  let cover = 0;
  for (let index = 0; index < rgba.length; index += 4) {
    light += (rgba[index + 1] ?? 0) * (rgba[index + 3] ?? 0);
    cover += rgba[index + 3] ?? 0;
  }
  const isSparse = cover < 0.3 * 255 * (rgba.length / 4);
  return isSparse && light > 200 * cover ? 'black' : 'white';
}

/** Scanners write many files that decoders warn about, so only an error or missing data refuses one. */
function open(sharp: Sharp, { bytes }: Source, page: number): ReturnType<Sharp> {
  return sharp(bytes, { page: page - 1, failOn: 'error', limitInputPixels: false });
}

const damaged =
  (source: Source) =>
  (error: Error): never => {
    throw unreadable(
      source.path,
      `is a damaged image (${error.message.trim().split('\n')[0]})`,
      'Scan or export it again.',
    );
  };
