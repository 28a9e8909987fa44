import { type Document, type Page, WORKING_AREA } from './image.ts';
import type { Libraries } from './libraries.ts';
import { type Source, unreadable } from './source.ts';

/** Pixels to a point: 216 dpi, at which print of 6 points still reads. */
const SCALE = 3;

/** Pages are drawn whole, since a scan may be stored in strips or layers, turned, or with typed text over it. */
export async function openPdf({ pdfium, sharp }: Libraries, { path, bytes }: Source): Promise<Document> {
  const refuse = ({ message }: Error): never => {
    if (/password/i.test(message)) throw unreadable(path, 'needs a password', 'Save a copy without one.');
    throw unreadable(path, `is a damaged PDF (${message})`, 'Scan or export it again.');
  };
  // The library's memory only grows, so each document gets an instance of its own, which is collected with it.
  const pdf = await (await pdfium().init()).loadDocument(bytes).catch(refuse);
  const draw = async (number: number): Promise<Page> => {
    const page = pdf.getPage(number - 1);
    const { originalWidth: width, originalHeight: height } = page.getOriginalSize();
    if (!(width >= 1 && height >= 1)) throw new Error(`page ${number} has no size`);
    const scale = Math.min(SCALE, Math.sqrt(WORKING_AREA / (width * height)));
    const size = { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
    const toRgb = ({ data }: { data: Uint8Array }) =>
      sharp(data, { raw: { ...size, channels: 4 } })
        .removeAlpha()
        .raw()
        .toBuffer();
    const { data } = await page.render({ ...size, render: toRgb, renderFormFields: true });
    return { width: Math.round(width), height: Math.round(height), pixels: { ...size, data } };
  };
  return { pageCount: pdf.getPageCount(), page: (number) => draw(number).catch(refuse) };
}
