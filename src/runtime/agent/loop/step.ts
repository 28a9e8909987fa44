import { textPart, usageOf } from '../../protocol/content.ts';
import type { ReplyListener } from '../../providers/reply/reply.ts';
import { replyTokenLimit } from '../context/window.ts';
import { callModel } from '../model-call.ts';
import { CallBatch } from '../pipeline/batch.ts';
import { normalizedArguments, omittedTools, toolsFor } from '../pipeline/toolbox.ts';
import type { RunRequest } from '../services.ts';
import type { RunContext } from '../state.ts';

/** Requests that differ only in their last messages share the prompt cache. */
export function conversationRequest(context: RunContext, messages: RunRequest['messages']): RunRequest {
  const tools = toolsFor(context);
  return {
    system: context.system,
    tools,
    messages,
    effort: context.state.effort,
    thinkingBudget: context.limits.thinkingBudget,
    room: replyTokenLimit(context, tools),
  };
}

/** Asks the model once, runs the calls that it makes, and saves all of it. */
export async function runStep(context: RunContext) {
  const { state, run } = context;
  const { log, emit } = state;

  let batch: CallBatch | undefined;
  let text = '';
  let isReasoning = false;
  const discard = () => {
    batch?.discard();
    text = '';
  };
  const begin = (): ReplyListener => {
    discard();
    const calls = new CallBatch(context);
    batch = calls;
    emit('turn_start', { turn: log.projector.nextTurn });
    return {
      text(delta) {
        text += delta;
        emit('text_delta', { text: delta });
      },
      reasoning(delta) {
        if (!isReasoning) for (const hook of context.hooks) hook.onReasoning?.();
        isReasoning = true;
        emit('reasoning_delta', { text: delta });
      },
      callStarted(call) {
        calls.add(call);
        emit('tool_start', { id: call.id, name: call.name });
      },
      callInput: ({ id }, delta) => emit('tool_input_delta', { id, delta }),
      callReady(call) {
        call.args = normalizedArguments(call, context);
        calls.argumentsComplete(call);
      },
    };
  };

  try {
    // The first reply records what was left out, so that neither a change of mode nor a resume changes the tools.
    const omitted = log.history.omittedTools ? undefined : omittedTools(context);
    const reply = await callModel(context, conversationRequest(context, log.history.messages), begin, discard);
    text = '';
    await log.append({ type: 'message', message: reply, marksStarts: true, omittedTools: omitted });
    return { reply, results: (await batch?.finish()) ?? [] };
  } catch (error) {
    batch?.discard();
    // What the user read before pressing Esc stays part of the conversation.
    if (run.signal.aborted && text.trim()) {
      const content = [textPart(text)];
      const message = {
        role: 'assistant',
        model: context.client.model.ref,
        content,
        stop: 'interrupted',
        usage: usageOf(),
      } as const;
      await log.append({ type: 'message', message });
    }
    throw error;
  }
}
