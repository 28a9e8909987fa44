import * as z from 'zod/mini';
import type { Extension } from '../../agent/extension.ts';
import { flatSchema } from '../../agent/foreign-schema/flat.ts';
import { portableSchema, withOwnNames } from '../../agent/foreign-schema/portable.ts';
import { defineTool, type Tool, textResult } from '../../agent/tool.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';

type Args = Record<string, unknown>;

export interface CustomCall {
  toolId: string;
  sessionId: string;
  workspace: string;
  /** Present if a subagent made the call. */
  agent?: string;
}

/** A tool that is a function of the embedding program. It runs in that process, outside the sandbox. */
export interface CustomTool {
  name: string;
  description: string;
  /** A JSON Schema. Arguments are checked against it before any hook or rule. */
  parameters?: Record<string, unknown>;
  /** It changes nothing, so it needs no approval and works in plan mode. */
  readOnly?: boolean;
  /** Text goes to the model as it is, and any other value as JSON. A throw is a failed result. */
  execute(args: Args, signal: AbortSignal, call: CustomCall): unknown;
}

const made = new WeakMap<CustomTool, Tool>();

/** The host may add and remove tools at any time. */
export const hostTools = (tools: ReadonlyMap<string, CustomTool>): Extension => ({
  tools: () => [...tools.values()].map(toolFor),
});

function toolFor(custom: CustomTool): Tool {
  const tool = made.get(custom) ?? make(custom);
  made.set(custom, tool);
  return tool;
}

function make(custom: CustomTool): Tool {
  const { name, description, parameters, readOnly = false } = custom;
  const schema = { type: 'object', properties: {}, ...parameters };
  let problemsIn: ((value: unknown) => string | undefined) | undefined;
  return defineTool<Args>({
    name,
    description,
    schema: portableSchema(flatSchema(schema)),
    parameters: z.looseObject({}),
    adapt: (args) => withOwnNames(args, schema),
    foreignSchema: () => schema,
    prepare(withoutNulls, _, { args: given }) {
      // A null is an argument left out, unless the schema has a use for it.
      const args = () => (problemsIn?.(given) === undefined ? given : withoutNulls);
      return {
        access: { kind: 'none', names: [JSON.stringify(given)], changes: !readOnly },
        async validate() {
          problemsIn ??= (await import('../../agent/structured/answer.ts')).checkerOf(schema);
          const problems = problemsIn(args());
          if (problems)
            throw new A3sError('INVALID_ARGUMENT', `Invalid arguments for ${name}, so nothing was done.`, problems);
        },
        async run({ id, signal, context: { log, root, task } }) {
          const call = { toolId: id, sessionId: log.sessionId, workspace: root, agent: task?.agent };
          const running = (async () => custom.execute(structuredClone(args()), signal, call))();
          try {
            const value = await unlessAborted(signal, running);
            const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
            return textResult(text.trim() ? text : '[No output.]');
          } catch (error) {
            if (signal.aborted) return textResult('Interrupted. It may have taken effect.', undefined, 'interrupted');
            return textResult(A3sError.from(error).explanation || `${name} failed.`, undefined, 'failed');
          }
        },
      };
    },
  });
}
