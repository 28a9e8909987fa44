import { isObject } from '../../base/validate.ts';

export interface Shape {
  type?: string;
  items?: Shape;
  properties?: Record<string, Shape>;
}

const TRUTHS: Record<string, boolean> = { true: true, yes: true, false: false, no: false };

/** Corrects the slips of form that models make, such as "2" for 2 or null for an empty list. It adds no content. */
export function coerceAnswer(answer: unknown, shape: Shape): unknown {
  const names = Object.keys(shape.properties ?? {});
  if (Array.isArray(answer)) {
    const isOfRecords = answer.every(isObject) && names[0] !== undefined;
    return isOfRecords && answer.length > 0 ? coerceValue({ [names[0] as string]: answer }, shape) : answer;
  }
  // An object with none of the names is no empty answer.
  return isObject(answer) && names.some((name) => name in answer) ? coerceValue(answer, shape) : answer;
}

function coerceValue(value: unknown, { type, items = {}, properties = {} }: Shape): unknown {
  if (type === 'array') return [value ?? []].flat().map((each) => coerceValue(each, items));
  if (type === 'object' && isObject(value)) {
    const entries = Object.entries(properties).map(([name, shape]) => [name, coerceValue(value[name], shape)]);
    return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
  }
  if (type === 'string' && typeof value === 'number') return String(value);
  if (typeof value !== 'string') return value;
  if (type === 'integer' && /^\[?\d+\]?$/.test(value)) return Number(value.replace(/\D/g, ''));
  return type === 'boolean' ? (TRUTHS[value.toLowerCase()] ?? value) : value;
}
