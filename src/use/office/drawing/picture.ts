// A picture, for any kind of document.
import { imageSize } from 'image-size';
import { attempt } from '../../../runtime/base/errors.ts';
import type { OperationOf } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import { type Package, RELATIONS, SCHEMAS } from '../package/package.ts';
import { escapeXml } from '../package/xml.ts';

export const DRAWINGML = `${SCHEMAS}/drawingml/2006/main`;
export const EMU_PER_CM = 360_000;
const EMU_PER_PIXEL = 9525;
const DEFAULT_MAX_WIDTH = 16 * EMU_PER_CM;
const MEDIA_TYPES: Record<string, string> = { png: 'image/png', jpg: 'image/jpeg', gif: 'image/gif', bmp: 'image/bmp' };

/** Sizes are in EMU. */
export interface Picture {
  relationId: string;
  width: number;
  height: number;
  alt: string;
}

/** Stores the image beside the main part, and links it from the part `from`. It keeps its proportions. */
export function addPicture(
  parts: Package,
  from: string,
  images: Buffer[],
  { image = 1, width: centimeters, alt = '' }: OperationOf<'add_picture'>,
): Picture {
  const bytes = images[image - 1];
  if (!bytes) throw invalid(`There is no image ${image}.`, 'List the files in `images`, beside `operations`.');
  const size = attempt(() => imageSize(bytes));
  const mediaType = MEDIA_TYPES[size?.type ?? ''];
  if (!mediaType || !size?.width || !size.height)
    throw invalid(`Image ${image} is not a PNG, JPEG, GIF or BMP file.`, 'Convert it to PNG.');
  const name = `${parts.folder}/media/image#.${size.type}`;
  const width = Math.round(
    centimeters ? centimeters * EMU_PER_CM : Math.min(size.width * EMU_PER_PIXEL, DEFAULT_MAX_WIDTH),
  );
  const { id } = parts.add(from, 'image', name, mediaType, bytes);
  return { relationId: id, width, height: Math.round((width * size.height) / size.width), alt };
}

/** The `<pic>` element. The caller declares `prefix`, which is `pic`, `p` or `xdr`. `x` and `y` place it on a slide. */
export function pictureMarkup(prefix: string, id: number, picture: Picture, { x = 0, y = 0 } = {}): string {
  const { relationId, width, height, alt } = picture;
  const p = `${prefix}:`;
  return (
    `<${p}pic xmlns:a="${DRAWINGML}" xmlns:r="${RELATIONS}"><${p}nvPicPr>` +
    `<${p}cNvPr id="${id}" name="Picture ${id}" descr="${escapeXml(alt)}"/>` +
    `<${p}cNvPicPr><a:picLocks noChangeAspect="1"/></${p}cNvPicPr>${prefix === 'p' ? '<p:nvPr/>' : ''}</${p}nvPicPr>` +
    `<${p}blipFill><a:blip r:embed="${relationId}"/><a:stretch><a:fillRect/></a:stretch></${p}blipFill>` +
    `<${p}spPr><a:xfrm><a:off x="${x}" y="${y}"/><a:ext cx="${width}" cy="${height}"/></a:xfrm>` +
    `<a:prstGeom prst="rect"><a:avLst/></a:prstGeom></${p}spPr></${p}pic>`
  );
}
