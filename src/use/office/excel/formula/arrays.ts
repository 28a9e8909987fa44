// A formula in a file uses one cell of each range where one value is wanted, unless it is marked as an array
// formula. One typed into today's Excel uses them all. This finds the formulas for which the two differ.
import type { Book, Place } from '../model/book.ts';
import { heightOf, widthOf } from '../model/references.ts';
import { resolveReference } from './resolve.ts';
import { SIGNATURES } from './signatures.ts';
import { BRANCHING, calleeOf, type Expression } from './syntax.ts';

const MAX_NAME_DEPTH = 16;
const GIVES_ARRAY =
  /^(ANCHORARRAY|BY(COL|ROW)|CHOOSE(COL|ROW)S|DROP|EXPAND|FILTER(XML)?|FREQUENCY|(GROUP|PIVOT|SORT)BY|GROWTH|[HV]STACK|L(IN|OG)EST|MAKEARRAY|MAP|MINVERSE|MMULT|MODE\.MULT|MUNIT|RANDARRAY|REDUCE|REGEXEXTRACT|SCAN|SEQUENCE|SORT|STOCKHISTORY|TAKE|TEXTSPLIT|TO(COL|ROW)|TRANSPOSE|TREND|TRIMRANGE|UNIQUE|WRAP(COL|ROW)S)$/;

/** The height and width of a reference, if they can be told without calculating. */
function measure(node: Expression | undefined, book: Book, place: Place, depth = 0): [number, number] | undefined {
  if (node?.type === 'Literal') return [1, 1];
  if (node?.type !== 'ReferenceIdentifier' || depth > MAX_NAME_DEPTH) return undefined;
  const target = resolveReference(node, book, place);
  if ('meaning' in target) return measure(target.meaning, book, place, depth + 1);
  return 'area' in target ? [heightOf(target.area), widthOf(target.area)] : undefined;
}

export function needsArray(formula: Expression, book: Book, place: Place): boolean {
  let differs = false;
  const sizeOf = (node?: Expression | null) =>
    node?.type === 'ReferenceIdentifier' ? measure(node, book, place) : undefined;
  const isTwoDimensional = (node?: Expression | null): boolean => sizeOf(node)?.every((each) => each > 1) ?? true;
  const isLiteral = (node: Expression | null | undefined, value: number) =>
    node?.type === 'Literal' && node.value === value;

  function givesMany(name: string, args: (Expression | null)[], many: boolean[]): boolean {
    if (name === 'XLOOKUP') return isTwoDimensional(args[2]);
    if (name === 'ROW' || name === 'COLUMN') return !!many[0] && sizeOf(args[0])?.[name === 'ROW' ? 0 : 1] !== 1;
    if (name === 'OFFSET') return !!many[0] || args.slice(3).some((each) => !isLiteral(each, 1));
    if (name === 'INDIRECT') return JSON.stringify(args[0]).search(/"raw":"[^,]*:/) >= 0;
    if (name !== 'INDEX') return GIVES_ARRAY.test(name);
    return (
      args.slice(1, 3).some((each) => !each || isLiteral(each, 0)) || (args.length < 3 && isTwoDimensional(args[0]))
    );
  }

  /** Whether a node may give several values. `asArray` is set where even an ordinary formula calculates them all. */
  function isMany(node: Expression | null, asArray: boolean): boolean {
    const asValue = (operand: Expression | null): boolean => {
      const many = isMany(operand, asArray);
      differs ||= many && !asArray;
      return many;
    };
    switch (node?.type) {
      case 'ReferenceIdentifier':
        return sizeOf(node)?.some((each) => each > 1) ?? true;
      case 'ArrayExpression':
        return true;
      case 'LetExpression':
      case 'LambdaExpression':
        differs = true;
        return true;
      case 'UnaryExpression':
      case 'BinaryExpression':
        if (node.operator === '#') differs = true;
        if (!/^[@#:, ]$/.test(node.operator)) return node.arguments.map(asValue).includes(true);
        for (const each of node.arguments) isMany(each, asArray);
        return node.operator !== '@';
      case 'CallExpression': {
        const name = calleeOf(node) ?? '';
        const signature = SIGNATURES.get(name);
        if (!signature) return isMany({ type: 'LambdaExpression', params: [], body: null }, asArray);
        let isLifted = false;
        const many = node.arguments.map((argument, index) => {
          const kind = signature.kindAt(index);
          if (kind === 'a' || kind === 'r') return isMany(argument, asArray || kind === 'a');
          const lifts = asValue(argument);
          isLifted ||= lifts;
          differs ||= lifts && BRANCHING.test(name);
          return lifts;
        });
        const gives = givesMany(name, node.arguments, many);
        differs ||= gives && signature.isNewer;
        return isLifted || gives;
      }
      default:
        return false;
    }
  }
  return isMany(formula, false) || differs;
}
