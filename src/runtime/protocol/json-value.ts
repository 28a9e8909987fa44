import { A3sError } from '../base/errors.ts';
import { isTooDeep } from './nesting.ts';

const MAX_BYTES = 1 << 20;

/** A copy of a caller's value, as a store would give it back. What JSON would silently change is refused. */
export function copyAsJson<T>(value: T, name: string): T {
  const refuse = (problem: string, next: string) => new A3sError('INVALID_ARGUMENT', `${name} ${problem}.`, next);
  if (isTooDeep(value)) throw refuse('is nested too deeply, or contains itself', 'Flatten it.');
  const json = JSON.stringify(value ?? null, (_, each) => {
    const isLossy =
      typeof each === 'number'
        ? !Number.isFinite(each)
        : /^(bigint|function|symbol)$/.test(typeof each) || each instanceof Map || each instanceof Set;
    if (isLossy) throw refuse('holds a value that JSON cannot', 'Use text, finite numbers, lists and plain objects.');
    return each;
  });
  if (Buffer.byteLength(json) > MAX_BYTES) throw refuse('is larger than 1 MiB', 'Split it, or store a reference.');
  return JSON.parse(json);
}
