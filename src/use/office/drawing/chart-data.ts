// Reads a chart, for any kind of document.
import { format, isDateFormat } from 'numfmt';
import { attempt } from '../../../runtime/base/errors.ts';
import type { Value } from '../core/editor.ts';
import type { Element } from '../package/xml.ts';

const MAX_POINTS = 100;

export interface ChartData {
  title: string;
  /** Such as `column`, or `bar+line` for a combination. */
  type: string;
  series: { name?: string; range?: string; categories?: Value[]; values: Value[]; sizes?: Value[] }[];
}

/** The values of the cells that a formula names, where they are at hand. */
type Lookup = (formula: string) => Value[] | undefined;

const DAYS_FROM_1900_TO_1904 = 1462;

function dateOf(serial: number, source: Element | undefined): string {
  let root = source;
  while (root && root.local !== 'chartSpace') root = root.parent;
  const is1904 = /^(1|true)$/.test(root?.child('date1904')?.get('val') ?? '');
  const pattern = Number.isInteger(serial) ? 'yyyy-mm-dd' : serial < 1 ? 'hh:mm:ss' : 'yyyy-mm-dd hh:mm:ss';
  return format(pattern, serial + (is1904 ? DAYS_FROM_1900_TO_1904 : 0));
}

function pointsIn(source: Element | undefined, lookup?: Lookup): Value[] {
  const formula = source?.all('f')[0]?.text;
  const current = formula && lookup?.(formula);
  if (current) return current;
  const points: Value[] = [];
  const isNumeric = source?.local === 'numDim' || source?.child('numRef') || source?.child('numLit');
  const isDate = attempt(() => isDateFormat(source?.all('formatCode')[0]?.text ?? 'General'));
  for (const point of source?.all('pt') ?? []) {
    const index = Number(point.get('idx') ?? points.length);
    const { text } = point.child('v') ?? point;
    const number = isNumeric ? Number.parseFloat(text) : Number.NaN;
    const value = Number.isFinite(number) ? (isDate ? dateOf(number, source) : number) : text;
    // Categories may have several levels, the innermost first.
    if (index < 2 ** 20) points[index] = points[index] === undefined ? value : `${value} / ${points[index]}`;
  }
  return Array.from(points, (each) => each ?? null);
}

const abridged = (points: Value[]): Value[] =>
  points.length > MAX_POINTS ? [...points.slice(0, MAX_POINTS), `… ${points.length - MAX_POINTS} more`] : points;

function textIn(holder: Element | undefined, lookup?: Lookup): string {
  const paragraphs = holder?.child('rich')?.children('p');
  if (paragraphs) return paragraphs.map((each) => each.all('t').reduce((all, { text }) => all + text, '')).join('\n');
  return pointsIn(holder, lookup).join(' ') || (holder?.all('v')[0]?.text ?? '');
}

/** `root` is that of a chart's part. Categories are given with the first series, and then only where they differ. */
export function readChart(root: Element, lookup?: Lookup): ChartData {
  const types = new Set<string>();
  let previous = '[]';
  const series = root.all(['ser', 'series'], ['extLst']).map((each) => {
    const plot = each.parent as Element;
    const isColumn = plot.child('barDir')?.get('val') === 'col';
    types.add(each.get('layoutId') ?? (isColumn ? 'column' : plot.local.replace(/Chart$/, '')));
    // The kinds that came with Office 2016 keep their data apart from their series.
    const data = root.all('data').find((candidate) => candidate.get('id') === each.child('dataId')?.get('val'));
    const source = each.children('val', 'yVal')[0] ?? data?.child('numDim');
    const categories = abridged(pointsIn(each.children('cat', 'xVal')[0] ?? data?.child('strDim'), lookup));
    const isRepeated = JSON.stringify(categories) === previous;
    previous = JSON.stringify(categories);
    return {
      name: textIn(each.child('tx'), lookup) || undefined,
      range: source?.all('f')[0]?.text,
      categories: isRepeated ? undefined : categories,
      values: abridged(pointsIn(source, lookup)),
      sizes: each.child('bubbleSize') && abridged(pointsIn(each.child('bubbleSize'), lookup)),
    };
  });
  return {
    title: textIn(root.child('chart')?.child('title')?.child('tx'), lookup),
    type: [...types].join('+'),
    series,
  };
}
