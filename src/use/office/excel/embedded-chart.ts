import { widest } from '../core/blocks.ts';
import type { OperationOf } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import { addChart } from '../drawing/chart.ts';
import { Package } from '../package/package.ts';
import { writeZip } from '../package/zip.ts';
import { rangeFormula } from './model/references.ts';
import { createWorkbook } from './model/tabs.ts';
import { Workbook } from './workbook.ts';

const XLSX = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';

/** A chart for a document or slide, with the workbook that Office opens to edit its data. Gives its `<a:graphic>`. */
export function addEmbeddedChart(parts: Package, from: string, operation: OperationOf<'add_chart'>): string {
  const { type, title, rows, data } = operation;
  if (!rows || data) throw invalid('Outside a workbook, a chart takes its values from `rows`, not `data`.');
  const range = (top: number, bottom: number, column: number) => ({
    formula: rangeFormula('Sheet1', { top, bottom, left: column, right: column }),
    values: rows.slice(top - 1, bottom).map((row) => row[column - 1] ?? null),
  });
  const width = widest(rows);
  const series = Array.from({ length: width - 1 }, (_, at) => ({
    name: range(1, 1, at + 2),
    values: range(2, rows.length, at + 2),
  }));
  const { part, graphic } = addChart(parts, from, { type, title, categories: range(2, rows.length, 1), series });

  const book = Package.empty();
  createWorkbook(book, `${XLSX}.main+xml`);
  new Workbook(book).operations.set_cells?.({ op: 'set_cells', node: '/Sheet1/A1', rows }, []);
  const name = `${parts.folder}/embeddings/workbook#.xlsx`;
  const { id } = parts.add(part, 'package', name, XLSX, writeZip(book.entries()));
  parts.xml(part).insert(`<c:externalData r:id="${id}"><c:autoUpdate val="0"/></c:externalData>`);
  return graphic;
}
