// The surface as the clients declare it. A union of objects becomes one object that has all their fields.
import { eventName, pascal, singular } from './names.mjs';

/** The clients write these by hand: they hold a session's id, and closing may end the bridge too. */
const BY_HAND = ['session_id', 'session_close', 'agent_close'];

/**
 * Gives `{ operations, objects, events }`. An object has `isInput` and `isOutput`, and a shape may be `nullable`.
 * A field has an `alias` if events hold it under another key.
 */
export function flatten(surface) {
  const objects = new Map();
  const mergedNames = new Map();
  const callbacks = new Map();
  const crossing = (fields) => fields.filter(({ shape }) => shape.kind !== 'signal');

  function object(name, fields, isInput) {
    if (!objects.has(name)) objects.set(name, { name, doc: surface.docs[name] });
    const declared = objects.get(name);
    const direction = isInput ? 'isInput' : 'isOutput';
    if (!declared[direction]) {
      declared[direction] = true;
      declared.fields = flatFields(fields, isInput);
    }
    return { kind: 'object', name };
  }

  const flatFields = (fields, isInput) =>
    crossing(fields).map((each) => ({ ...each, shape: flat(each.shape, isInput) }));

  function merged(variants, title, isInput) {
    const key = variants
      .map(({ name }) => name)
      .sort()
      .join();
    const isFree = (name) => !surface.objects[name] && ![...mergedNames.values()].includes(name);
    if (!mergedNames.has(key))
      mergedNames.set(key, ['', 'Variant', 2, 3, 4, 5].map((suffix) => title + suffix).find(isFree));
    const name = mergedNames.get(key);
    return object(name, mergedFields(variants, name), isInput);
  }

  function mergedFields(variants, name) {
    const lists = variants.map((variant) => surface.objects[variant.name]);
    const named = (list, wanted) => list.find((field) => field.name === wanted);
    const tag = lists[0].find((field) => lists.every((list) => named(list, field.name)?.shape.kind === 'enum'))?.name;
    return [...new Set(lists.flat().map((field) => field.name))].map((field) => {
      const found = lists.flatMap((list) => named(list, field) ?? []);
      const requiring = lists.filter((list) => named(list, field) && !named(list, field).optional);
      const optional = requiring.length < lists.length;
      const values = optional && tag ? requiring.flatMap((list) => named(list, tag).shape.values) : [];
      return {
        name: field,
        key: found[0].key,
        isTag: field === tag,
        doc: found.find(({ doc }) => doc)?.doc,
        shape: { kind: 'union', of: found.map(({ shape }) => shape), title: name + pascal(field), isMerged: true },
        optional,
        requiredWhen: values.length > 0 ? { tag, values } : undefined,
      };
    });
  }

  function union({ of, title, isMerged }, isInput) {
    const open = (shape) =>
      shape.kind === 'union' ? shape.of.flatMap(open) : shape.kind === 'made' ? open(shape.of) : shape;
    const distinct = (shapes) => [...new Map(shapes.map((shape) => [JSON.stringify(shape), shape])).values()];
    if (distinct(of).length === 1) return flat(of[0], isInput);
    const all = distinct(of.flatMap(open));
    const those = (...kinds) => all.filter(({ kind }) => kinds.includes(kind));
    const [enums, arrays, records] = [those('enum'), those('array'), those('object')];
    const shapes = those('string', 'number', 'integer', 'boolean', 'any', 'event', 'map', 'function').map((each) =>
      flat(each, isInput),
    );
    if (enums.length > 0 && those('string').length === 0)
      shapes.push({
        kind: 'enum',
        values: [...new Set(enums.flatMap(({ values }) => values))],
        title: enums.length === 1 ? enums[0].title : undefined,
      });
    // Lists that a type offers as a choice stay apart, so that one that was received can be sent back.
    if (!isMerged) shapes.push(...arrays.map((each) => flat(each, isInput)));
    else if (arrays.length > 0)
      shapes.push({
        kind: 'array',
        of: union({ of: arrays.map((each) => each.of), title: singular(title), isMerged }, isInput),
      });
    if (records.length > 0)
      shapes.push(records.length > 1 ? merged(records, title, isInput) : flat(records[0], isInput));
    const nullable = those('null').length > 0;
    return shapes.length === 1 ? { ...shapes[0], nullable } : { kind: 'union', of: shapes, nullable };
  }

  function callback({ method, params, result }) {
    const payload = flatFields(params, false).map(({ name, shape, optional }) => ({ name, shape, optional }));
    if (callbacks.has(method) && JSON.stringify(callbacks.get(method)) !== JSON.stringify(payload))
      throw new Error(`Two different callbacks are named ${method}. Rename one in CALLBACK_METHODS.`);
    callbacks.set(method, payload);
    return { kind: 'function', method, params: payload, result: flat(result, true) };
  }

  function flat(shape, isInput) {
    if (shape.kind === 'object') return object(shape.name, surface.objects[shape.name], isInput);
    if (shape.kind === 'array' || shape.kind === 'map') return { kind: shape.kind, of: flat(shape.of, isInput) };
    if (shape.kind === 'made') return flat(shape.of, isInput);
    if (shape.kind === 'union') return union(shape, isInput);
    return shape.kind === 'function' ? callback(shape) : shape;
  }

  /** Each type of event has an object of its own, even where Node's payloads share a type. */
  function event([type, { shape, doc }]) {
    const name = eventName(type);
    const variants = shape.kind === 'union' ? shape.of : [shape];
    const isEmpty = shape.kind === 'map' && shape.of.kind === 'void';
    if (!isEmpty && variants.some(({ kind }) => kind !== 'object'))
      throw new Error(`The payload of the event ${type} must be an object with declared fields.`);
    if (surface.objects[name] && shape.name !== name) throw new Error(`${name} is the name of the event ${type}.`);
    const fields = isEmpty ? [] : shape.kind === 'union' ? mergedFields(variants, name) : surface.objects[shape.name];
    addAliases(object(name, fields, false));
    objects.get(name).doc = `The payload of \`${type}\`. ${doc ?? ''}`.trim();
    return { type, name };
  }

  /** Events cross as they are, so a type that is in results too has Node's keys in them. */
  function addAliases(shape, seen = new Set()) {
    for (const inner of [shape.of ?? []].flat()) addAliases(inner, seen);
    if (shape.kind !== 'object' || seen.has(shape.name)) return;
    seen.add(shape.name);
    for (const field of objects.get(shape.name).fields) {
      field.alias = field.key;
      addAliases(field.shape, seen);
    }
  }

  const operations = Object.entries(surface.operations)
    .filter(([name]) => !BY_HAND.includes(name))
    .map(([name, operation]) => ({
      ...operation,
      name,
      params: flatFields(operation.params, true),
      result: flat(operation.result, false),
    }));
  const metadata = flat(surface.metadata, false);
  const events = Object.entries(surface.events).map(event);
  const sorted = new Map([...objects].sort(([a], [b]) => (a < b ? -1 : 1)));
  const { errorCodes } = surface;
  return {
    operations,
    objects: sorted,
    callbacks,
    required: Object.keys(surface.operations),
    events,
    metadata,
    errorCodes,
  };
}
