import * as z from 'zod/mini';
import { defineTool, textResult, withinTime } from '../agent/tool.ts';
import { TOOL_INFO } from './tool-info.ts';

export const generateObject = defineTool({
  ...TOOL_INFO.generate_object,
  description: 'Ask the model, without tools or history, for JSON that fits a schema.',
  parameters: z.object({
    schema: z.looseObject({}),
    prompt: z.string().check(z.minLength(1)),
    schema_name: z.optional(z.string().check(z.regex(/^[\w-]{1,64}$/))),
    system: z.optional(z.string()),
    mode: z.optional(z.enum(['auto', 'strict', 'json', 'tool', 'prompt'])),
    max_repair_attempts: z.optional(z.int().check(z.gte(0), z.lte(5))),
    timeout_ms: z.optional(z.int().check(z.gte(1), z.lt(2 ** 31))),
  }),
  offeredTo: () => false,
  prepare: ({ schema_name: schemaName, max_repair_attempts: maxRepairAttempts, timeout_ms = 120_000, ...rest }) => ({
    access: { kind: 'none' },
    isRepeatable: true,
    run: ({ context, signal: stop }) =>
      withinTime(timeout_ms, `The model gave no answer in ${timeout_ms} ms.`, stop, async (signal) => {
        const { askForObject } = await import('../agent/structured/generate.ts');
        const generated = await askForObject(context, { ...rest, schemaName, maxRepairAttempts }, signal);
        return textResult(JSON.stringify({ object: generated.object }), { generated });
      }),
  }),
});
