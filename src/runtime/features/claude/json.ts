import stripJsonComments from 'strip-json-comments';
import { isObject, objectOf } from '../../base/validate.ts';
import { readDocument } from '../../config/document.ts';

export type Json = Record<string, unknown>;

/** JSON as people save it: with comments and trailing commas, or empty. */
export function parseObject(text: string): Json {
  const plain = stripJsonComments(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), { trailingCommas: true });
  const value = plain.trim() ? JSON.parse(plain) : {};
  if (isObject(value)) return value;
  throw new Error('it must hold one JSON object');
}

export const readObject = async (path: string): Promise<Json> => parseObject((await readDocument(path)) ?? '');

export const stringsOf = (value: unknown): string[] =>
  [value].flat().filter((each): each is string => typeof each === 'string' && each.trim() !== '');

/** Numbers and booleans count as their text. */
export const stringMapOf = (value: unknown): Record<string, string> =>
  Object.fromEntries(
    Object.entries(objectOf(value)).flatMap(([key, each]) => (typeof each === 'object' ? [] : [[key, String(each)]])),
  );
