// Makes a chart, for any kind of document.
import type { OperationOf, Value } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import { type Package, RELATIONS, SCHEMAS } from '../package/package.ts';
import { escapeXml } from '../package/xml.ts';
import { DRAWINGML, EMU_PER_CM } from './picture.ts';

const CHARTML = `${SCHEMAS}/drawingml/2006/chart`;
/** Office's own accents, for a file that has no theme to take them from. */
const COLORS = ['4472C4', 'ED7D31', 'A5A5A5', 'FFC000', '5B9BD5', '70AD47', '264478', '9E480E', '636363', '997300'];
const GRIDLINE = '<a:ln w="9525"><a:solidFill><a:srgbClr val="D9D9D9"/></a:solidFill></a:ln>';
const MAX_SERIES = 255;
export const CHART_SIZE = { width: 15 * EMU_PER_CM, height: 8 * EMU_PER_CM };

/** Cells of a workbook, and what they hold now. */
export interface ChartRange {
  formula: string;
  values: Value[];
  numberFormat?: string;
}

export interface Chart extends Pick<OperationOf<'add_chart'>, 'type' | 'title'> {
  categories: ChartRange;
  series: { name: ChartRange; values: ChartRange }[];
}

/** Adds the chart's part and links it from the part `from`. `graphic` is the `<a:graphic>` that shows it there. */
export function addChart(parts: Package, from: string, chart: Chart): { part: string; graphic: string } {
  const name = `${parts.folder}/charts/chart#.xml`;
  const hasTheme = parts.names.some((each) => /\/theme\/[^/]+\.xml$/.test(each));
  const { id, part } = parts.add(from, 'chart', name, 'drawingml.chart', chartMarkup(chart, hasTheme));
  const link = `<c:chart xmlns:c="${CHARTML}" xmlns:r="${RELATIONS}" r:id="${id}"/>`;
  const graphic = `<a:graphic xmlns:a="${DRAWINGML}"><a:graphicData uri="${CHARTML}">${link}</a:graphicData></a:graphic>`;
  return { part, graphic };
}

const tag = (name: string, ...inner: string[]): string => `<c:${name}>${inner.join('')}</c:${name}>`;
const settings = (values: Record<string, string | number>): string =>
  Object.entries(values)
    .map(([name, value]) => `<c:${name} val="${value}"/>`)
    .join('');
const isNumeric = ({ values }: ChartRange): boolean =>
  values.every((each) => each === null || typeof each === 'number');

function rangeMarkup(kind: 'num' | 'str', { formula, values, numberFormat = 'General' }: ChartRange): string {
  const points = values.map((value, index) =>
    value === null || (kind === 'num' && typeof value !== 'number')
      ? ''
      : `<c:pt idx="${index}">${tag('v', escapeXml(String(value)))}</c:pt>`,
  );
  const format = kind === 'num' ? tag('formatCode', escapeXml(numberFormat)) : '';
  const cache = tag(`${kind}Cache`, format, settings({ ptCount: values.length }), points.join(''));
  return tag(`${kind}Ref`, tag('f', escapeXml(formula)), cache);
}

function check({ type, categories, series }: Chart): void {
  const layout = 'The first row names the series, the first column holds the categories, and the rest are numbers.';
  if (series.length === 0 || categories.values.length === 0) throw invalid('The chart has no data.', layout);
  if (series.length > MAX_SERIES) throw invalid(`A chart takes at most ${MAX_SERIES} series.`, layout);
  if (type === 'pie' && series.length > 1) throw invalid('A pie chart shows one series.', 'Give two columns.');
  if (type === 'scatter' && !isNumeric(categories))
    throw invalid('A scatter chart needs numbers in its first column.', 'Use a line chart for categories.');
  const text = series.find(({ values }) =>
    values.values.some((each) => typeof each === 'string' && /^[^#]/.test(each)),
  );
  if (text) throw invalid(`The series ${text.name.values[0]} holds text, which would be drawn as 0.`, layout);
}

function seriesMarkup({ type, categories, series }: Chart, hasTheme: boolean): string {
  const fill = (index: number): string => {
    const accent = `<a:schemeClr val="accent${index + 1}"/>`;
    return `<a:solidFill>${hasTheme && index < 6 ? accent : `<a:srgbClr val="${COLORS[index % COLORS.length]}"/>`}</a:solidFill>`;
  };
  const look = (index: number): string => {
    if (type === 'pie')
      return categories.values.map((_, idx) => tag('dPt', settings({ idx }), tag('spPr', fill(idx)))).join('');
    if (type === 'line')
      return tag('spPr', `<a:ln w="28575">${fill(index)}</a:ln>`) + tag('marker', settings({ symbol: 'none' }));
    if (type === 'area') return tag('spPr', fill(index));
    if (type !== 'scatter') return tag('spPr', fill(index)) + settings({ invertIfNegative: 0 });
    const marker = tag('marker', settings({ symbol: 'circle', size: 7 }), tag('spPr', fill(index)));
    return tag('spPr', '<a:ln w="28575"><a:noFill/></a:ln>') + marker;
  };
  const labels = rangeMarkup(isNumeric(categories) ? 'num' : 'str', categories);
  return series
    .map(({ name, values }, index) =>
      tag(
        'ser',
        settings({ idx: index, order: index }),
        tag('tx', rangeMarkup('str', name)),
        look(index),
        tag(type === 'scatter' ? 'xVal' : 'cat', labels),
        tag(type === 'scatter' ? 'yVal' : 'val', rangeMarkup('num', values)),
        type === 'line' || type === 'scatter' ? settings({ smooth: 0 }) : '',
      ),
    )
    .join('');
}

function plotMarkup({ type }: Chart, series: string): string {
  if (type === 'pie') return tag('pieChart', settings({ varyColors: 1 }), series);
  const isBar = type === 'bar' || type === 'column';
  const bars = { barDir: type === 'bar' ? 'bar' : 'col', grouping: 'clustered' };
  const style = isBar
    ? settings(bars)
    : settings(type === 'scatter' ? { scatterStyle: 'lineMarker' } : { grouping: 'standard' });
  const axis = (name: string, id: number, axPos: string, grid = ''): string =>
    tag(
      name,
      settings({ axId: id }),
      tag('scaling', settings({ orientation: 'minMax' })),
      settings({ delete: 0, axPos }),
      grid,
      '<c:numFmt formatCode="General" sourceLinked="1"/>',
      settings({
        majorTickMark: 'out',
        minorTickMark: 'none',
        tickLblPos: 'nextTo',
        crossAx: 3 - id,
        crosses: 'autoZero',
      }),
      name === 'valAx' ? settings({ crossBetween: isBar || type === 'line' ? 'between' : 'midCat' }) : '',
    );
  const axisIds = settings({ axId: 1 }) + settings({ axId: 2 });
  return (
    tag(`${isBar ? 'bar' : type}Chart`, style, settings({ varyColors: 0 }), series, axisIds) +
    axis(type === 'scatter' ? 'valAx' : 'catAx', 1, type === 'bar' ? 'l' : 'b') +
    axis('valAx', 2, type === 'bar' ? 'b' : 'l', tag('majorGridlines', tag('spPr', GRIDLINE)))
  );
}

function chartMarkup(chart: Chart, hasTheme: boolean): string {
  check(chart);
  const text = `<a:bodyPr/><a:p><a:r><a:t>${escapeXml(chart.title ?? '')}</a:t></a:r></a:p>`;
  const body = tag(
    'chart',
    chart.title ? tag('title', tag('tx', tag('rich', text)), settings({ overlay: 0 })) : '',
    settings({ autoTitleDeleted: chart.title ? 0 : 1 }),
    tag('plotArea', '<c:layout/>', plotMarkup(chart, seriesMarkup(chart, hasTheme))),
    tag('legend', settings({ legendPos: 'b', overlay: 0 })),
    settings({ plotVisOnly: 1, dispBlanksAs: 'gap' }),
  );
  return `<c:chartSpace xmlns:c="${CHARTML}" xmlns:a="${DRAWINGML}" xmlns:r="${RELATIONS}">${settings({ roundedCorners: 0 })}${body}</c:chartSpace>`;
}
