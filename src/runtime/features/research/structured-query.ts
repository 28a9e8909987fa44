import { sideCall } from '../../agent/model-call.ts';
import type { RunContext } from '../../agent/state.ts';
import { CheckedAnswer } from '../../agent/structured/answer.ts';
import { estimateTokens, tokensIn } from '../../protocol/content.ts';
import { EFFORT_LIMITS } from '../../protocol/effort.ts';
import { type Question, schemaOf } from './questions.ts';
import { reshaped } from './shape.ts';

/** A short exchange with the model, outside the conversation. It has no tools, and knows only what it is told. */
export function structuredQuery<Answer>(context: RunContext, question: Question<Answer>, signal: AbortSignal) {
  const { state, client, limits } = context;
  const schema = schemaOf(question);
  const coerce = (value: unknown) => reshaped(value, schema);
  const answer = new CheckedAnswer(schema, { maxRepairs: 1, failure: "The model's answer cannot be used", coerce });
  const system = `${question.role}\nToday is ${new Date().toISOString().slice(0, 10)}.\n\n${answer.instruction}`;
  const { effort } = state;
  const thinkingBudget = Math.min(limits.thinkingBudget, EFFORT_LIMITS[effort].thinkingBudget);
  return answer.sideQuery<Answer>(state.secrets, (messages) => {
    const room = Math.max(256, Math.floor(client.window - 1.1 * (tokensIn(system) + estimateTokens(messages))));
    return sideCall(context, { system, tools: [], messages, effort, thinkingBudget, room }, signal);
  });
}
