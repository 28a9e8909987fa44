// Evaluates one formula by Excel's rules for references, arrays and errors. No library serves: HyperFormula is GPL,
// and IronCalc 0.8 gives wrong numbers without an error, as for ROUND(1.005,2) and AVERAGE(IF(A1:A2>2,B1:B2)).
import type { CallExpression, ReferenceIdentifier } from '@borgar/fx/xlsx';
import { attempt } from '../../../../runtime/base/errors.ts';
import { resolveReference } from '../formula/resolve.ts';
import { bareName, SIGNATURES, type Signature } from '../formula/signatures.ts';
import { BRANCHING, calleeOf, type Expression, parseFormula } from '../formula/syntax.ts';
import type { Place } from '../model/book.ts';
import { type Area, cellArea, cellName, covers, EVERYTHING, enclosing, overlap } from '../model/references.ts';
import { ARRAYS } from './arrays.ts';
import type { Cells } from './cells.ts';
import { DATES } from './dates.ts';
import { BRANCHES, LOGIC } from './logic.ts';
import { LOOKUP } from './lookup.ts';
import { MATH, power } from './math.ts';
import { COMPARISONS, STATISTICS } from './statistics.ts';
import { limited, TEXT } from './text.ts';
import {
  CellError,
  caught,
  compare,
  DIV0,
  type Functions,
  fail,
  Grid,
  lastSum,
  REF,
  type Reference,
  type Result,
  type Scalar,
  toBoolean,
  toGrid,
  toNumber,
  toScalar,
  toText,
  toValue,
  Unknown,
  VALUE,
} from './values.ts';

const FUNCTIONS: Functions = { ...MATH, ...STATISTICS, ...TEXT, ...DATES, ...LOOKUP, ...ARRAYS, ...LOGIC };
const SUBTOTALS = [
  'AVERAGE',
  'COUNT',
  'COUNTA',
  'MAX',
  'MIN',
  'PRODUCT',
  'STDEV',
  'STDEVP',
  'SUM',
  'VAR',
  'VARP',
] as const;
/** These came from an add-in, and take no boolean for a number. */
const STRICT = /^(EDATE|EOMONTH|IS(EVEN|ODD)|MROUND|NETWORKDAYS|QUOTIENT|RANDBETWEEN|WEEKNUM|WORKDAY)$/;
const CONVERSIONS: Record<string, (value: Scalar) => Scalar> = { n: toNumber, t: toText, b: toBoolean, v: toValue };
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / (b || fail(DIV0)),
  '^': power,
};

interface Scope {
  /** Whether a range gives all its values where one is wanted, or only that in the formula's own row or column. */
  asArray: boolean;
  locals: Map<string, Result>;
}

function operate(operator: string, a: Scalar, b?: Scalar): Scalar {
  if (b === undefined) return operator === '+' ? a : operator === '-' ? -toNumber(a) : toNumber(a) / 100;
  if (operator === '&') return limited(toText(a) + toText(b));
  return (
    COMPARISONS[operator]?.(compare(toValue(a), toValue(b))) ??
    ARITHMETIC[operator]?.(toNumber(a), toNumber(b)) ??
    VALUE
  );
}

/** Calls `calculate` once, or for each position if some of `operands` are arrays. */
function broadcast(operands: Result[], calculate: (values: Scalar[]) => Result): Result {
  const arrays = operands.filter((each): each is Grid => each instanceof Grid && each.size > 1);
  if (arrays.length === 0) return calculate(operands.map(toScalar));
  const largest = (side: 'height' | 'width') => Math.max(...arrays.map((grid) => grid[side]));
  return Grid.of(largest('height'), largest('width'), (row, column) =>
    toScalar(calculate(operands.map((each) => (each instanceof Grid ? each.stretched(row, column) : toScalar(each))))),
  );
}

function unionOf(grids: Grid[]): Grid {
  const values = grids.flatMap((grid) => grid.values);
  const union = new Grid(values.length, 1, (row) => values[row] ?? null);
  union.isUnion = true;
  return union;
}

const referenceIn = (result: Result): Reference =>
  toGrid(result).reference ?? fail(toScalar(result) instanceof CellError ? (toScalar(result) as CellError) : VALUE);

export class Evaluator {
  readonly #cells: Cells;
  readonly #place: Place;
  readonly #isArray: boolean;

  constructor(cells: Cells, place: Place, isArray: boolean) {
    this.#cells = cells;
    this.#place = place;
    this.#isArray = isArray;
  }

  run(formula: string): Grid {
    const tree = attempt(() => parseFormula(formula)) ?? fail(new Unknown('a3s cannot parse it'));
    const scope = { asArray: this.#isArray, locals: new Map() };
    const isBracketed = /^\(.*\)$/s.test(formula) && attempt(() => parseFormula(formula.slice(1, -1)));
    const endsInSum = tree.type === 'BinaryExpression' && /^[-+]$/.test(tree.operator) && !isBracketed;
    const result = caught(() =>
      endsInSum
        ? broadcast(
            tree.arguments.map((each) => this.#operand(each, scope)),
            ([a = null, b = null]) => lastSum(toNumber(a), tree.operator === '-' ? -toNumber(b) : toNumber(b)),
          )
        : this.#operand(tree, scope),
    );
    const grid = toGrid(result);
    return this.#isArray ? Grid.of(grid.height, grid.width, grid.at) : toGrid(toScalar(grid));
  }

  #evaluate(node: Expression | null, scope: Scope): Result {
    this.#cells.checkTime();
    return caught((): Result => {
      switch (node?.type) {
        case 'Literal':
          return node.value;
        case 'ErrorLiteral':
          return new CellError(node.value);
        case 'ArrayExpression':
          return Grid.fromRows(node.elements.map((row) => row.map((each) => toScalar(this.#evaluate(each, scope)))));
        case 'ReferenceIdentifier':
          return this.#reference(node, scope);
        case 'UnaryExpression':
        case 'BinaryExpression':
          return this.#operation(node.operator, node.arguments, scope);
        case 'CallExpression':
          return this.#call(node, scope);
        case 'LetExpression': {
          const inner = { ...scope, locals: new Map(scope.locals) };
          for (const { id, init } of node.declarations)
            inner.locals = new Map(inner.locals).set(bareName(id.name), this.#evaluate(init, { ...inner }));
          return this.#evaluate(node.body, inner);
        }
        case 'LambdaExpression':
          return (...args) => {
            if (node.params.some(({ name }) => name.startsWith('_xlop.')))
              throw new Unknown('it has optional parameters');
            if (args.length !== node.params.length) return VALUE;
            const given = node.params.map(({ name }, at) => [bareName(name), args[at] ?? null] as const);
            return this.#evaluate(node.body, { asArray: true, locals: new Map([...scope.locals, ...given]) });
          };
        default:
          return null;
      }
    });
  }

  /** Evaluates a node where one value is wanted. */
  #operand(node: Expression | null, scope: Scope): Result {
    const result = this.#evaluate(node, scope);
    if (result instanceof Grid && result.isUnion) return VALUE;
    return scope.asArray ? result : this.#intersected(result);
  }

  #intersected(result: Result): Result {
    if (!(result instanceof Grid) || !result.reference || result.size === 1) return result;
    const { area } = result.reference;
    const row = result.height === 1 ? area.top : this.#place.row;
    const column = result.width === 1 ? area.left : this.#place.column;
    return covers(area, row, column) ? result.slice(row - area.top, column - area.left, 1, 1) : VALUE;
  }

  #reference(node: ReferenceIdentifier, scope: Scope): Result {
    const name = bareName(node.value);
    if (scope.locals.has(name)) return scope.locals.get(name) ?? null;
    const builtIn = /^_xleta\./i.test(node.value) && SIGNATURES.get(name);
    if (builtIn) return (...args) => caught(() => this.#apply(name, builtIn, args));
    const target = resolveReference(node, this.#cells.book, this.#place);
    if ('problem' in target) throw new Unknown(target.problem);
    if ('area' in target) {
      // A range that stays the same when its formula is filled down is read once.
      const isFixed = !/(^|[!:])\$?[A-Z]+\d/i.test(node.value);
      const grids = target.tabs.map((tab) => this.#cells.range(tab, target.area, isFixed));
      return grids.length > 1 ? unionOf(grids) : (grids[0] as Grid);
    }
    if (!target.meaning) throw new Unknown(`it needs ${node.value}, which a3s cannot read`);
    return this.#evaluate(target.meaning, { asArray: true, locals: new Map() });
  }

  #operation(operator: string, operands: Expression[], scope: Scope): Result {
    if (!/^[@#:, ]$/.test(operator))
      return broadcast(
        operands.map((each) => this.#operand(each, scope)),
        ([a = null, b]) => operate(operator, a, b),
      );
    const [first = null, second = null] = operands.map((each) => this.#evaluate(each, scope));
    if (operator === '@') return toScalar(this.#intersected(first));
    if (operator === ',') return unionOf([toGrid(first), toGrid(second)]);
    const { tab, area } = referenceIn(first);
    if (operator === '#') return this.#cells.spill(tab, area.top, area.left);
    const other = referenceIn(second);
    if (other.tab !== tab) throw new Unknown('it joins ranges of two sheets');
    const joined = operator === ':' ? enclosing(area, other.area) : overlap(area, other.area);
    return joined ? this.#cells.range(tab, joined) : new CellError('#NULL!');
  }

  #call(node: CallExpression, scope: Scope): Result {
    const name = calleeOf(node);
    const signature = name && !scope.locals.has(name) ? SIGNATURES.get(name) : undefined;
    if (!name || !signature) {
      const callee = name ? { type: 'ReferenceIdentifier', kind: 'name', value: name } : node.callee;
      const lambda = this.#evaluate(callee as Expression, scope);
      return typeof lambda === 'function'
        ? lambda(...node.arguments.map((each) => this.#evaluate(each, scope)))
        : VALUE;
    }
    if (BRANCHING.test(name)) return this.#branch(name, node.arguments, scope);
    if (name === 'SINGLE' || name === 'ANCHORARRAY')
      return this.#operation(name === 'SINGLE' ? '@' : '#', node.arguments, scope);
    const args = node.arguments.map((argument, index) => {
      const kind = signature.kindAt(index);
      if (!argument && kind !== 'r' && (STRICT.test(name) || name === 'MMULT'))
        throw new Unknown(`it leaves an argument of ${name} empty`);
      // To a newer function an empty argument is one left out; to an older one it is 0.
      if (!argument) return signature.isNewer || (name === 'OFFSET' && index > 2) ? undefined : null;
      if (kind !== 'a' && kind !== 'r') return this.#operand(argument, scope);
      return this.#evaluate(argument, kind === 'a' ? { ...scope, asArray: true } : scope);
    });
    const result = this.#apply(name, signature, args);
    return /^(ROW|COLUMN)$/.test(name) && !scope.asArray ? toScalar(result) : result;
  }

  /** Only the branch that is taken is evaluated, unless the condition is an array. */
  #branch(name: string, nodes: Expression[], scope: Scope): Result {
    const own = scope.locals.size > 0 ? scope : { ...scope, asArray: this.#isArray };
    const pick = BRANCHES[name] as (first: Scalar) => number;
    const missing = name === 'IF' ? false : VALUE;
    const first = this.#operand(nodes[0] ?? null, own);
    if (toGrid(first).size === 1) {
      const index = pick(toScalar(first));
      if (index === 0) return toScalar(first);
      return index < nodes.length ? (this.#evaluate(nodes[index] ?? null, scope) ?? 0) : missing;
    }
    return broadcast([first, ...nodes.slice(1).map((each) => this.#evaluate(each, scope) ?? 0)], (values) => {
      const index = pick(values[0] ?? null);
      return index < values.length ? (values[index] ?? 0) : missing;
    });
  }

  #apply(name: string, { kindAt, maximum }: Signature, args: (Result | undefined)[]): Result {
    const calculate = (FUNCTIONS[name] ?? this.#placeFunctions[name]) as ((...args: unknown[]) => Result) | undefined;
    if (!calculate) throw new Unknown(`a3s does not calculate ${name}`);
    if (this.#cells.book.is1904 && (name in DATES || name === 'TEXT')) throw new Unknown('its dates count from 1904');
    if (kindAt(maximum - 1) !== 'r' && args.some((each) => each instanceof Grid && each.isUnion))
      throw new Unknown(`it gives ${name} several areas`);
    const isWhole = (index: number) => /[ar]/.test(kindAt(index));
    const wholes = args.map((each, index) =>
      each === undefined || typeof each === 'function' || !isWhole(index) ? each : toGrid(each),
    );
    if (wholes.some((each, index) => typeof each === 'function' && (index === 0 || !(name in ARRAYS)))) return VALUE;
    return broadcast(
      args.map((each, index) => (isWhole(index) ? null : (each ?? null))),
      (values) =>
        STRICT.test(name) && values.some((value) => typeof value === 'boolean')
          ? VALUE
          : calculate(
              ...values.map((value, index) =>
                isWhole(index) || args[index] === undefined
                  ? wholes[index]
                  : (CONVERSIONS[kindAt(index)]?.(value) ?? value),
              ),
            ),
    );
  }

  /** The functions that need to know where cells are. */
  get #placeFunctions(): Functions {
    const cells = this.#cells;
    const { row, column } = this.#place;
    const rangeAt = ({ tab }: Reference, area: Area) =>
      covers(EVERYTHING, area.top, area.left) && covers(EVERYTHING, area.bottom, area.right)
        ? cells.range(tab, area)
        : REF;
    const own = cells.book.sheet(this.#place.tab).formulas.get(cellName(row, column));
    const here = cells.range(this.#place.tab, (!own?.isDynamic && own?.spill) || cellArea(row, column));
    return {
      ROW: (grid = here) => Grid.of(grid.height, 1, (down) => referenceIn(grid).area.top + down),
      COLUMN: (grid = here) => Grid.of(1, grid.width, (_, across) => referenceIn(grid).area.left + across),
      OFFSET(grid: Grid, down: number, across: number, height = grid.height, width = grid.width) {
        if ([height, width].some((size) => size && size < 1)) throw new Unknown('OFFSET has a size below 1');
        const top = referenceIn(grid).area.top + Math.trunc(down);
        const left = referenceIn(grid).area.left + Math.trunc(across);
        const area = { top, left, bottom: top + Math.trunc(height) - 1, right: left + Math.trunc(width) - 1 };
        return height < 1 || width < 1 ? REF : rangeAt(referenceIn(grid), area);
      },
      INDIRECT: (text: string, isA1 = true) => {
        if (!isA1) throw new Unknown('a3s does not read R1C1 references');
        if (/(^|[!:])[$A-Z]*0\d+(:|$)/i.test(text)) throw new Unknown('a3s does not read rows with leading zeros');
        const node = attempt(() => parseFormula(text));
        return node?.type === 'ReferenceIdentifier' ? this.#reference(node, { asArray: true, locals: new Map() }) : REF;
      },
      SUBTOTAL(code: number, ...grids: Grid[]) {
        const name = SUBTOTALS[Math.trunc(code) - (code > 100 ? 101 : 1)] ?? fail(VALUE);
        return STATISTICS[name](...grids.map((grid) => cells.subtotalled(referenceIn(grid), code > 100)));
      },
    };
  }
}
