import { closestMatch } from 'leven';
import { A3sError } from './errors.ts';

/**
 * Checks of what a program passes in. Each throws `INVALID_ARGUMENT`, naming the value by `path`.
 * They run synchronously before the first frame, where zod would add about 5 ms (10 ms to an SDK's first session).
 */
export type Check = (value: unknown, path: string) => void;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** For JSON from outside: anything but an object counts as an empty one. */
export const objectOf = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});

export const is =
  (wanted: string, valid: (value: unknown) => boolean): Check =>
  (value, path) => {
    if (!valid(value)) throw new A3sError('INVALID_ARGUMENT', `${path} must be ${wanted}, not ${shown(value)}.`);
  };

export const text = is('text', (value) => typeof value === 'string');
export const flag = is('true or false', (value) => typeof value === 'boolean');
export const callback = is('a function', (value) => typeof value === 'function');
export const anyObject = is('an object', isObject);
export const identifier = is(
  'text of 1 to 512 characters',
  (value) => typeof value === 'string' && value.trim() !== '' && value.length <= 512,
);

export const spelled = (wanted: string, pattern: RegExp): Check =>
  is(wanted, (value) => typeof value === 'string' && pattern.test(value));
export const words = spelled('text that is not empty', /\S/);

export const number = (wanted: string, valid: (value: number) => boolean): Check =>
  is(wanted, (value) => typeof value === 'number' && valid(value));
export const count = number('a whole number above 0', (value) => Number.isSafeInteger(value) && value > 0);
export const whole = number('a whole number, 0 or more', (value) => Number.isSafeInteger(value) && value >= 0);
export const duration = number('milliseconds, from 1 to 2147483647', (value) => value >= 1 && value < 2 ** 31);

export const choice = (choices: readonly unknown[]): Check =>
  is(`one of ${choices.join(', ')}`, (value) => choices.includes(value));

export const withMethods = (...names: string[]): Check =>
  is(
    `an object with ${names.map((each) => `${each}()`).join(' and ')}`,
    (value) => isObject(value) && names.every((each) => typeof value[each] === 'function'),
  );

export const listOf =
  (item: Check): Check =>
  (value, path) => {
    is('a list', Array.isArray)(value, path);
    for (const [n, each] of (value as unknown[]).entries()) item(each, `${path}[${n}]`);
  };

export const byName =
  (item: Check): Check =>
  (value, path) => {
    anyObject(value, path);
    for (const [name, each] of Object.entries(value as object)) item(each, `${path}.${name}`);
  };

/** For a parameter that may be left out. */
export const optional =
  (check: Check): Check =>
  (value, path) =>
    void (value === undefined || value === null || check(value, path));

/** An object with no other keys. One that is `undefined` counts as absent. */
export const fields =
  (known: Record<string, Check>, required: string[] = []): Check =>
  (value, path) => {
    anyObject(value, path);
    const given = value as Record<string, unknown>;
    for (const key of [...Object.keys(given).filter((each) => given[each] !== undefined), ...required]) {
      const check = Object.hasOwn(known, key) ? known[key] : undefined;
      if (!check) throw unknownKey(key, path, Object.keys(known));
      check(given[key], `${path}.${key}`);
    }
  };

/** `fields`, all of them required. */
export const allFields = (known: Record<string, Check>): Check => fields(known, Object.keys(known));

export function unknownKey(given: string, path: string, keys: string[]): A3sError {
  const key = given.slice(0, 64);
  const guess = closestMatch(key, keys, { maxDistance: Math.ceil(key.length / 3) });
  const suggestion = guess ? `Did you mean ${guess}?` : `Known: ${keys.join(', ') || 'none'}.`;
  return new A3sError('INVALID_ARGUMENT', `${path}.${key} is unknown.`, suggestion);
}

/** Text is not quoted back: it may be a key in the wrong place. */
function shown(value: unknown): string {
  if (typeof value === 'string') return value.length <= 11 ? JSON.stringify(value) : 'this text';
  if (typeof value === 'function') return 'a function';
  return Array.isArray(value) ? 'a list' : isObject(value) ? 'this object' : String(value);
}
