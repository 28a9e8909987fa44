import type { ToolCall, ToolResult } from '../../protocol/messages.ts';
import { emitResult } from '../log/event-projector.ts';
import type { RunContext } from '../state.ts';
import { prepareToolCall } from './pipeline.ts';

export async function prepareNested(context: RunContext, name: string, args: ToolCall['args'], parentId: string) {
  const { emit, secrets } = context.state;
  const call: ToolCall = { type: 'tool_call', id: `nested_${context.state.log.env.newId()}`, name, args };
  const { concurrent } = await prepareToolCall(call, context);
  return {
    concurrent,
    /** Never rejects. Clients see it as events, but the log and the model get only what the parent reports. */
    async run(signal: AbortSignal): Promise<ToolResult> {
      emit('tool_start', { id: call.id, name, parent_id: parentId });
      // The mode, or the files that a path leads to, may have changed while it waited for its turn.
      const result = await (await prepareToolCall(call, context)).run(signal);
      emitResult({ role: 'tool', callId: call.id, name, ...secrets.redactAll(result) }, args, emit);
      return result;
    },
  };
}
