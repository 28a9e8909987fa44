import { A3sError } from '../../base/errors.ts';
import { bytesFor, estimateTokens } from '../../protocol/content.ts';
import type { AssistantMessage, Message, Part } from '../../protocol/messages.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import type { LoopHook } from '../extension.ts';
import { isPinned, isPrompt, rewritten } from '../log/history.ts';
import type { RunContext } from '../state.ts';
import { summarise } from './summary.ts';
import { budget, reportUsage, usedTokens } from './window.ts';

/** The share of the window that is kept as it is. */
const RECENT_SHARE = 0.2;
/** Each rewrite costs the prompt cache, so masking is done only if it frees this much of the budget. */
const WORTHWHILE_SAVING = 0.3;
const MAX_FUTILE_ATTEMPTS = 3;

/** Keeps the conversation inside the window: first by hiding old tool output, then by a summary. */
export function compaction(context: RunContext): LoopHook {
  const { state, client, run } = context;
  if (!context.compaction) return {};
  const { afterChars } = context.compaction;
  let futile = 0;
  let overflows = 0;
  let summariesFail = false;

  const shorten = async (force: boolean): Promise<boolean> => {
    const { messages } = state.log.history;
    const keep = recentCount(messages, overflows > 1 ? 0 : client.window * RECENT_SHARE);
    const saving = estimateTokens(messages) - estimateTokens(rewritten(messages, { kind: 'mask', keep }));
    const target = (force ? Math.min(budget(context), usedTokens(context)) : budget(context)) * (1 - WORTHWHILE_SAVING);
    if (saving <= 0 || usedTokens(context) - saving > target) return summarise(context, keep);
    await state.log.append({ type: 'rewrite', kind: 'mask', keep });
    state.emit('notice', { level: 'info', message: `Hid about ${saving} tokens of old tool output to make room.` });
    return true;
  };

  return {
    async beforeRequest() {
      const used = usedTokens(context);
      if (used > budget(context)) await client.lookUpWindow();
      const { messages } = state.log.history;
      const isFull = used > budget(context) && usedTokens(context) > budget(context);
      const hasGrown = afterChars !== undefined && charactersIn(messages) > afterChars;
      if (!(isFull || hasGrown) || summariesFail) return;
      try {
        const keep = () => recentCount(messages, ((afterChars ?? 0) / bytesFor(1)) * RECENT_SHARE);
        if (!(await (isFull ? shorten(false) : summarise(context, keep())))) return;
      } catch (error) {
        if (run.signal.aborted || !(error instanceof ModelFailure || A3sError.from(error).code === 'HOOK_DENIED'))
          throw error;
        summariesFail = true;
        state.emit('notice', {
          level: 'warning',
          message: `The history is kept whole, as its summary failed. ${A3sError.from(error).message}`,
        });
        return;
      }
      futile = usedTokens(context) > budget(context) ? futile + 1 : 0;
      if (futile >= MAX_FUTILE_ATTEMPTS)
        throw tooSmall(`A window of ${client.window} tokens stays full after compaction.`);
    },

    async recover({ kind, contextLimit, message }) {
      if (kind !== 'overflow') return false;
      const learned = contextLimit !== undefined && contextLimit < client.window;
      if (learned) client.window = contextLimit;
      // Where the server counts the reply's cap against the window, a lower cap may be all that is needed.
      if (learned && /completion|max_tokens|output/.test(message)) return true;
      if (++overflows <= MAX_FUTILE_ATTEMPTS && (await shorten(true))) return true;
      throw tooSmall(message);
    },

    afterRound() {
      overflows = 0;
      reportUsage(context);
    },
  };
}

/** Of all that a summary would replace, other than the last summary. */
const charactersIn = (messages: Message[]): number =>
  messages
    .filter((message) => !isPinned(message) && !(message.role === 'user' && message.origin === 'summary'))
    .flatMap(({ content }) => content as (Part | AssistantMessage['content'][number])[])
    .reduce(
      (sum, part) => sum + ('text' in part ? part.text : 'args' in part ? JSON.stringify(part.args) : '').length,
      0,
    );

const tooSmall = (message: string): A3sError =>
  new A3sError(
    'CONTEXT_OVERFLOW',
    message,
    'Shorten the prompt or the instruction files, or use a model with a larger window.',
  );

/** How many of the last messages to leave as they are. A call is never parted from its results. */
function recentCount(messages: Message[], tokens: number): number {
  let tokensLeft = Math.min(tokens, estimateTokens(messages.filter((message) => !isPinned(message))) / 2);
  const last = messages.findLastIndex((message) => !isPinned(message));
  // A prompt that has not been answered yet is never shortened.
  let cut = isPrompt(messages[last] as Message) ? last : messages.length;
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    tokensLeft -= estimateTokens([message]);
    if (tokensLeft < 0) break;
    if (message.role !== 'tool') cut = Math.min(cut, index);
  }
  return messages.length - cut;
}
