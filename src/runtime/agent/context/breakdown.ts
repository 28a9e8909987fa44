import type { Integer } from '../../base/integer.ts';
import { estimateTokens, tokensIn } from '../../protocol/content.ts';
import type { Entry } from '../../protocol/entries.ts';
import type { Message } from '../../protocol/messages.ts';
import { addSpending, NOTHING_SPENT, type Spending } from '../../protocol/spending.ts';
import type { RunContext } from '../state.ts';
import { budget, toolTokens, usedTokens } from './window.ts';

type ContextPart = 'system' | 'tools' | 'instructions' | 'summary' | 'prompts' | 'replies' | 'results';

/** What the next request holds, and what the whole session has cost, with any turns that were rewound. */
export interface SessionStatus extends Spending {
  windowTokens: Integer;
  /** Neither the config nor the server gave the window, and the model is not listed for this server. */
  isWindowGuessed: boolean;
  usedTokens: Integer;
  /** History is shortened past this. */
  compactsAtTokens: Integer;
  /** Estimates, scaled so that they add up to `usedTokens`. */
  parts: Record<ContextPart, Integer>;
  modelCalls: Integer;
}

function partOf(message: Message): ContextPart {
  if (message.role !== 'user') return message.role === 'tool' ? 'results' : 'replies';
  return message.topic ? 'instructions' : message.origin === 'summary' ? 'summary' : 'prompts';
}

function spendingIn(entry: Entry): Spending | [] {
  const spender = entry.type === 'message' ? entry.message : entry;
  return 'usage' in spender ? spender : [];
}

export async function statusOf(context: RunContext): Promise<SessionStatus> {
  const { state, client } = context;
  await client.lookUpWindow();
  const fixed = { system: tokensIn(context.system), tools: toolTokens(context) };
  const parts = { ...fixed, instructions: 0, summary: 0, prompts: 0, replies: 0, results: 0 };
  for (const message of state.log.history.messages) parts[partOf(message)] += estimateTokens([message]);
  const used = usedTokens(context);
  const scale = used / Object.values(parts).reduce((sum, tokens) => sum + tokens);
  for (const name of Object.keys(parts) as ContextPart[]) parts[name] = Math.round(parts[name] * scale);

  const calls = (await state.log.entries()).flatMap(spendingIn);
  return {
    ...calls.reduce(addSpending, NOTHING_SPENT),
    windowTokens: client.window,
    isWindowGuessed: client.windowSource.isGuess,
    usedTokens: used,
    compactsAtTokens: Math.floor(budget(context)),
    parts,
    modelCalls: calls.length,
  };
}
