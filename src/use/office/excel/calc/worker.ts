// Runs IronCalc in a process of its own: a formula may take any time or memory, and WebAssembly gives none back.
import { readFileSync } from 'node:fs';
import { columnNameFromNumber, initSync, Model } from '@ironcalc/wasm';
import type { Value } from '../../core/editor.ts';

/** A sheet's index, a row and a column. The sheets are named `S_0`, `S_1` and so on. */
export type Position = [sheet: number, row: number, column: number];
export type Result = Value | { error: string };

export interface Job {
  sheets: number;
  /** As they would be typed. */
  inputs: [...Position, text: string][];
  /** `size` is the width and height of an array formula that cannot grow. */
  formulas: { at: Position; text: string; size?: [number, number] }[];
}

const CELL_TYPES = { number: 1, boolean: 4, error: 16 };
const PROBES_PER_COLUMN = 1_000_000;

/** For each formula, the rows of its results. */
function run({ sheets, inputs, formulas }: Job): Result[][][] {
  const model = new Model('book', 'en', Intl.DateTimeFormat().resolvedOptions().timeZone, 'en');
  model.pauseEvaluation();
  for (let sheet = 1; sheet <= sheets; sheet++) {
    model.newSheet();
    model.renameSheet(sheet, `S_${sheet - 1}`);
  }
  for (const [sheet, row, column, text] of inputs) model.setUserInput(sheet + 1, row, column, text);

  // IronCalc gives out only formatted values, so a cell of the first sheet turns each into text with all its digits.
  // It also evaluates that sheet first, so the job's order keeps its recursion shallow.
  const probes = new Map<string, [number, number]>();
  function probe([sheet, row, column]: Position): [number, number] {
    const key = `S_${sheet}!${columnNameFromNumber(column)}${row}`;
    let place = probes.get(key);
    if (place) return place;
    place = [(probes.size % PROBES_PER_COLUMN) + 1, Math.floor(probes.size / PROBES_PER_COLUMN) + 1];
    probes.set(key, place);
    model.setUserInput(0, ...place, `=${key}&""`);
    return place;
  }
  for (const { at, text, size } of formulas) {
    if (size) model.setUserArrayFormula(at[0] + 1, at[1], at[2], ...size, `=${text}`);
    else model.setUserInput(at[0] + 1, at[1], at[2], `=${text}`);
    probe(at);
  }
  model.evaluate();

  const areas = formulas.map(({ at: [sheet, row, column] }) => {
    const structure = model.getCellArrayStructure(sheet + 1, row, column);
    const [width = 1, height = 1] = typeof structure === 'string' ? [] : (Object.values(structure)[0] ?? []);
    return Array.from({ length: height }, (_, down) =>
      Array.from({ length: width }, (_, across): Position => [sheet, row + down, column + across]),
    );
  });
  for (const position of areas.flat(2)) probe(position);
  if (probes.size > formulas.length) model.evaluate();

  function resultAt(position: Position): Result {
    const text = model.getFormattedCellValue(0, ...probe(position));
    const type = model.getCellType(position[0] + 1, position[1], position[2]);
    if (type === CELL_TYPES.error) return { error: text };
    if (type === CELL_TYPES.boolean) return text === 'TRUE';
    if (type !== CELL_TYPES.number) return text;
    return Number.isFinite(Number(text)) ? Number(text) : { error: '#NUM!' };
  }
  return areas.map((rows) => rows.map((cells) => cells.map(resultAt)));
}

initSync({ module: readFileSync(new URL('wasm_bg.wasm', import.meta.url)) });
process.stdout.write(JSON.stringify(run(JSON.parse(readFileSync(0, 'utf8')))));
