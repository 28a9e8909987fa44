import { attempt } from './errors.ts';
import { isObject } from './validate.ts';

/** Gives `undefined` for text that is not JSON. */
export const tryParseJson = (text: string): unknown => attempt(() => JSON.parse(text));

/** Gives `undefined` for text that is not a JSON object. */
export function tryParseObject(text: string): Record<string, unknown> | undefined {
  const value = tryParseJson(text);
  return isObject(value) ? value : undefined;
}

/** JSON that does not depend on the order of keys. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_, each) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
