import { A3sError } from '../base/errors.ts';
import { readPdfPages } from '../base/pdf/pdf.ts';
import { plural } from '../base/strings.ts';

/** A PDF's text with a heading for each page. `wanted` is a list such as `1,3-5`. */
export async function showPdf(name: string, bytes: Buffer, wanted: string | undefined, signal: AbortSignal) {
  const { pages, problem } = await readPdfPages(bytes, signal);
  if (!pages.some((page) => page.trim())) {
    throw new A3sError(
      'TOOL_FAILED',
      `${name} could not be read: ${problem ?? 'it has no text, and may be a scan.'}`,
      problem ? undefined : 'Turn its pages into images, as with pdftoppm, and read those.',
    );
  }
  const ranges = (wanted ?? '1-').split(',').map((range) => range.split('-').map((end) => Number(end) || Infinity));
  const isWanted = (page: number) => ranges.some(([first = 1, last = first]) => page >= first && page <= last);
  const total = problem ? '' : ` of ${pages.length}`;
  const shown = pages.flatMap((page, n) =>
    isWanted(n + 1) ? `[Page ${n + 1}${total}]\n${page.trim() || '[No text.]'}` : [],
  );
  const note = problem && `Only the first ${plural(pages.length, 'page')} could be read: ${problem}`;
  if (shown.length > 0) return { text: shown.join('\n'), note };
  throw new A3sError('TOOL_FAILED', note ?? `${name} has ${plural(pages.length, 'page')}.`);
}
