import * as z from 'zod/mini';
import type { Extension } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { defineTool } from '../../agent/tool.ts';
import type { Home } from '../../base/home.ts';
import type { Tasks } from '../subagents/tasks.ts';
import type { StepExecutor } from './steps.ts';
import { TOOL_INFO } from './tool-info.ts';

const upTo = (max: number) => z.optional(z.int().check(z.gte(1), z.lte(max)));
const object = z.record(z.string(), z.unknown());
const script = { source: z.optional(z.string()), path: z.optional(z.string()), inputs: z.optional(object) };
/** They touch nothing themselves. Each call that they make gets its own permission check. */
const access = { kind: 'none' } as const;

const programArgs = z.object({
  type: z.optional(z.literal('script')),
  ...script,
  allowed_tools: z.optional(z.array(z.string())),
  limits: z.optional(
    z.strictObject({ timeoutMs: upTo(600_000), maxToolCalls: upTo(1000), maxOutputBytes: upTo(1024 * 1024) }),
  ),
});

const batchArgs = z.object({
  invocations: z
    .array(z.object({ tool: z.string(), args: z.optional(object), id: z.optional(z.string()), step: upTo(1000) }))
    .check(z.minLength(1), z.maxLength(32)),
  max_concurrency: upTo(16),
});

const flowArgs = z.object({
  name: z.optional(z.string()),
  ...script,
  fresh: z.optional(z.boolean()),
  unknown: z.optional(z.enum(['retry', 'skip'])),
});

export interface FlowsHost {
  home: Home;
  tasks: Tasks;
  /** Gives nothing if a flow's steps run in this process. */
  stepExecutorFor(context: RunServices, parentId: string): Promise<StepExecutor | undefined>;
}

export type ProgramArgs = z.infer<typeof programArgs>;
export type BatchArgs = z.infer<typeof batchArgs>;
export type FlowArgs = z.infer<typeof flowArgs>;

export const SCRIPT_API =
  'source is JavaScript that defines async function run(ctx, inputs). Its only I/O: await ctx.tool(name, args) gives {ok, output}; ctx.readFile(path), ctx.grep(pattern) and ctx.bash(command) give text, and ctx.glob(pattern) an array, or throw.';

export const FLOW_API =
  'await ctx.agent(prompt, {agent, description, schema}) runs a subagent (explore, plan, review, verification, general) that sees only its prompt, and gives its answer, as data if a JSON Schema is given. ctx.parallel([functions]) and ctx.pipeline(items, ...stages) give arrays; a stage gets (previous, item, index). ctx.log(text) shows progress.';

export function workflows(host: FlowsHost): Extension {
  const program = defineTool({
    ...TOOL_INFO.program,
    description: `Run a script that calls tools, to loop or filter when you need only what it returns. ${SCRIPT_API} limits: timeoutMs (30000), maxToolCalls (20).`,
    parameters: programArgs,
    schema: {
      type: 'object',
      properties: { source: { type: 'string' }, limits: { type: 'object' } },
      required: ['source'],
    },
    prepare: (args) => ({
      access,
      run: async (execution) => (await import('./program.ts')).runProgram(args, execution, host.tasks),
    }),
  });

  const batch = defineTool({
    ...TOOL_INFO.batch,
    description: 'Make several calls, in steps.',
    parameters: batchArgs,
    // A model can put several calls in one reply as it is.
    offeredTo: () => false,
    prepare: (args) => ({
      access,
      run: async (execution) => (await import('./batch.ts')).runBatch(args, execution, host.tasks),
    }),
  });

  const flow = defineTool({
    ...TOOL_INFO.flow,
    description: `Run a script like program's that directs subagents, for work with many parts or stages. ${FLOW_API} Sent again unchanged, a flow that stopped goes on after its finished steps.`,
    parameters: flowArgs,
    schema: {
      type: 'object',
      properties: {
        name: { type: 'string' },
        source: { type: 'string' },
        inputs: { type: 'object' },
        unknown: { type: 'string', enum: ['retry', 'skip'] },
      },
      required: ['source'],
    },
    offeredTo: (_, { effort }) => effort === 'ultracode',
    prepare: (args) => ({
      access,
      run: async (execution) => (await import('./flow.ts')).runFlow(args, execution, host),
    }),
  });

  return { tools: ({ task }) => (task ? [program, batch] : [program, batch, flow]) };
}
