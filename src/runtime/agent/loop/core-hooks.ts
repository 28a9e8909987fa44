import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { canonicalJson } from '../../base/json.ts';
import { callsIn, estimateTokens, textIn } from '../../protocol/content.ts';
import type { AssistantMessage } from '../../protocol/messages.ts';
import type { Input } from '../../protocol/prompt.ts';
import { SMALL_WINDOW } from '../../providers/window.ts';
import type { LoopHook } from '../extension.ts';
import type { RunContext } from '../state.ts';
import { attachFiles } from './user-calls.ts';

/** The small features of the loop. Larger ones live in context/. */

const REPEAT_MEMORY = 4;
const advised = new WeakSet<object>();

/** The two ways in which a reply has neither text nor a call. */
const EMPTY = {
  retries: 2,
  what: 'gave an empty reply',
  ask: 'Your reply was empty. Go on with the task, or give your answer if it is done.',
  next: 'Send a message to go on, or choose another model.',
};
const ALL_THINKING = {
  retries: 1,
  what: 'spent its whole output limit on thinking',
  ask: 'You hit the output limit while still thinking. Think briefly, and take the next small step.',
  next: "Lower the effort, or raise the model's limit.output.",
};

export function steering(context: RunContext): LoopHook {
  const { state, run } = context;
  const admits = async (input: Input) => {
    for (const hook of context.hooks) if ((await hook.beforeSteering?.(input)) === false) return false;
    return true;
  };
  return {
    async beforeRequest() {
      for (let next = run.steering.shift(); next; next = run.steering.shift()) {
        const isAdmitted = await admits(next.input).catch((error) => {
          next?.control.reject('NO_ACTIVE_RUN');
          throw error;
        });
        if (!isAdmitted) {
          next.control.reject('HOOK_DENIED');
          continue;
        }
        const message = { role: 'user' as const, content: next.input.content };
        const { request_id: steer, ...control } = next.control.apply(run);
        await state.log.append({ type: 'message', message, steer, control });
        await attachFiles(context, next.input.files);
      }
    },
    shouldContinue: () => run.steering.length > 0,
  };
}

export function roundLimit({ limits }: RunContext): LoopHook {
  let rounds = 0;
  return {
    afterRound(_, results) {
      if (results.length === 0 || ++rounds < limits.maxToolRounds) return;
      const next = 'Send a message to go on, or raise the effort or max_tool_rounds.';
      throw new A3sError('LIMIT_REACHED', `Stopped at the limit of ${limits.maxToolRounds} tool rounds.`, next);
    },
  };
}

/** Notices rounds that bring nothing new: the same calls with the same results as a moment ago. */
export function repeats({ state, limits }: RunContext): LoopHook {
  const recent: string[] = [];
  let times = 1;
  return {
    async afterRound(reply, results) {
      // Waiting on a quiet background process is no loop.
      if (results.every((result) => result.name === 'process' && !result.error)) return;
      const calls = callsIn(reply).map(({ name, args }) => [name, args]);
      const round = digestOf(canonicalJson([calls, results.map(({ content }) => content)]));
      times = recent.includes(round) ? times + 1 : 1;
      if (recent.push(round) > REPEAT_MEMORY) recent.shift();

      const threshold = Math.max(2, limits.duplicateToolCallThreshold);
      if (times >= threshold + 2) {
        const message = `Stopped: the model keeps repeating a ${calls[0]?.[0]} call that gives the same result.`;
        throw new A3sError('LIMIT_REACHED', message, 'Tell it what to do instead.');
      }
      if (times !== threshold) return;
      state.emit('notice', { level: 'info', message: 'The model is repeating itself, and has been told so.' });
      await state.log.tellModel(
        'You are repeating the same call and getting the same result. Change your approach, or say what blocks you.',
      );
    },
  };
}

/** Deals with a reply that ended for any reason other than being finished. */
export function unfinishedReplies({ state, limits }: RunContext): LoopHook {
  let continuations = 0;
  let blanks = 0;
  const askAgain = async ({ model, stop }: AssistantMessage) => {
    const { retries, what, ask, next } = stop === 'length' ? ALL_THINKING : EMPTY;
    if (++blanks > retries) throw new A3sError('MODEL_FAILED', `${model} ${what}, ${blanks} times in a row.`, next);
    state.emit('notice', { level: 'warning', message: `The model ${what}, and is asked again.` });
    await state.log.tellModel(ask);
    return true;
  };
  return {
    afterRound(reply, results) {
      if (results.length > 0 || textIn(reply).trim()) blanks = 0;
    },
    async shouldContinue(reply) {
      if (reply.stop === 'refusal') {
        throw new A3sError(
          'MODEL_FAILED',
          `${reply.model} refused to go on.`,
          'Reword the request, or choose another model.',
        );
      }
      const isBlank = !textIn(reply).trim();
      if (isBlank && reply.stop !== 'pause') return askAgain(reply);
      if (reply.stop === 'end') return false;
      if (++continuations > limits.maxContinuationTurns) {
        const message = `The reply was still cut short after ${limits.maxContinuationTurns} continuations.`;
        throw new A3sError('LIMIT_REACHED', message, "Raise the model's limit.output, or lower the effort.");
      }
      if (reply.stop === 'length')
        await state.log.tellModel('Your reply hit the output limit. Continue from exactly where it stopped.');
      return true;
    },
  };
}

/** Takes out of the history what the server will refuse however often it is sent. */
export function poisonedHistory({ state }: RunContext): LoopHook {
  return {
    async recover({ kind, message }) {
      if (kind !== 'image' && kind !== 'reasoning') return false;
      if (!state.log.history.messages.some(({ content }) => content.some((part) => part.type === kind))) return false;
      await state.log.append({ type: 'rewrite', kind: kind === 'image' ? 'drop_images' : 'drop_reasoning' });
      const what = kind === 'image' ? 'images' : 'earlier reasoning';
      state.emit('notice', { level: 'warning', message: `Going on without ${what}. ${message}` });
      return true;
    },
  };
}

/** Learns a local server's real window before anything is sized by it, and says once if it is small. */
export function servedWindow({ state, client, run }: RunContext): LoopHook {
  return {
    async beforeRequest() {
      await client.lookUpWindow(run.signal);
      const { served } = client.windowSource;
      if (!served.advice || advised.has(served) || (served.tokens ?? Infinity) > SMALL_WINDOW) return;
      advised.add(served);
      const message = `${client.model.ref} has a window of ${client.window} tokens, so fewer tools are offered. ${served.advice}`;
      state.emit('notice', { level: 'warning', message });
    },
  };
}

/** Some local servers cut a long prompt without saying so; their own count gives it away. */
export function silentTrimming({ state, client }: RunContext): LoopHook {
  let warned = client.model.baseUrl.startsWith('https:');
  return {
    afterRound(reply) {
      if (warned) return;
      const { messages } = state.log.history;
      const sent = estimateTokens(messages.slice(0, messages.lastIndexOf(reply)));
      const read = reply.usage.prompt_tokens;
      warned = read > 0 && sent > 4000 && read < sent / 2;
      if (!warned) return;
      const message = `The server read ${read} tokens of about ${sent}, so it may be cutting the prompt. For Ollama, raise OLLAMA_CONTEXT_LENGTH; then set the model's limit.context to match.`;
      state.emit('notice', { level: 'warning', message });
    },
  };
}

export function invalidCalls({ state }: RunContext): LoopHook {
  const { maxParseRetries = Infinity } = state.options;
  let rounds = 0;
  return {
    afterRound(_, results) {
      rounds = results.length > 0 && results.every(({ error }) => error === 'invalid_call') ? rounds + 1 : 0;
      if (rounds <= maxParseRetries) return;
      const message = `Stopped: the model made only invalid tool calls, with maxParseRetries at ${maxParseRetries}.`;
      throw new A3sError('LIMIT_REACHED', message, 'Raise it, or choose another model.');
    },
  };
}
