export type Schema = Record<string, unknown>;

const isSchema = (value: unknown): value is Schema => typeof value === 'object' && value !== null;
export const requiredBy = ({ required }: Schema): unknown[] => (Array.isArray(required) ? required : []);

/** What a `$ref` names, if it is in the same document. */
export const referenced = ($ref: unknown, root: Schema): unknown =>
  typeof $ref === 'string' && $ref.startsWith('#')
    ? $ref
        .split('/')
        .slice(1)
        .reduce<unknown>(
          (at, key) => (isSchema(at) ? at[key.replaceAll('~1', '/').replaceAll('~0', '~')] : undefined),
          root,
        )
    : undefined;

/** Some providers refuse a whole request over one top-level union. Its branches are merged; calls are still checked against the whole. */
export function flatSchema(schema: Schema, root = schema, depth = 0): Schema {
  const { oneOf, anyOf, allOf, not: _not, enum: _enum, $schema: _dialect, $ref, ...rest } = schema;
  const branches = (list: unknown): Schema[] =>
    Array.isArray(list) && depth < 3
      ? list
          .slice(0, 20)
          .filter(isSchema)
          .map((each) => flatSchema(each, root, depth + 1))
      : [];
  const all = [rest, ...branches(allOf), ...branches([referenced($ref, root)])];
  const some = [...branches(oneOf), ...branches(anyOf)];

  const variants = new Map<string, Set<string>>();
  for (const { properties } of [...all, ...some])
    for (const [name, value] of Object.entries(isSchema(properties) ? properties : {}))
      variants.set(name, (variants.get(name) ?? new Set<string>()).add(JSON.stringify(value)));
  const properties = [...variants].map(([name, texts]) => {
    const choices = [...texts].map((text) => JSON.parse(text));
    return [name, choices.length === 1 ? choices[0] : { anyOf: choices }];
  });
  const common = some.flatMap(requiredBy).filter((name) => some.every((each) => requiredBy(each).includes(name)));
  const required = [...new Set([...all.flatMap(requiredBy), ...common])];
  return {
    ...rest,
    type: 'object',
    properties: Object.fromEntries(properties),
    required: required.length > 0 ? required : undefined,
  };
}
