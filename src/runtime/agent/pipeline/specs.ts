import * as z from 'zod/mini';
import type { ToolSpec } from '../../protocol/messages.ts';
import type { Tool } from '../tool.ts';
import type { JsonSchema } from './arguments.ts';

/** Bounds are enforced but not sent: they cost tokens, and some servers' grammars choke on them. */
const UNSENT_KEYWORDS = new Set(['$schema', 'minimum', 'maximum', 'exclusiveMaximum', 'minLength', 'maxItems']);

const schemas = new WeakMap<Tool, JsonSchema>();
const specs = new WeakMap<Tool, Map<string, ToolSpec>>();

/** All that a tool's `parameters` accept. An object takes no other names, unless it says so. */
export function fullSchemaOf(tool: Tool): JsonSchema {
  const schema =
    schemas.get(tool) ??
    z.toJSONSchema(tool.parameters, {
      io: 'input',
      unrepresentable: 'any',
      override({ jsonSchema }) {
        if (jsonSchema.properties) jsonSchema.additionalProperties ??= false;
      },
    });
  schemas.set(tool, schema);
  return schema;
}

/** What a model is told of a tool, less the arguments in `omitted`. */
export function specOf(tool: Tool, omitted: string[] = []): ToolSpec {
  const { name, description, schema, unlisted = [] } = tool;
  const known = specs.get(tool) ?? new Map<string, ToolSpec>();
  const spec = known.get(omitted.join()) ?? {
    name,
    description,
    parameters: schema ?? sentSchema(fullSchemaOf(tool), [...unlisted, ...omitted]),
  };
  specs.set(tool, known.set(omitted.join(), spec));
  return spec;
}

function sentSchema(full: JsonSchema, hidden: string[]): JsonSchema {
  const isUnsent = (key: string, value: unknown) =>
    UNSENT_KEYWORDS.has(key) || (key === 'additionalProperties' && value === false);
  const schema = JSON.parse(JSON.stringify(full, (key, value) => (isUnsent(key, value) ? undefined : value)));
  for (const name of hidden) delete schema.properties[name];
  return schema;
}
