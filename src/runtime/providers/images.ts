import { imageSize } from 'image-size';
import { attempt } from '../base/errors.ts';
import { logSwallowed } from '../base/logger.ts';
import type { ImagePart, Message } from '../protocol/messages.ts';

/** Claude takes no more in a request with many images, and other models scale down to about this themselves. */
const MAX_SIDE = 2000;
/** 5 MB as base64. */
const MAX_BYTES = 3_750_000;
const MAX_MEGAPIXELS = 64;
const JPEG_QUALITY = 85;

interface Pixels {
  width: number;
  height: number;
  /** RGBA. */
  data: Uint8Array;
}

const fitted = new WeakMap<ImagePart, ImagePart>();

/** Scales large PNG and JPEG images down, to the same bytes each time, so that the prompt stays cached. */
export async function withScaledImages(messages: readonly Message[]): Promise<Message[]> {
  for (const part of messages.flatMap(({ content }) => content.filter((each) => each.type === 'image'))) {
    if (fitted.has(part)) continue;
    // The server may read what these decoders cannot.
    fitted.set(part, (await scaleDown(part).catch((error) => logSwallowed('scale an image', error))) ?? part);
  }
  return messages.map(
    (message) =>
      ({ ...message, content: message.content.map((part) => fitted.get(part as ImagePart) ?? part) }) as Message,
  );
}

async function scaleDown(image: ImagePart): Promise<ImagePart> {
  const bytes = Buffer.from(image.data, 'base64');
  const { type, width = 0, height = 0, orientation } = attempt(() => imageSize(bytes)) ?? {};
  const isSmall = Math.max(width, height) <= MAX_SIDE && bytes.length <= MAX_BYTES;
  if (isSmall || (type !== 'png' && type !== 'jpg') || width * height > MAX_MEGAPIXELS * 1e6) return image;

  const [{ PNG }, { default: jpeg }] = await Promise.all([
    import('pngjs').then((each) => each.default),
    import('jpeg-js'),
  ]);
  const source =
    type === 'png' ? PNG.sync.read(bytes) : jpeg.decode(bytes, { useTArray: true, maxMemoryUsageInMB: 2048 });
  const pixels = resample(source, Math.min(1, MAX_SIDE / Math.max(width, height)), orientation);
  const lossless = type === 'png' ? PNG.sync.write(pixels as never, { deflateLevel: 6 }) : undefined;
  if (lossless && lossless.length <= MAX_BYTES)
    return { type: 'image', mediaType: 'image/png', data: lossless.toString('base64') };
  return { type: 'image', mediaType: 'image/jpeg', data: jpeg.encode(pixels, JPEG_QUALITY).data.toString('base64') };
}

/** A box filter. It also applies the Exif `orientation`, which the new file will not have. */
function resample(source: Pixels, scale: number, orientation = 1): Pixels {
  const [columns, rows] = [source.width, source.height].map((side) => Math.max(1, Math.round(side * scale))) as [
    number,
    number,
  ];
  const isTransposed = orientation > 4;
  const mirrorsX = [2, 3, 7, 8].includes(orientation);
  const mirrorsY = [3, 4, 6, 7].includes(orientation);
  const data = Buffer.alloc(columns * rows * 4);
  for (let y = 0; y < rows; y++) {
    const top = Math.floor((y * source.height) / rows);
    const bottom = Math.floor(((y + 1) * source.height) / rows);
    const row = mirrorsY ? rows - 1 - y : y;
    for (let x = 0; x < columns; x++) {
      const left = Math.floor((x * source.width) / columns);
      const right = Math.floor(((x + 1) * source.width) / columns);
      const column = mirrorsX ? columns - 1 - x : x;
      const target = 4 * (isTransposed ? column * rows + row : row * columns + column);
      for (let channel = 0; channel < 4; channel++) {
        let sum = 0;
        for (let v = top; v < bottom; v++)
          for (let u = left; u < right; u++) sum += source.data[4 * (v * source.width + u) + channel] as number;
        data[target + channel] = Math.round(sum / ((bottom - top) * (right - left)));
      }
    }
  }
  return isTransposed ? { width: rows, height: columns, data } : { width: columns, height: rows, data };
}
