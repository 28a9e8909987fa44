import { type AstExpression, type CallExpression, parse, type Token, tokenize } from '@borgar/fx/xlsx';
import { bareName } from './signatures.ts';

export type Expression = AstExpression;

/** fx knows LET and LAMBDA only by their bare names, and no reference to a sheet's deleted cells. */
function normalized(tokens: Token[]): Token[] {
  const isDeleted = (at: number): boolean => tokens[at]?.value === '!' && tokens[at + 1]?.type === 'error';
  return tokens
    .filter((_, at) => !isDeleted(at) && !isDeleted(at + 1))
    .map((token) => (token.type === 'func' ? { ...token, value: bareName(token.value) } : token));
}

/** Throws if the formula is malformed. In Excel `-2^2` is 4, as it is for a number with its sign. */
export const parseFormula = (formula: string, withLocation = false): Expression =>
  parse(normalized(tokenize(formula, { withLocation })), { looseRefCalls: true });

/** The name that a call calls, unless it calls the result of an expression. */
export const calleeOf = ({ callee }: CallExpression): string | undefined =>
  callee.type === 'Identifier' ? bareName(callee.name) : undefined;

/** These do not pass on the array calculation of a function around them, such as SUMPRODUCT. */
export const BRANCHING = /^(IF|IFERROR|IFNA|CHOOSE)$/;
