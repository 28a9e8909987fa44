import { unlessAborted } from '../../base/async/deferred.ts';
import { Deadline } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { usageOf } from '../../protocol/content.ts';
import type { ModelRequest, Reasoning, Usage } from '../../protocol/messages.ts';
import { ModelFailure, serverFailure } from '../reply/failure.ts';
import type { Reply } from '../reply/reply.ts';

/** A whole reply, or one piece of a streamed one. */
export interface ModelOutput {
  text?: string;
  reasoning?: string;
  toolCalls?: { id?: string; name: string; args?: Record<string, unknown> }[];
  usage?: Partial<Usage>;
  /** `length` has the model asked to go on. */
  stop?: 'end' | 'length' | 'refusal';
}

/** A model that is a function of the embedding program. */
export interface CustomModel {
  /** The session calls it `custom/<id>`. */
  id?: string;
  /** In tokens. */
  contextWindow?: Integer;
  /** An error with an HTTP `status` is treated as a server's would be, and one that is `retryable` is retried. */
  complete(request: ModelRequest, signal: AbortSignal): ModelOutput | Promise<ModelOutput> | AsyncIterable<ModelOutput>;
}

/** Feeds `reply` from a custom model, as an adapter's decoder does from a server. */
export async function readCustom(
  model: CustomModel,
  request: ModelRequest,
  reply: Reply,
  { signal: stop, silenceMs }: { signal: AbortSignal; silenceMs: number },
): Promise<void> {
  const silence = new Deadline(silenceMs, stop, () => new ModelFailure('transient', `no answer in ${silenceMs} ms`));
  const { signal } = silence;
  let reasoning: Reasoning | undefined;
  const add = (output: ModelOutput) => {
    signal.throwIfAborted();
    silence.restart();
    if (!isOutput(output)) throw new Error('complete() must give {text, reasoning, toolCalls, usage, stop}.');
    if (output.reasoning) {
      reasoning ??= reply.startReasoning();
      reply.addReasoning(reasoning, output.reasoning);
    }
    reply.addText(output.text ?? '');
    for (const { id, name, args = {} } of output.toolCalls ?? []) {
      const call = reply.startCall(id, name);
      reply.addArguments(call, JSON.stringify(args));
      reply.endCall(call);
    }
    const { usage } = output;
    if (usage)
      reply.usage = usageOf(
        usage.prompt_tokens,
        usage.completion_tokens,
        usage.cache_read_tokens,
        usage.cache_write_tokens,
      );
    reply.stop = output.stop ?? reply.stop;
  };
  const read = async () => {
    // A copy, since the messages are the session's own history.
    const given = await model.complete(structuredClone(request), signal);
    if (Symbol.asyncIterator in Object(given))
      for await (const piece of given as AsyncIterable<ModelOutput>) add(piece);
    else add(given as ModelOutput);
  };
  try {
    await unlessAborted(signal, read());
  } catch (error) {
    throw failureOf(error);
  } finally {
    silence.clear();
  }
}

const isOutput = (output: ModelOutput): boolean =>
  typeof output === 'object' &&
  output !== null &&
  (Object.keys(output).length === 0 ||
    ['text', 'reasoning', 'toolCalls', 'usage', 'stop'].some((key) => key in output)) &&
  [output.text ?? '', output.reasoning ?? ''].every((each) => typeof each === 'string') &&
  [undefined, null, 'end', 'length', 'refusal'].includes(output.stop) &&
  Object.values(output.usage ?? {}).every((each) => Number.isFinite(each ?? 0)) &&
  Array.isArray(output.toolCalls ?? []) &&
  (output.toolCalls ?? []).every((call) => typeof call?.name === 'string');

function failureOf(error: unknown): ModelFailure {
  if (error instanceof ModelFailure) return error;
  const { status, retryable } = Object(error) as { status?: unknown; retryable?: unknown };
  const { message } = A3sError.from(error);
  const failure =
    typeof status === 'number'
      ? serverFailure(status, message)
      : new ModelFailure(retryable === true ? 'transient' : 'rejected', message);
  return Object.assign(failure, { suggestion: 'This came from the modelClient that the session was given.' });
}
