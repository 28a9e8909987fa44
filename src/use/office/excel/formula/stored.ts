// Between a formula as it is typed and as files store it. Excel calls a whole workbook damaged over one bad formula.
import { parseStructRef, stringifyStructRef } from '@borgar/fx/xlsx';
import { escapeRegExp } from '../../../../runtime/base/strings.ts';
import { invalid } from '../../core/errors.ts';
import type { Book, Place } from '../model/book.ts';
import { mapTokens, quotedSheet } from '../model/references.ts';
import { needsArray } from './arrays.ts';
import { resolveReference } from './resolve.ts';
import { bareName, SIGNATURES } from './signatures.ts';
import { calleeOf, type Expression, parseFormula } from './syntax.ts';

const MAX_LENGTH = 8192;
const MAX_NESTING = 65;

/** A `fixed` array formula fills the cells that it was entered in; a `dynamic` one spills. */
export interface StoredFormula {
  formula: string;
  array?: 'fixed' | 'dynamic';
}

export const displayedFormula = (stored: string): string =>
  `=${stored.includes('_xl') ? mapTokens(stored, ({ text }) => text.replace(/^(_xl(fn|ws|pm|eta)\.)+/, '')) : stored}`;

/** `My Notes!A1` can only mean the sheet of that name. */
function withSheetsQuoted(formula: string, sheets: string[]): string {
  const awkward = sheets.filter((name) => /[^\p{L}\d_.]|^[\d.]|^[a-z]{1,3}\d+$|^(r\d*)?(c\d*)?$/iu.test(name));
  if (awkward.length === 0) return formula;
  const names = awkward.sort((a, b) => b.length - a.length).map(escapeRegExp);
  const pattern = new RegExp(`"(?:[^"]|"")*"|(?<![\\w.\\]\\u0080-\\uffff])(${names.join('|')})!|'(?:[^']|'')+'!`, 'gi');
  return formula.replace(pattern, (text, name) => (name ? `${quotedSheet(name)}!` : text));
}

export function storedFormula(typed: string, book: Book, place: Place): StoredFormula {
  const refusal = (reason: string, suggestion?: string) =>
    invalid(`${JSON.stringify(typed.slice(0, 200))} is not a formula that Excel can read: ${reason}.`, suggestion);
  const inBraces = /^\{\s*=(.*)\}$/s.exec(typed.trim())?.[1];
  const text = withSheetsQuoted((inBraces ?? typed.trim().replace(/^=/, '')).trim(), book.sheetNames);
  if (text.length > MAX_LENGTH) throw refusal(`it is longer than ${MAX_LENGTH} characters`);
  let tree: Expression;
  try {
    tree = parseFormula(text, true);
    if (!tree || text.startsWith('=')) throw new Error('it is empty, or starts with two equal signs');
  } catch (error) {
    throw refusal((error as Error).message, 'Close every bracket and quote, and put commas between arguments.');
  }
  if (tree.type === 'BinaryExpression' && tree.operator === ',')
    throw refusal('a comma stands outside any function', 'Write numbers with a decimal point.');

  const edits: [start: number, end: number, text: string][] = [];
  const replace = ({ loc: [start = 0, end = 0] = [] }: { loc?: number[] }, by: string) => edits.push([start, end, by]);
  const asParameter = (name: string): string => `_xlpm.${name.replace(/^_xlpm\./i, '')}`;

  function checkReference(node: Extract<Expression, { type: 'ReferenceIdentifier' }>, locals: string[]): void {
    const { value, kind } = node;
    if (locals.includes(bareName(value))) return void replace(node, asParameter(value));
    if (/\.:|:\./.test(value.slice(value.lastIndexOf('!') + 1)) && kind !== 'table')
      throw refusal(`a3s cannot store ${value}`, 'Use TRIMRANGE.');
    const target = resolveReference(node, book, place);
    if (kind === 'name' && 'problem' in target && SIGNATURES.has(bareName(value)))
      return void replace(node, `_xleta.${bareName(value)}`);
    if ('problem' in target)
      throw refusal(target.problem, 'Put text in double quotes. office_list shows the sheets and names.');
    if (!('table' in target)) return;
    const structured = kind === 'table' ? parseStructRef(value) : undefined;
    if (structured?.table && !value.includes('[@')) return;
    if (structured) replace(node, stringifyStructRef({ ...structured, table: target.table }, { thisRow: true }));
    else replace(node, `${target.table}[]`);
  }

  function checkCall(node: Extract<Expression, { type: 'CallExpression' }>, name: string, locals: string[]): void {
    const signature = SIGNATURES.get(name);
    const written = text.slice(...(node.callee.loc ?? []));
    if (locals.includes(name)) return void replace(node.callee, asParameter(written));
    if (!signature) {
      if (book.definedName(name, place.tab) !== undefined || book.hasMacros || /^_xl/i.test(written)) return;
      throw refusal(`there is no function ${name}`, 'Use its English name.');
    }
    const { minimum, maximum, storedName } = signature;
    if (node.arguments.length < minimum) throw refusal(`${name} needs at least ${minimum} arguments`);
    if (node.arguments.length > maximum) throw refusal(`${name} takes at most ${maximum} arguments`);
    if (/IFS$/.test(name) && (node.arguments.length - minimum) % 2) throw refusal(`${name} takes conditions in pairs`);
    replace(node.callee, storedName);
  }

  function markSpill(cell: Expression | undefined): void {
    const [start = 0, end = 0] = cell?.loc ?? [];
    if (cell?.type !== 'ReferenceIdentifier' || text[end] !== '#') throw refusal('# must follow a cell directly');
    edits.push([start, start, '_xlfn.ANCHORARRAY('], [end, end + 1, ')']);
  }

  function visit(node: Expression | null, locals: string[], depth: number): void {
    if (depth > MAX_NESTING) throw refusal('its functions are nested too deeply');
    const [start = 0, end = 0] = node?.loc ?? [];
    if (node?.type === 'ReferenceIdentifier') checkReference(node, locals);
    else if (node?.type === 'Literal' && String(node.value).length > 255)
      throw refusal('a text in it is longer than 255 characters', 'Join shorter ones with &.');
    else if (node?.type === 'LetExpression' || node?.type === 'LambdaExpression') {
      edits.push([start, text.indexOf('(', start), node.type === 'LetExpression' ? '_xlfn.LET' : '_xlfn.LAMBDA']);
      const scope = [...locals];
      const declared =
        node.type === 'LetExpression' ? node.declarations : node.params.map((id) => ({ id, init: null }));
      for (const { id, init } of declared) {
        visit(init, scope, depth + 1);
        replace(id, asParameter(id.name));
        scope.push(bareName(id.name));
      }
      visit(node.body, scope, depth + 1);
    } else if (node && 'arguments' in node) {
      const name = node.type === 'CallExpression' ? calleeOf(node) : undefined;
      if (node.type === 'CallExpression' && name) checkCall(node, name, locals);
      else if (node.type === 'CallExpression') visit(node.callee as unknown as Expression, locals, depth);
      else if (node.operator === '#') markSpill(node.arguments[0]);
      else if (node.operator === '@' && isArray) edits.push([start, start + 1, '_xlfn.SINGLE('], [end, end, ')']);
      else if (node.operator === '@') edits.push([start, start + 1, '']);
      for (const each of node.arguments) visit(each, locals, depth + Number(node.type === 'CallExpression'));
    }
  }

  const isArray = inBraces !== undefined || needsArray(tree, book, place);
  visit(tree, [], 0);
  let formula = text;
  for (const [start, end, by] of edits.sort((a, b) => b[0] - a[0] || b[1] - a[1]))
    formula = formula.slice(0, start) + by + formula.slice(end);
  return { formula: formula.trim(), array: inBraces !== undefined ? 'fixed' : isArray ? 'dynamic' : undefined };
}
