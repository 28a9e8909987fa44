import { estimateTokens, tokensIn } from '../../protocol/content.ts';
import type { ToolSpec } from '../../protocol/messages.ts';
import { toolsFor } from '../pipeline/toolbox.ts';
import type { RunContext } from '../state.ts';

const MIN_REPLY_TOKENS = 256;
/** An estimate can be low, so a reply is never offered quite all that seems to be left. */
const ESTIMATE_MARGIN = 1.1;

const specTokens = new WeakMap<ToolSpec, number>();

export function toolTokens(context: RunContext, tools = toolsFor(context)): number {
  return tools.reduce((sum, spec) => {
    const tokens = specTokens.get(spec) ?? tokensIn(JSON.stringify(spec));
    specTokens.set(spec, tokens);
    return sum + tokens;
  }, 0);
}

/** Tokens in the next request: the server's last count plus what came since, but never below our own estimate. */
export function usedTokens(context: RunContext, tools?: ToolSpec[]): number {
  const { messages } = context.state.log.history;
  const estimate = tokensIn(context.system) + toolTokens(context, tools) + estimateTokens(messages);
  const index = messages.findLastIndex((message) => message.role === 'assistant');
  const last = messages[index];
  if (last?.role !== 'assistant' || last.rebased) return estimate;
  return Math.max(estimate, last.usage.total_tokens + estimateTokens(messages.slice(index + 1)));
}

/** The size past which history is shortened. It leaves room for a reply. */
export function budget({ client: { window, model }, limits }: RunContext): number {
  return Math.min(window * limits.autoCompactThreshold, window - Math.min(model.limit?.output ?? 0, window / 4));
}

export function replyTokenLimit(context: RunContext, tools: ToolSpec[]): number {
  return Math.max(MIN_REPLY_TOKENS, Math.floor(context.client.window - usedTokens(context, tools) * ESTIMATE_MARGIN));
}

export function reportUsage(context: RunContext): void {
  const { window, windowSource } = context.client;
  const guessed = windowSource.isGuess && ({ is_window_guessed: true } as const);
  context.state.emit('context_usage', { used_tokens: usedTokens(context), window_tokens: window, ...guessed });
}
