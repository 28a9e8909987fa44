import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util';
import { A3sError, attempt } from '../../base/errors.ts';
import { tryParseObject } from '../../base/json.ts';
import { isObject } from '../../base/validate.ts';

/** Jupyter notebooks are shown by cell, and an edit of what was shown changes that cell's source and nothing else. */

type Cell = Record<string, unknown>;

const MAX_OUTPUT_LINES = 30;
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const SOURCE = new RegExp(
  String.raw`("source"\s*:\s*)(${STRING}|\[(\s*)(?:${STRING}(?:\s*,\s*${STRING})*(\s*))?\])`,
  'g',
);
/** Stands for a line that is no source, so that an edit cannot match it and lines keep their numbers. */
const FILLER = '\0\n';

export const isNotebook = (name: string): boolean => /\.ipynb$/i.test(name);

export function cellsIn(json: string): Cell[] | undefined {
  const cells = tryParseObject(json)?.cells;
  return Array.isArray(cells) && cells.every(isObject) ? cells : undefined;
}

const joined = (text: unknown): string => [text ?? []].flat().join('');

export const showCells = (cells: Cell[]): string =>
  cells
    .flatMap((cell, n) => [`[Cell ${n + 1}: ${cell.cell_type}]`, joined(cell.source), ...outputLines(cell)])
    .join('\n');

function outputLines({ outputs }: Cell): string[] {
  const texts = (Array.isArray(outputs) ? outputs : [])
    .filter(isObject)
    .map(({ text, data, ename, evalue, traceback }) => {
      if (ename) return Array.isArray(traceback) && traceback.length > 0 ? traceback.join('\n') : `${ename}: ${evalue}`;
      if (!isObject(data)) return joined(text).trimEnd();
      const images = Object.keys(data).filter((type) => type.startsWith('image/'));
      const shown = joined(data['text/markdown'] ?? data['text/plain']);
      return [shown || [], (shown ? images : Object.keys(data)).map((type) => `[${type}]`)].flat().join('\n');
    });
  if (texts.length === 0) return [];
  const lines = stripVTControlCharacters(texts.join('\n')).split('\n');
  const excess = lines.length - MAX_OUTPUT_LINES;
  if (excess > 1) lines.splice(MAX_OUTPUT_LINES / 2, excess, `[… ${excess} lines left out]`);
  return ['[Output]', ...lines];
}

/** Applies `edit` to the cells' sources, or failing that to the JSON itself, as long as it stays a notebook. */
export function editNotebook(json: string, edit: (text: string) => string): string {
  const cells = cellsIn(json);
  if (!cells) return edit(json);
  try {
    const shown = cells.map((cell) => `${FILLER}${joined(cell.source)}\n${FILLER.repeat(outputLines(cell).length)}`);
    const [, ...sources] = edit(shown.join('') + FILLER).split(/\n?(?:\0\n)+/);
    return withSources(json, cells, sources);
  } catch (error) {
    // If this fails too, the first error is told: it is about the text that the model was shown.
    const edited = attempt(() => edit(json));
    if (edited !== undefined && cellsIn(edited)) return edited;
    throw new A3sError(
      'TOOL_FAILED',
      A3sError.from(error).explanation.replaceAll('\0', ''),
      "In a notebook, match text within one cell's source, without the [Cell] and [Output] lines. To add or remove cells, change the JSON with a script.",
    );
  }
}

function withSources(json: string, cells: Cell[], sources: string[]): string {
  let next = 0;
  const edited = json.replace(SOURCE, (whole, key: string, value: string, opening = '', closing = '') => {
    const old = JSON.parse(value);
    // Metadata may have a key of this name too.
    if (!isDeepStrictEqual(old, cells[next]?.source)) return whole;
    const source = sources[next++] ?? '';
    if (source === joined(old)) return whole;
    if (typeof old === 'string') return key + JSON.stringify(source);
    const lines = (source.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => JSON.stringify(line));
    return lines.length === 0 ? `${key}[]` : `${key}[${opening}${lines.join(`,${opening}`)}${closing}]`;
  });
  const written = cellsIn(edited)?.map(({ source }) => joined(source));
  if (isDeepStrictEqual(written, sources.slice(0, -1))) return edited;
  throw new A3sError('TOOL_FAILED', 'The change does not stay within the cells.');
}
