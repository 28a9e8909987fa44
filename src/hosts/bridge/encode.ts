import { isObject } from '../../runtime/base/validate.ts';
import type { Json } from './frames.ts';
import { type Field, fieldsOf, type Shape } from './schema.ts';

/** Whether a value, from either side, is of the kind that a shape describes. It looks only at the top. */
export function resembles(value: unknown, shape: Shape): boolean {
  switch (shape.kind) {
    case 'string':
    case 'boolean':
      return typeof value === shape.kind;
    case 'number':
    case 'integer':
      return typeof value === 'number';
    case 'null':
      return value === null;
    case 'void':
      return value === null || value === undefined;
    case 'enum':
      return shape.values.includes(value as string);
    case 'array':
      return Array.isArray(value);
    case 'union':
      return shape.of.some((each) => resembles(value, each));
    case 'made':
      return resembles(value, shape.of);
    case 'function':
      return isObject(value) && typeof value.handler_id === 'string';
    case 'map':
    case 'event':
    case 'object':
      return isObject(value);
    default:
      return true;
  }
}

const variantsOf = (shape: Shape): Shape[] => (shape.kind === 'union' ? shape.of.flatMap(variantsOf) : [shape]);

/** The member of a union that a value is. Objects are told apart by their tags, and then by the fields that they have. */
export function variantOf(value: unknown, union: Shape, side: 'node' | 'wire'): Shape | undefined {
  const alike = variantsOf(union).filter((variant) => resembles(value, variant));
  if (alike.length < 2) return alike[0];
  if (Array.isArray(value))
    return { kind: 'array', of: { kind: 'union', of: alike.map((each) => (each.kind === 'array' ? each.of : each)) } };
  const at = ({ name, key = name }: Field) => (value as Json)[side === 'node' ? key : name];
  const fits = (field: Field) => at(field) !== undefined && resembles(at(field), field.shape);
  const fields = (variant: Shape) => (variant.kind === 'object' ? fieldsOf(variant.name) : []);
  const unmet = (variant: Shape) => fields(variant).filter((field) => !field.optional && !fits(field));
  const met = (variant: Shape) => fields(variant).filter(fits);
  const tagged = alike.filter((variant) => unmet(variant).every(({ name }) => name !== tagOf(variant)?.name));
  return tagged.sort((a, b) => unmet(a).length - unmet(b).length || met(b).length - met(a).length)[0];
}

/** The field that says which kind of object this is. */
export const tagOf = (shape: Shape): Field | undefined =>
  shape.kind === 'object'
    ? fieldsOf(shape.name).find((field) => !field.optional && field.shape.kind === 'enum')
    : undefined;

/** A value of Node's as the wire has it: declared fields in snake_case, and all else untouched. */
export function encode(value: unknown, shape: Shape, onSignal?: (signal: AbortSignal) => void): unknown {
  if (value === undefined || value === null) return value;
  switch (shape.kind) {
    case 'void':
      return undefined;
    case 'signal':
      return void onSignal?.(value as AbortSignal);
    case 'integer':
      // JSON would write Infinity as null, which is 0 to Go and an error to Rust.
      return Math.min(Math.round(value as number), Number.MAX_SAFE_INTEGER);
    case 'array':
      return Array.from(value as Iterable<unknown>, (each) => encode(each, shape.of, onSignal));
    case 'map': {
      const entries = value instanceof Map ? [...value] : Object.entries(value);
      return Object.fromEntries(entries.map(([name, each]) => [name, encode(each, shape.of, onSignal)]));
    }
    case 'union': {
      const variant = variantOf(value, shape, 'node');
      return variant ? encode(value, variant, onSignal) : value;
    }
    case 'object': {
      const object: Json = {};
      for (const { name, key = name, shape: inner } of fieldsOf(shape.name))
        object[name] = encode((value as Json)[key], inner, onSignal);
      return object;
    }
    default:
      return value;
  }
}
