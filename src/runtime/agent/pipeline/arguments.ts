import { isDeepStrictEqual } from 'node:util';
import { tryParseJson } from '../../base/json.ts';
import { isObject } from '../../base/validate.ts';
import { isTooDeep } from '../../protocol/nesting.ts';
import { foldName, isAliasOf, isDescriptive } from './aliases.ts';

/** Fits arguments to a JSON Schema: names are respelled and values converted where that has one plain meaning. */

export type JsonSchema = Record<string, unknown>;
type Args = Record<string, unknown>;

const MAX_SCHEMA_HOPS = 4;

interface Walk {
  root: JsonSchema;
  /** Other agents' names count, and so do arguments that only describe the call. */
  acceptsAliases: boolean;
  problems: string[];
}

/** `problems` names each argument that would otherwise be dropped. Values that do not fit are left for validation. */
export function conform(given: Args, schema: JsonSchema, acceptsAliases = false): { args: Args; problems: string[] } {
  const problems: string[] = [];
  return { args: conformValue(given, schema, '', { root: schema, acceptsAliases, problems }) as Args, problems };
}

function conformValue(given: unknown, schema: unknown, path: string, walk: Walk): unknown {
  const choices = alternatives(schema, walk.root);
  let value = given;
  if (!choices.some((choice) => accepts(choice, given))) {
    const [first, ...others] = choices.map((choice) => convert(given, choice)).filter((each) => each !== undefined);
    if (first === undefined || others.some((other) => !isDeepStrictEqual(other, first))) return given;
    value = first;
  }
  const [only, another] = choices.filter((choice) => accepts(choice, value));
  if (!only || another) return value;
  if (Array.isArray(value)) return value.map((item, n) => conformValue(item, only.items, `${path}${n}.`, walk));
  return isObject(value) ? conformObject(value, only, path, walk) : value;
}

function conformObject(given: Args, schema: JsonSchema, path: string, walk: Walk): Args {
  const properties = isObject(schema.properties) ? schema.properties : {};
  const names = Object.keys(properties);
  const isClosed = schema.additionalProperties === false && !schema.patternProperties;
  const result = new Map<string, unknown>();
  for (const [key, raw] of Object.entries(given)) {
    if (raw === undefined) continue;
    const name = Object.hasOwn(properties, key) ? key : isClosed ? respell(key, names, walk) : undefined;
    if (name === undefined) {
      if (!isClosed || (walk.acceptsAliases && isDescriptive(key)))
        result.set(key, conformValue(raw, schema.additionalProperties || {}, `${path}${key}.`, walk));
      else if (raw !== null)
        walk.problems.push(`${path}${key}: No such argument. There are: ${names.join(', ') || 'none'}.`);
      continue;
    }
    // Models often send null for an argument that they mean to leave out.
    if (raw === null && !alternatives(properties[name], walk.root).some((choice) => accepts(choice, null))) continue;
    const value = conformValue(raw, properties[name], `${path}${name}.`, walk);
    if (result.has(name) && !isDeepStrictEqual(result.get(name), value))
      walk.problems.push(`${path}${name}: Given twice, under two names and with different values.`);
    result.set(name, value);
  }
  return Object.fromEntries(result);
}

const respell = (key: string, names: string[], { acceptsAliases }: Walk): string | undefined =>
  names.find((name) => foldName(name) === foldName(key)) ??
  // To grep, `glob` is its `include`, which comes after its `pattern`.
  names.findLast((name) => acceptsAliases && isAliasOf(name, key));

/** A schema as a list of plain ones, each with at most one type. What is not understood accepts anything. */
function alternatives(schema: unknown, root: JsonSchema, hops = 0): JsonSchema[] {
  if (!isObject(schema) || hops > MAX_SCHEMA_HOPS) return [{}];
  const { $ref, anyOf, oneOf, allOf, type, nullable } = schema;
  if (nullable === true) return [...alternatives({ ...schema, nullable: false }, root, hops), { type: 'null' }];
  if (Array.isArray(type)) return type.map((each) => ({ ...schema, type: each }));
  if (type !== undefined) return [schema];
  if (typeof $ref === 'string') {
    const steps = $ref.split('/').slice(1);
    const target = steps.reduce<unknown>((at, key) => (isObject(at) ? at[key] : undefined), root);
    return alternatives(target, root, hops + 1);
  }
  const branches = anyOf ?? oneOf ?? (Array.isArray(allOf) && allOf.length === 1 ? allOf : undefined);
  return Array.isArray(branches) ? branches.flatMap((each) => alternatives(each, root, hops + 1)) : [schema];
}

function accepts({ type, enum: values }: JsonSchema, value: unknown): boolean {
  if (Array.isArray(values) && !values.some((each) => isDeepStrictEqual(each, value))) return false;
  if (type === 'integer') return Number.isInteger(value);
  return type === undefined || type === (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
}

/** The value as the schema wants it, if it plainly is one. */
function convert(value: unknown, schema: JsonSchema): unknown {
  const { type, enum: values } = schema;
  if (value === null) return undefined;
  // A fraction or a long number may have lost digits when it was parsed.
  const isExact = typeof value === 'string' || typeof value === 'boolean' || Number.isSafeInteger(value);
  const text = isExact ? String(value).trim() : undefined;
  if (Array.isArray(values)) {
    const matches = values.filter((each) => text !== undefined && foldName(String(each)) === foldName(text));
    return matches.length === 1 ? matches[0] : undefined;
  }
  if (type === 'string') return text;
  if (type === 'boolean')
    return /^(true|1)$/i.test(text ?? '') || (/^(false|0)$/i.test(text ?? '') ? false : undefined);
  const isJson = typeof value === 'string' && /^\s*[[{]/.test(value);
  const parsed = isJson ? parseJson(value) : /^-?\d{1,15}(\.\d+)?$/.test(text ?? '') ? Number(text) : undefined;
  if (parsed !== undefined && accepts(schema, parsed)) return parsed;
  // "a, b" may be one item or two.
  const isOneItem = !isJson && !(typeof value === 'string' && /,|^$/.test(value));
  return type === 'array' && isOneItem ? [value] : undefined;
}

function parseJson(text: string): unknown {
  const value = tryParseJson(text);
  return isTooDeep(value) ? undefined : value;
}
