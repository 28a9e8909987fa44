import { A3sError } from '../base/errors.ts';

const MAX_DEPTH = 100;

/** Deeper arguments would overflow the stack of whatever copies or stores them. */
export const isTooDeep = (value: unknown, depth = 0): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth >= MAX_DEPTH || Object.values(value).some((each) => isTooDeep(each, depth + 1)));

export const tooDeep = (): A3sError =>
  new A3sError(
    'INVALID_ARGUMENT',
    `The arguments are nested more than ${MAX_DEPTH} levels deep, so nothing was done.`,
    'Flatten them, or pass the data in a file.',
  );
