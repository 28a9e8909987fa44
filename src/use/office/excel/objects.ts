// All that a sheet holds besides its cells, as nodes such as /Sheet1/chart[1].
import { posix } from 'node:path';
import { attempt } from '../../../runtime/base/errors.ts';
import type { Item, Value } from '../core/editor.ts';
import { readChart } from '../drawing/chart-data.ts';
import { type Element, isOn } from '../package/xml.ts';
import { displayedFormula } from './formula/stored.ts';
import type { Book } from './model/book.ts';
import { areaName, areaOf, cellName, tokensOf } from './model/references.ts';
import { nameOf } from './model/tabs.ts';

/** A header or footer with only the sheet's name or the page number, as LibreOffice gives every sheet. */
const BOILERPLATE = /^(&"[^"]*"|&K[\da-f]{6}|&\d+(?!\d)|&[LCRAPN]|Page|\s)*$/i;

interface Found {
  kind: string;
  value: Value;
  details?: Record<string, unknown>;
  remove?(): void;
}

/** A chart shows its cells as they are now, and not the copy of them that it stores. */
function currentValues(book: Book, formula: string): Value[] | undefined {
  const [token, another] = tokensOf(formula);
  const area = !another && areaOf(token?.range ?? '');
  const [tab] = book.tabsIn(token?.sheet ?? '');
  return area && tab && (area.top === area.bottom || area.left === area.right)
    ? attempt(() => book.valuesIn(tab, area))
    : undefined;
}

function* drawnIn(book: Book, part: string): Iterable<Found> {
  const { parts } = book;
  const linkIn = (id?: string) => parts.related(part).find((each) => each.id === id);
  for (const shape of parts.xml(part).all(['graphicFrame', 'pic', 'sp', 'cxnSp'], ['Fallback'])) {
    let anchor = shape;
    while (anchor.parent?.parent?.name) anchor = anchor.parent;
    const [from] = anchor.all('from');
    const at = from && cellName(Number(from.child('row')?.text) + 1, Number(from.child('col')?.text) + 1);
    const [properties] = shape.all('cNvPr');
    const details = {
      at,
      alt: properties?.get('descr') || undefined,
      hidden: isOn(properties?.get('hidden')) || undefined,
    };
    const link = linkIn(shape.all('chart')[0]?.get('\\w+:id') ?? shape.all('blip')[0]?.get('\\w+:embed'));
    function remove(): void {
      (shape.parent?.local === 'grpSp' ? shape : anchor).remove();
      if (link && !parts.xml(part).outer.includes(`"${link.id}"`)) parts.unlink(link);
    }
    if (shape.local === 'graphicFrame' && link) {
      const { title, ...data } = readChart(parts.xml(link.part), (formula) => currentValues(book, formula));
      yield { kind: 'chart', value: title, details: { ...details, ...data }, remove };
    } else if (shape.local === 'pic')
      yield { kind: 'picture', value: link ? posix.basename(link.part) : '', details, remove };
    else {
      const text = shape.all('p').map((paragraph) =>
        paragraph
          .all('t')
          .map((each) => each.text)
          .join(''),
      );
      yield { kind: 'shape', value: text.join('\n'), details: { name: properties?.get('name'), ...details }, remove };
    }
  }
}

function* foundOn(book: Book, tab: Element): Iterable<Found> {
  const { parts } = book;
  const root = parts.xml(book.partOf(tab));
  const all = (...locals: string[]) => root.all(locals, ['sheetData', 'Fallback', 'customSheetViews']);
  const rangesOf = (element?: Element) => element?.get('sqref') ?? element?.child('sqref')?.text ?? '';
  const formulasIn = (element: Element) => {
    const formulas = element.children('formula', 'formula1', 'formula2', 'f').map(({ text }) => displayedFormula(text));
    return formulas.length > 0 ? formulas : undefined;
  };
  for (const { name, area, body, columnNames } of book.tables(tab))
    yield {
      kind: 'table',
      value: name,
      details: { range: areaName(area), columns: columnNames, totals: body.bottom < area.bottom || undefined },
    };
  for (const part of book.partsOf(tab, 'drawing')) yield* drawnIn(book, part);
  for (const pivot of book.partsOf(tab, 'pivotTable').map((part) => parts.xml(part)))
    yield {
      kind: 'pivotTable',
      value: pivot.get('name') ?? '',
      details: { range: pivot.child('location')?.get('ref') },
    };
  for (const filter of root.children('autoFilter')) yield { kind: 'filter', value: filter.get('ref') ?? '' };
  for (const rule of all('dataValidation', 'cfRule')) {
    const isValidation = rule.local === 'dataValidation';
    const details = {
      type: rule.get('type'),
      operator: rule.get('operator'),
      formulas: formulasIn(rule),
      prompt: rule.get('prompt'),
    };
    yield {
      kind: isValidation ? 'validation' : 'conditionalFormat',
      value: rangesOf(isValidation ? rule : rule.parent),
      details,
    };
  }
  for (const line of all('sparkline'))
    yield { kind: 'sparkline', value: rangesOf(line), details: { range: line.child('f')?.text } };
  for (const each of all('oleObject', 'control'))
    yield { kind: each.local, value: each.get('name') ?? each.get('progId') ?? '' };
  for (const { local, text } of root.child('headerFooter')?.children() ?? [])
    if (!BOILERPLATE.test(text)) yield { kind: local.endsWith('Header') ? 'header' : 'footer', value: text };
}

export function objectsOf(book: Book, tab: Element): { item: Item; remove?(): void }[] {
  const counts = new Map<string, number>();
  return [...foundOn(book, tab)].map(({ kind, value, details, remove }) => {
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return { item: { node: `/${nameOf(tab)}/${kind}[${counts.get(kind)}]`, value, ...definedIn(details) }, remove };
  });
}

export const definedIn = (details: Record<string, unknown> = {}): Record<string, unknown> =>
  Object.fromEntries(Object.entries(details).filter(([, detail]) => detail !== undefined));
