import { digestOf } from '../../base/fs/bytes.ts';
import { isObject } from '../../base/validate.ts';
import { referenced, requiredBy, type Schema } from './flat.ts';

/**
 * A provider refuses a whole request over one schema that it dislikes. Tools are therefore offered in the part of JSON
 * Schema that all of them take, which also keeps the list the same when the model changes.
 */

const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array'];
/** Gemini refuses some of these, and llama.cpp's grammars others, so they are said in the description. */
const CONSTRAINT = /^(default|format|pattern|multipleOf|uniqueItems|(exclusiveM|m)(in|ax)(imum|Length|Items))$/;
/** References can make a small schema expand without end. */
const MAX_NODES = 1000;
const MAX_DEPTH = 60;

/** Gemini and Moonshot want a type on every value. */
const SCALARS = [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }];
const OPEN_OBJECT = { type: 'object', additionalProperties: true };
const ANYTHING = [...SCALARS, OPEN_OBJECT, { type: 'array', items: { anyOf: [...SCALARS, OPEN_OBJECT] } }];

/** The hash keeps `$id` apart from an `_id` beside it, or in the user's data. */
const portableName = (name: string): string =>
  /^[\w.-]{1,64}$/.test(name) ? name : `${name.replace(/\W/g, '').slice(0, 50)}_${digestOf(name).slice(0, 6)}`;

const propertiesOf = ({ properties }: Schema): Schema => (isObject(properties) ? properties : {});

export function portableSchema(root: Schema): Schema {
  let nodesLeft = MAX_NODES;

  /** Takes in what `$ref` and `allOf` name. A reference to one of `parents` leaves only its type. */
  function merged(given: unknown, parents: unknown[]): Schema {
    if (!isObject(given)) return {};
    if (--nodesLeft < 0 || parents.length > MAX_DEPTH || parents.includes(given)) return { type: given.type };
    parents.push(given);
    const { $ref, allOf, ...own } = given;
    const parts = [...[referenced($ref, root) ?? [], allOf ?? []].flat().map((each) => merged(each, parents)), own];
    const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(propertiesOf(part))));
    return Object.assign({}, ...parts, { properties, required: parts.flatMap(requiredBy) });
  }

  function portable(given: unknown, ancestors: unknown[]): Schema {
    const parents = [...ancestors];
    const schema = merged(given, parents);
    const { anyOf, oneOf, description: _, ...common } = schema;
    const branches = anyOf ?? oneOf;
    const choices = Array.isArray(branches)
      ? branches.flatMap((branch) => {
          if (branch?.type === 'null') return [];
          const { type, properties, required, items } = common;
          const fitted = portable({ allOf: [{ type, properties, required, items }, branch] }, parents);
          return (fitted.anyOf as Schema[]) ?? fitted;
        })
      : typesOf(schema).map((type) => portableAs(type, schema, parents));
    const [only, ...others] = choices.length > 0 ? choices : ANYTHING;
    const fitted: Schema = others.length > 0 ? { anyOf: [only, ...others] } : { ...only };
    const description = [describe(schema), fitted.description].filter(Boolean).join(' ');
    return description ? { ...fitted, description } : fitted;
  }

  function portableAs(type: string, schema: Schema, parents: unknown[]): Schema {
    if (type === 'array') {
      const tuple = schema.prefixItems ?? schema.items;
      return { type, items: portable(Array.isArray(tuple) ? { anyOf: tuple } : tuple, parents) };
    }
    const strings = valuesOf(schema).filter((value) => typeof value === 'string');
    if (type === 'string' && strings.length > 0 && !strings.includes('')) return { type, enum: strings };
    if (type !== 'object') return { type };
    const entries = Object.entries(propertiesOf(schema)).filter(([, value]) => value !== false);
    const names = entries.map(([name]) => name);
    const required = names.filter((name) => requiredBy(schema).includes(name)).map(portableName);
    const more = schema.additionalProperties ?? names.length === 0;
    return {
      type,
      ...(names.length > 0 && {
        properties: Object.fromEntries(entries.map(([name, value]) => [portableName(name), portable(value, parents)])),
      }),
      ...(required.length > 0 && { required }),
      ...(more && {
        additionalProperties: isObject(more) && Object.keys(more).length > 0 ? portable(more, parents) : true,
      }),
    };
  }

  const { properties = {}, required } = portableAs('object', root, [root]);
  return { type: 'object', properties, required };
}

const valuesOf = (schema: Schema): unknown[] =>
  'const' in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : [];

function typesOf(schema: Schema): string[] {
  const implied = [
    ...valuesOf(schema).map((value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value)),
    Object.keys(propertiesOf(schema)).length > 0 && 'object',
    (schema.items ?? schema.prefixItems) !== undefined && 'array',
  ];
  const named = [schema.type ?? implied].flat().map((type) => String(type).toLowerCase());
  return TYPES.filter((type) => named.includes(type));
}

/** The description, with what the portable form cannot say in keywords. */
function describe(schema: Schema): string {
  const values = valuesOf(schema);
  const facts = Object.entries(schema).filter(
    // Zod bounds every integer by the largest safe one, which tells a model nothing.
    ([key, value]) => CONSTRAINT.test(key) && Math.abs(value as number) !== Number.MAX_SAFE_INTEGER,
  );
  if (values.some((value) => typeof value !== 'string' || value === '')) facts.push(['one of', values]);
  if (
    [schema.type, ...[schema.anyOf ?? schema.oneOf ?? []].flat().map((each) => (each as Schema)?.type)]
      .flat()
      .includes('null')
  )
    facts.push(['nullable', true]);
  const said = facts.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join(', ');
  return [typeof schema.description === 'string' && schema.description, said && `(${said})`].filter(Boolean).join(' ');
}

/** Arguments under the tool's own names, where `portableSchema` offered others. */
export function withOwnNames(args: Schema, schema: Schema): Schema {
  const ownNames = new Map<string, string>();
  for (const pending: unknown[] = [schema]; pending.length > 0; ) {
    const node = pending.pop();
    if (isObject(node)) for (const name of Object.keys(propertiesOf(node))) ownNames.set(portableName(name), name);
    if (typeof node === 'object') for (const child of Object.values(node ?? {})) pending.push(child);
  }
  const renamed = (value: unknown): unknown =>
    Array.isArray(value)
      ? value.map(renamed)
      : isObject(value)
        ? Object.fromEntries(Object.entries(value).map(([key, each]) => [ownNames.get(key) ?? key, renamed(each)]))
        : value;
  return renamed(args) as Schema;
}
